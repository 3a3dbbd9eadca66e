"""Evaluating word vectors on word similarity, and on analogies by 3CosAdd."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import InputError, excerpt
from wordknit.formats.readers.judgements import Analogy, Pair
from wordknit.nearest import analogy_queries, nearest, row_dots, unit_rows
from wordknit.results.scores import AnalogyScores, SimilarityScores
from wordknit.vectors import Vectors

Find: TypeAlias = Callable[[str], str | None]  # from a word as written to its key


def score_pairs(vectors: Vectors, find: Find, pairs: Sequence[Pair]) -> SimilarityScores:
    """Return Spearman's ρ between cosines and scores, over the pairs whose words have vectors."""
    from scipy.stats import spearmanr

    # Subwords give vectors to words beyond the table, so the pairs' words get one of their own.
    find = cache(find)
    keys = list(dict.fromkeys(filter(None, (find(word) for pair in pairs for word in pair.words))))
    vectors = Vectors(keys, np.reshape([vectors[key] for key in keys], (len(keys), vectors.dim)))
    rows, known = _rows(vectors, find, pairs)
    cosines = row_dots(*(unit_rows(vectors.matrix[column]) for column in rows.T))[:, 0]
    scores = np.array([pair.score for pair in pairs])[known]
    if cosines.min() == cosines.max() or scores.min() == scores.max():
        raise InputError(
            f"Only {len(rows):,} of the {len(pairs):,} pairs have vectors, and their scores or "
            "cosines are all alike, so they cannot be ranked.\nGive more pairs, or train on more "
            "text."
        )
    return SimilarityScores(
        spearman=float(spearmanr(cosines, scores).statistic), **_coverage(known)
    )


def score_analogies(vectors: Vectors, find: Find, analogies: Sequence[Analogy]) -> AnalogyScores:
    """Return how often the fourth word is the nearest to b - a + c, the other three aside."""
    rows, known = _rows(vectors, find, analogies)
    given, expected = rows[:, :3], rows[:, 3]
    found, cosines = nearest(vectors.matrix, analogy_queries(vectors.matrix, given), given, top=1)
    correct = np.zeros(len(analogies), bool)
    correct[known] = (found[:, 0] == expected) & np.isfinite(cosines[:, 0])
    members = defaultdict(list)
    for index, analogy in enumerate(analogies):
        members[analogy.section].append(index)
    sections = {name: _accuracy(correct[at], known[at]) for name, at in members.items() if name}
    return AnalogyScores(_accuracy(correct, known), sections=sections)


def _rows(
    vectors: Vectors, find: Find, items: Sequence[Pair | Analogy]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the rows of the items whose words all have vectors, and which items those are."""

    @cache
    def row(word: str) -> int:
        return -1 if (key := find(word)) is None else vectors.row(key)

    rows = np.array([[row(word) for word in item.words] for item in items])
    known = rows.min(axis=1) >= 0
    if not known.any():
        missing = next(word for word in items[0].words if row(word) < 0)
        raise InputError(
            f"Every row has a word without a vector, such as {excerpt(missing)}, so none can be "
            "scored.\nCheck that the file is in the corpus's language, or train on more text."
        )
    return rows[known], known


def _accuracy(correct: NDArray[np.bool_], known: NDArray[np.bool_]) -> dict[str, Any]:
    return {"accuracy": float(correct[known].mean()) if known.any() else None, **_coverage(known)}


def _coverage(known: NDArray[np.bool_]) -> dict[str, Any]:
    return {"total": len(known), "scored": int(known.sum()), "skipped": float((~known).mean())}
