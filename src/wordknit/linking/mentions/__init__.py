"""Mention detection: where a text has one of the graph's names."""
