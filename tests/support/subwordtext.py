"""A corpus of two topics, and settings that learn its subwords in a moment."""

import numpy as np

TOPICS = [
    ["guitar", "violin", "piano", "trumpet", "drummer", "flûte"],
    ["hepatitis", "liver", "kidney", "jaundice", "cirrhosis", "肝硬化"],
]
SETTINGS = {"subwords": True, "dim": 16, "buckets": 5_000, "epochs": 3, "sample": 0, "threads": 1}


def lines():
    generator = np.random.default_rng(0)
    return [" ".join(generator.choice(TOPICS[at % 2], 8)) for at in range(400)]


def topic_of(word):
    return int(word in TOPICS[1])
