"""Quality measures. Both sides of a comparison are scored by this same code."""

from collections import defaultdict

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr


def similarity_correlation(vectors, path):
    """Return Spearman's rho between cosines and human scores, over the pairs that have vectors."""
    rows = [line.lower().split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    known = [(a, b, float(score)) for a, b, score in rows if a in vectors and b in vectors]
    cosines = [1 - cdist([vectors[a]], [vectors[b]], "cosine").item() for a, b, _ in known]
    return float(spearmanr(cosines, [score for *_, score in known]).statistic)


def filtered_mrr(entities, relations, norm, queries, true_triples):
    """Return TransE's mean reciprocal rank over heads and tails, ignoring other true triples.

    Ties get their mean rank, and a triple with an unseen label counts as two misses.
    """
    answers = defaultdict(list)
    for head, relation, tail in true_triples:
        if head in entities and tail in entities:
            answers[head, relation, 1].append(entities.row(tail))
            answers[tail, relation, -1].append(entities.row(head))
    table = entities.matrix
    half_squares = (table**2).sum(axis=1) / 2
    reciprocal_ranks = 0.0
    for head, relation, tail in queries:
        if head not in entities or tail not in entities or relation not in relations:
            continue
        for given, wanted, sign in ((head, tail, 1), (tail, head, -1)):
            point = entities[given] + sign * relations[relation]
            # For L2 this differs from the distance, but orders the entities alike.
            costs = np.abs(table - point).sum(axis=1) if norm == 1 else half_squares - table @ point
            own = costs[entities.row(wanted)]
            costs[answers[given, relation, sign]] = np.inf
            reciprocal_ranks += 1 / (1 + (costs < own).sum() + (costs == own).sum() / 2)
    return float(reciprocal_ranks / (2 * len(queries)))
