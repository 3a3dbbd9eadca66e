"""Entity and relation vectors: TransE."""
