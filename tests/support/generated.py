"""A text and a graph whose true structure is known, hard enough that no model gets all of it."""

from functools import cache

import numpy as np
from scipy.stats import spearmanr

import wordknit as wk

WORDS = 1_000


def _meanings():
    points = np.random.default_rng(0).normal(size=(WORDS, 12))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@cache
def text(lines=12_000):
    """Each line draws words near one topic. Their frequencies follow Zipf's law."""
    generator, meanings = np.random.default_rng(1), _meanings()
    topics = np.exp(8 * meanings @ meanings.T) / np.arange(1, WORDS + 1)
    bounds = np.cumsum(topics / topics.sum(1, keepdims=True), axis=1)
    return [
        " ".join(f"w{word}" for word in np.searchsorted(bounds[topic], generator.random(15)))
        for topic in generator.integers(WORDS, size=lines)
    ]


def similarity(vectors):
    """Return the rank correlation of the vectors' cosines with the true ones."""
    known = [word for word in range(WORDS) if f"w{word}" in vectors]
    learned = np.array([vectors[f"w{word}"] for word in known])
    learned -= learned.mean(0)
    learned /= np.linalg.norm(learned, axis=1, keepdims=True)
    true, pairs = _meanings()[known], np.triu_indices(len(known), 1)
    return spearmanr((learned @ learned.T)[pairs][::10], (true @ true.T)[pairs][::10]).statistic


def graphs(entities=500, relations=10, triples=14_000):
    """Return triples to train and to test on. A tail lies near its head, moved by the relation."""
    generator = np.random.default_rng(2)
    points, shifts = generator.normal(size=(entities, 5)), generator.normal(size=(relations, 5)) / 2
    heads, links = (generator.integers(size, size=triples) for size in (entities, relations))
    aims = points[heads] + shifts[links] + generator.normal(size=(triples, 5)) / 3
    tails = np.argmax(2 * aims @ points.T - (points**2).sum(1), axis=1)
    rows = zip(heads, links, tails, strict=True)
    distinct = list(dict.fromkeys((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows if h != t))
    tested = set(generator.permutation(len(distinct))[:1_500].tolist())
    return [
        wk.Graph(triple for at, triple in enumerate(distinct) if (at in tested) == is_test)
        for is_test in (False, True)
    ]
