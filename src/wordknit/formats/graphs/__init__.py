"""Files that hold a graph, or its names."""
