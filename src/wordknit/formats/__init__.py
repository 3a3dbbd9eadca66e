"""Reading and writing users' files, compressed or not."""
