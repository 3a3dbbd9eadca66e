"""Word training on a GPU: thousands of windows to a step."""
