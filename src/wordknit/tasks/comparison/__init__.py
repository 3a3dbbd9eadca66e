"""Whether the graph helps a task: the same training with it, without it, and with it shuffled."""
