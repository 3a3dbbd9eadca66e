"""Formats that hold a corpus."""
