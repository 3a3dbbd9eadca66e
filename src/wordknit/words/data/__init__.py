"""From text to training examples: word ids, the vocabulary, and context windows."""
