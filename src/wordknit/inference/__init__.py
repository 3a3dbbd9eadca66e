"""From text to a network's inputs, and from its outputs to answers. None of it needs torch."""
