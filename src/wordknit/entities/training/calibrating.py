"""Sampling the facts and the non-facts that the probabilities are calibrated on."""

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.prediction.calibration import Terms, Weights, fit_weights
from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.roles import Role
from wordknit.entities.prediction.signals import RULED_OUT, highest
from wordknit.entities.rules.adjacency import Ids
from wordknit.entities.triples import Triples, is_among, with_inverses

_FACTS, _FACTS_WITH_BLEND = 250, 1_000  # under `fast`, this must take next to no time
_BEST_RANKED = 32  # of each query; the regression extends to the rest


def calibrate(
    predictor: LinkPredictor, held_out: Triples, true: Triples, generator: np.random.Generator
) -> Weights:
    """`held_out` comes shuffled. The predictor has seen neither those nor the `true` triples.

    Beside the query of each fact goes a random one of its relation, whose answers are non-facts.
    """
    relations, most = len(predictor.relations), _FACTS_WITH_BLEND if predictor.blend else _FACTS
    queries, parts = with_inverses(held_out[:most], relations), []
    for batch in predictor.batches(queries):
        relation, answers = int(queries[batch[0], 1]), queries[batch, 2:]
        role = predictor.role(relation)
        drawn, counts = _drawn_sources(role, len(batch), generator)
        sources, folds = np.append(queries[batch, 0], drawn), predictor.folds(queries[batch])
        scores = predictor.scores(relation, sources, np.tile(folds, 2))
        targets = highest(scores, _BEST_RANKED)
        is_kept = np.take_along_axis(scores, targets, axis=1) > RULED_OUT
        is_kept[: len(batch)] &= targets[: len(batch)] == answers
        rows, _ = np.nonzero(is_kept)
        triples = np.column_stack([sources[rows], np.full(len(rows), relation), targets[is_kept]])
        terms = Terms.of(role, sources, scores, targets).rows(is_kept)
        counts = np.append(np.ones(len(batch)), counts)
        parts.append((terms, rows < len(batch), counts[rows], triples))
    terms, is_fact, counts, triples = map(np.concatenate, zip(*parts, strict=True))
    is_sound = is_fact | ~is_among(triples, with_inverses(true, relations))
    return fit_weights(terms[is_sound], is_fact[is_sound], counts[is_sound])


def _drawn_sources(
    role: Role, count: int, generator: np.random.Generator
) -> tuple[Ids, NDArray[np.float64]]:
    """Sample all entities by importance: mostly those that are likely to have further answers.

    Return how many each stands for, if a held-out fact stands for one fact of the relation.
    """
    weights = role.hazard * (role.counts + 1) + role.counts / 10
    chances = weights / weights.sum()
    sources = generator.choice(len(chances), count, p=chances)
    return sources.astype(np.int32), 1 / (max(role.counts.sum(), 1) * chances[sources])
