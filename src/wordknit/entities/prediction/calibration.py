"""From scores to probabilities, by a logistic regression.

A probability is the share that the graph has, of all triples that look this likely to a model
that has not seen them. Its log-odds rise with the answer's share of its query's softmax. The other
terms are the query's own, and say how likely it is to have any further answer.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.prediction.ranker import log_softmax
from wordknit.entities.prediction.roles import Role
from wordknit.entities.rules.adjacency import Ids
from wordknit.nearest import Matrix

Weights = NDArray[np.float64]

#: Without held-out triples: the answer's share, times the rate of further answers.
UNCALIBRATED: Weights = np.array([0.9, 0.1, 1, -0.5, 1, 0, 0, 0])

_OF_ANSWERS = 2  # the first terms
_PRIOR_PRECISION = 0.25  # of a Gaussian around those weights
_LEAST_SLOPE = 0.05  # of those terms, so that the order of the answers stands
_LEAST_DOUBT = 1e-3


class Terms(NamedTuple):
    of_answers: NDArray[np.float64]  # queries by targets by terms
    of_queries: NDArray[np.float64]  # queries by terms

    @classmethod
    def of(cls, role: Role, sources: Ids, scores: Matrix, targets: NDArray[np.intp]) -> Self:
        """`scores` has every entity, and `targets` picks some for each query."""
        log_shares, hazard = log_softmax(scores), role.hazard[sources]
        picked = np.take_along_axis(log_shares, targets, axis=1).astype(np.float64)
        odds = picked - np.log1p(_LEAST_DOUBT - np.exp(picked))
        columns = np.broadcast_arrays(
            np.log(hazard),
            np.log1p(_LEAST_DOUBT - hazard),
            np.log1p(role.counts[sources]),
            scores.max(axis=1) - log_shares.max(axis=1),  # the log of the softmax's sum
            np.log(role.mean_count),
            1,
        )
        return cls(np.stack([picked, odds], axis=-1), np.column_stack(columns))

    def log_odds(self, weights: Weights) -> NDArray[np.float64]:
        of_answers, of_queries = np.split(weights, [_OF_ANSWERS])
        summed: NDArray[np.float64] = (
            self.of_answers @ of_answers + self.of_queries @ of_queries[:, None]
        )
        return summed

    def rows(self, is_wanted: NDArray[np.bool]) -> NDArray[np.float64]:
        """Return a row of all the terms for each wanted query and target."""
        queries, _ = np.nonzero(is_wanted)
        return np.hstack([self.of_answers[is_wanted], self.of_queries[queries]])


def fit_weights(terms: NDArray[np.float64], is_fact: NDArray[np.bool], counts: Weights) -> Weights:
    """Fit the regression to rows of terms, each of which stands for `counts` triples."""
    from scipy.optimize import minimize

    rows = np.where(is_fact[:, None], terms, -terms)

    def loss_and_gradient(weights: Weights) -> tuple[Weights, Weights]:
        margins, shift = rows @ weights, weights - UNCALIBRATED
        loss = counts @ -log_probability(margins) + _PRIOR_PRECISION * shift @ shift / 2
        return loss, _PRIOR_PRECISION * shift - (counts * np.exp(log_probability(-margins))) @ rows

    bounds = [(_LEAST_SLOPE if at < _OF_ANSWERS else None, None) for at in range(len(UNCALIBRATED))]
    fitted: Weights = minimize(loss_and_gradient, UNCALIBRATED, jac=True, bounds=bounds).x
    return fitted


def log_probability(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return -np.logaddexp(0, -log_odds)
