"""Formats that hold the labelled examples of a task."""
