"""The mention scorer: one small network gives the probability that a span is a link."""
