"""What the library returns: lists, iterators and dicts that also make frames and HTML."""
