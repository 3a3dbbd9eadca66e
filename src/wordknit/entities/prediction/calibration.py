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

#: Without held-out triples: the odds among the answers, times the rate of further answers.
UNCALIBRATED: Weights = np.array([1.0, 1.0, 1.0, 0.0, 0.0, 0.0])

_PRIOR_PRECISION = 0.25  # of a Gaussian around those
_LEAST_SLOPE = 0.1
_LEAST_DOUBT = 1e-3  # in a query's best answer


class Terms(NamedTuple):
    of_answers: NDArray[np.float64]  # queries by targets
    of_queries: NDArray[np.float64]  # a row for each

    @classmethod
    def of(cls, role: Role, sources: Ids, scores: Matrix, targets: NDArray[np.intp]) -> Self:
        """`scores` has every entity, and `targets` picks some for each query."""
        log_shares = log_softmax(scores)
        picked = np.take_along_axis(log_shares, targets, axis=1).astype(np.float64)
        columns = np.broadcast_arrays(
            np.log(role.hazard[sources]),
            np.log1p(role.counts[sources]),
            scores.max(axis=1) - log_shares.max(axis=1),  # the log of the softmax's sum
            np.log(role.mean_count),
            1,
        )
        return cls(picked - np.log1p(_LEAST_DOUBT - np.exp(picked)), np.column_stack(columns))

    def log_odds(self, weights: Weights) -> NDArray[np.float64]:
        offsets: NDArray[np.float64] = self.of_queries @ weights[1:, None]
        return float(weights[0]) * self.of_answers + offsets

    def rows(self, is_wanted: NDArray[np.bool]) -> NDArray[np.float64]:
        """Return a row of all the terms for each wanted query and target."""
        queries, _ = np.nonzero(is_wanted)
        return np.column_stack([self.of_answers[is_wanted], self.of_queries[queries]])


def fit_weights(terms: NDArray[np.float64], is_fact: NDArray[np.bool], counts: Weights) -> Weights:
    """Fit the regression to rows of terms, each of which stands for `counts` triples."""
    from scipy.optimize import minimize

    rows = np.where(is_fact[:, None], terms, -terms)

    def loss_and_gradient(weights: Weights) -> tuple[Weights, Weights]:
        margins, shift = rows @ weights, weights - UNCALIBRATED
        loss = counts @ -log_probability(margins) + _PRIOR_PRECISION * shift @ shift / 2
        return loss, _PRIOR_PRECISION * shift - (counts * np.exp(log_probability(-margins))) @ rows

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * (len(UNCALIBRATED) - 1)
    fitted: Weights = minimize(loss_and_gradient, UNCALIBRATED, jac=True, bounds=bounds).x
    return fitted


def log_probability(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return -np.logaddexp(0, -log_odds)
