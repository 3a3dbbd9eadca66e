"""A graph from text alone: its names, their variants, and which of them occur together."""
