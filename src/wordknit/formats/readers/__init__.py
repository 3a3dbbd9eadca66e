"""A reader for each kind of input, whatever the format of its files."""
