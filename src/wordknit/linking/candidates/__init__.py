"""Candidate generation: the entities that a mention can mean, and their priors."""
