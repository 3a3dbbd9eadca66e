"""A project as an HTTP service."""
