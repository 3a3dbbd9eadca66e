"""Word vectors: Skip-Gram with negative sampling."""
