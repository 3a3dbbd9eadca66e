"""From raw text to batches: subwords, aligned entities, passages, masks and padding."""
