"""Files that hold text."""
