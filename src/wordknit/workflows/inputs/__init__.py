"""The inputs of a training run: how they enter the recipe, and how they are read."""
