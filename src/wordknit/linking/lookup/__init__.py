"""Ranked entities for a free-text term: encode it, retrieve a shortlist, and rerank that."""
