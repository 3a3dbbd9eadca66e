"""Knowledge graph embeddings. `training.pipeline` trains them, and `model` holds the result."""
