"""Quality measures. Both sides of a comparison are scored by this same code."""

from collections import defaultdict

import numpy as np

from wordknit.words.model import WordModel

ENGLISH_TESTS = {
    "WS353": "similarity/en-ws353.tsv",
    "SimLex": "similarity/en-simlex999.tsv",
    "MEN": "similarity/en-men.tsv",
    "Analogies": "analogy/questions-words.txt",
}
CHINESE_TESTS = {"240": "similarity/zh-240.tsv", "297": "similarity/zh-297.tsv"}


def word_scores(vectors, data, tests):
    """Score any tool's vectors as `wordknit evaluate` does, which tests check against gensim."""
    model = WordModel(vectors, None, None, {}, [])
    return [
        model.evaluate(analogies=path)["accuracy"]
        if path.parent.name == "analogy"
        else model.evaluate(pairs=path)["spearman"]
        for path in (data / "word-eval" / name for name in tests.values())
    ]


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
