"""Sampling the facts and the non-facts that the probabilities are calibrated on."""

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.prediction.calibration import Terms, Weights, fit_weights
from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.signals import RULED_OUT, highest
from wordknit.entities.triples import UNSEEN, Triples, is_among, with_inverses

# Under `fast`, calibrating must take next to no time.
_FACTS, _FACTS_WITH_BLEND = 250, 1_000
_BEST_RANKED = 32  # of each query; the regression extends to the rest


def calibrate(
    predictor: LinkPredictor, held_out: Triples, true: Triples, generator: np.random.Generator
) -> Weights:
    """`held_out` comes shuffled. The predictor has seen neither those nor the `true` triples."""
    relations, most = len(predictor.relations), _FACTS_WITH_BLEND if predictor.blend else _FACTS
    facts = with_inverses(held_out[:most], relations)
    fact_terms, fact_answers, fact_rows = _best_answers(predictor, facts)
    queries, shares = _drawn_queries(predictor, 2 * most, generator)
    terms, answers, rows = _best_answers(predictor, queries)
    is_false = ~is_among(
        np.column_stack([queries[rows, :2], answers]), with_inverses(true, relations)
    )
    is_right = fact_answers == facts[fact_rows, 2]
    return fit_weights(fact_terms[is_right], terms[is_false], len(facts) * shares[rows[is_false]])


def _best_answers(
    predictor: LinkPredictor, queries: Triples
) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
    """Return the terms of the best new answers to the queries, those answers, and their queries."""
    parts = []
    for batch in predictor.batches(queries):
        sources, relation = queries[batch, 0], int(queries[batch[0], 1])
        scores = predictor.scores(relation, sources, predictor.folds(queries[batch]))
        targets = highest(scores, _BEST_RANKED)
        is_open = np.take_along_axis(scores, targets, axis=1) > RULED_OUT
        terms = Terms.of(predictor.role(relation), sources, scores, targets)
        parts.append((terms.rows(is_open), targets[is_open], batch[np.nonzero(is_open)[0]]))
    rows, answers, indices = map(np.concatenate, zip(*parts, strict=True))
    return rows, answers, indices


def _drawn_queries(
    predictor: LinkPredictor, count: int, generator: np.random.Generator
) -> tuple[Triples, NDArray[np.float64]]:
    """Sample all queries, by importance. Return how many each stands for, per edge of the graph.

    Half of the weight goes to the sources of facts, and half to those that the relation may suit.
    """
    graph, queries, shares = predictor.graph, [], []
    relations, sizes = np.unique(generator.choice(graph.relations, count), return_counts=True)
    for relation, size in zip(relations.tolist(), sizes, strict=True):
        role = predictor.role(relation)
        facts, fit = role.counts.sum(), role.fit.astype(np.float64)
        chances = (role.counts / facts + fit / fit.sum()) / 2
        sources, times = np.unique(
            generator.choice(graph.size, size, p=chances), return_counts=True
        )
        queries.append(np.column_stack(np.broadcast_arrays(sources, relation, UNSEEN)))
        shares.append(times / (count * facts * chances[sources]))
    return np.vstack(queries, dtype=np.int32), np.concatenate(shares)
