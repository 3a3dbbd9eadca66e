"""One HTML page of what a project has learned."""
