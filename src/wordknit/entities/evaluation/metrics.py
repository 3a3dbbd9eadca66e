"""MRR, mean rank and Hits@k: overall, by side and by relation, beside a popularity baseline."""

from collections import Counter
from typing import Any

import numpy as np

from wordknit.entities.evaluation.evaluator import RankBasedEvaluator, Ranks
from wordknit.entities.triples import UNSEEN, Triples, grouped_by_relation, is_among, is_seen
from wordknit.graph import distinct
from wordknit.vectors import Vectors

_SHAPES = ("1-1", "1-N", "N-1", "N-N")
_MANY = 1.5  # per entity, on average


def overall_metrics(
    evaluator: RankBasedEvaluator, ranks: Ranks, training: Triples
) -> dict[str, Any]:
    triples, (entities, relations) = evaluator.triples, evaluator.sizes
    seen, count = triples[is_seen(triples)], len(triples)
    # The relation UNSEEN is -1, and so gets the shape "".
    shapes = np.array([*_relation_shapes(training, relations), ""])[triples[:, 1]]
    return _by_side(ranks, entities) | {
        # A triple's two ranks go together, so the triples are the sample.
        "mrr_error": float((1 / ranks).mean(0).std(ddof=1) / count**0.5) if count > 1 else None,
        "signals": ["embedding"],
        "queries": 2 * count,
        "unseen": count - len(seen),
        "reversed_in_training": int(is_among(seen[:, ::-2], training[:, ::2]).sum()),
        "popularity": rank_metrics(evaluator.popularity_ranks(training), entities),
        "shapes": {
            shape: _by_side(ranks[:, shapes == shape], entities)
            for shape in _SHAPES
            if shape in shapes
        },
    }


def metrics_by_relation(
    evaluator: RankBasedEvaluator, ranks: Ranks, training: Triples, relations: Vectors
) -> dict[str, Any]:
    """The relation with the most triples comes first."""
    triples, shapes = evaluator.triples, _relation_shapes(training, len(relations))
    indices = np.flatnonzero(triples[:, 1] != UNSEEN)
    groups = grouped_by_relation(triples[indices], len(relations))
    return {
        relations.keys[row]: {"name": relations.names[row], "shape": shapes[row]}
        | _by_side(ranks[:, indices[groups[row]]], evaluator.sizes.entities)
        for row, _ in Counter(triples[indices, 1].tolist()).most_common()
    }


def rank_metrics(ranks: Ranks, entities: int) -> dict[str, float]:
    """A miss adds nothing to the MRR and the hits, and takes the last place in the mean rank."""
    return {
        "mrr": float(np.mean(1 / ranks)),
        "mean_rank": float(np.minimum(ranks, entities).mean()),
        **{f"hits@{top}": float(np.mean(ranks <= top)) for top in (1, 3, 10)},
    }


def _by_side(ranks: Ranks, entities: int) -> dict[str, Any]:
    sides = {"tails": rank_metrics(ranks[0], entities), "heads": rank_metrics(ranks[1], entities)}
    return rank_metrics(ranks, entities) | {"triples": ranks.shape[1]} | sides


def _relation_shapes(triples: Triples, relations: int) -> list[str]:
    """Name each relation's category: "1-N" has one head for a tail, and many tails for a head."""

    def side(other_end: int) -> list[str]:
        pairs = distinct(triples[:, other_end].astype(np.int64) * relations + triples[:, 1])
        others = np.bincount(pairs % relations, minlength=relations)
        means = np.bincount(triples[:, 1], minlength=relations) / np.maximum(others, 1)
        return ["N" if mean >= _MANY else "1" for mean in means]

    return [f"{heads}-{tails}" for heads, tails in zip(side(2), side(0), strict=True)]
