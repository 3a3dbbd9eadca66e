"""Supervision: what gold links and a corpus add to the alias table."""
