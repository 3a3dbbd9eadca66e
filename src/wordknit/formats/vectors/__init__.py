"""Files that hold vectors, or test sets for them."""
