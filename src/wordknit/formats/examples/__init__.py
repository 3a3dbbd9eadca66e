"""The files that hold a task's examples."""
