"""The ranker: small networks that correct the scores of a shortlist, under a listwise softmax loss.

Each is fitted without one fold of the held-out triples, so every such triple has a network that
never saw it. Other queries get the mean of them all.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit.nearest import Matrix
from wordknit.runtime.threads import work_in_threads

FOLDS = 4
NO_FOLD = -1

_HIDDEN = 64
_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 64, 40, 60, 3_000
_LEARNING_RATE = 0.01
_PRIOR_PRECISION = 10  # of a Gaussian on each weight: with few triples, the votes stand


class Examples(NamedTuple):
    """A shortlist for each held-out query. The last of its options stands for all the rest."""

    features: Matrix
    priors: Matrix  # of each option
    answers: NDArray[np.intp]  # the right option
    folds: NDArray[np.intp]


class Network(NamedTuple):
    """One hidden layer, beside a linear map. The last input is a constant 1."""

    hidden: Matrix
    output: Matrix
    linear: Matrix

    def forward(self, inputs: Matrix) -> tuple[Matrix, Matrix]:
        """Return the score of each row, and its hidden values."""
        hidden = inputs @ self.hidden
        np.maximum(hidden, 0, out=hidden)
        return hidden @ self.output + inputs @ self.linear, hidden

    def gradients(self, inputs: Matrix, priors: Matrix, answers: NDArray[np.intp]) -> Self:
        """Differentiate the mean cross-entropy of a batch of shortlists."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        scores, hidden = self.forward(rows)
        logits = priors + np.pad(scores.reshape(len(priors), -1), [(0, 0), (0, 1)])
        grad = np.exp(log_softmax(logits).clip(-30))
        grad[np.arange(len(answers)), answers] -= 1
        grad = grad[:, :-1].ravel() / len(answers)
        on_hidden = (rows * grad[:, None]).T @ (hidden > 0).astype(rows.dtype) * self.output
        return type(self)(on_hidden, grad @ hidden, grad @ rows)


class Ranker(NamedTuple):
    centres: Matrix
    scales: Matrix
    #: Those of `Network`, stacked by fold.
    hidden: Matrix
    output: Matrix
    linear: Matrix

    @classmethod
    def fit(cls, examples: Examples, seed: int, threads: int) -> Self:
        sample = examples.features.reshape(-1, examples.features.shape[-1])[::7]
        centres, scales, networks = sample.mean(axis=0), sample.std(axis=0) + 0.1, {}
        inputs = examples._replace(features=_inputs(examples.features, centres, scales))

        def fit_fold(fold: int) -> None:
            rows = np.flatnonzero(examples.folds != fold)
            networks[fold] = _fitted(inputs, rows, np.random.default_rng([seed, fold]))

        work_in_threads(fit_fold, iter(range(FOLDS)), threads, lambda: True)
        by_fold = zip(*(networks[fold] for fold in range(FOLDS)), strict=True)
        return cls(centres, scales, *map(np.stack, by_fold))

    def corrections(self, features: Matrix, folds: NDArray[np.intp] | None = None) -> Matrix:
        inputs = _inputs(features, self.centres, self.scales)
        networks = map(Network, self.hidden, self.output, self.linear)
        scores = np.stack([network.forward(inputs)[0] for network in networks])
        scores = np.concatenate([scores, scores.mean(axis=0, keepdims=True)])  # at NO_FOLD
        chosen: Matrix = scores[NO_FOLD if folds is None else folds, np.arange(len(features))]
        return chosen


def log_softmax(scores: Matrix) -> Matrix:
    """Along the rows. SciPy's takes thrice as long."""
    shifted: Matrix = scores - scores.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted.clip(-60)).sum(axis=1, keepdims=True))
    return shifted


def _inputs(features: Matrix, centres: Matrix, scales: Matrix) -> Matrix:
    return np.pad((features - centres) / scales, [(0, 0), (0, 0), (0, 1)], constant_values=1)


def _fitted(examples: Examples, rows: NDArray[np.intp], generator: np.random.Generator) -> Network:
    """Adam, at a rate that falls linearly. The network starts out correcting nothing."""
    width = examples.features.shape[-1]
    hidden = generator.normal(0, width**-0.5, (width, _HIDDEN)).astype(np.float32)
    network = Network(hidden, np.zeros(_HIDDEN, np.float32), np.zeros(width, np.float32))
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in network]
    steps = int(np.clip(_EPOCHS * len(rows) / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    for step in range(1, steps + 1 if len(rows) else 0):
        batch = generator.choice(rows, min(_BATCH, len(rows)))
        gradients = network.gradients(*(part[batch] for part in examples[:3]))
        rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weights, gradient, (mean, square) in zip(network, gradients, moments, strict=True):
            gradient += _PRIOR_PRECISION / len(rows) * weights
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights -= rate * mean / (np.sqrt(square) + 1e-8)
            weights[abs(weights) < 1e-12] = 0  # subnormal numbers are slow
    return network
