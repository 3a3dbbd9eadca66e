"""Scoring a block of queries against a block of candidates, and the gradients of those scores."""
