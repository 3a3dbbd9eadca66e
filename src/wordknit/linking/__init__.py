"""Finding a graph's entities in text."""
