"""Formats that hold vectors."""
