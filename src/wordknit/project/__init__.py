"""The project folder: its parts, which of them are out of date, and queries."""
