"""How an objective trains any architecture: through yes-or-no decisions, or matrix products."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wordknit.words.decisions import Decisions
from wordknit.words.hot_rows import HotRows
from wordknit.words.softmax import softmax_steps
from wordknit.words.weights import Rates, Weights
from wordknit.words.windows import Bags, Windows


class Architecture(Protocol):
    """What the modules `skipgram` and `cbow` offer."""

    def examples(self, windows: Windows) -> tuple[Bags, Bags]: ...

    def decide(
        self, weights: Weights, windows: Windows, decisions: Decisions, rates: Rates
    ) -> tuple[float, int]: ...


class Decider(Protocol):
    """What negative sampling and hierarchical softmax offer."""

    def visits(self, centres: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return how often each output row is used, given how often each word is a centre."""

    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions: ...


class Objective(Protocol):
    rows_per_window: float  # how many output vectors a window updates, on average
    untrained_loss: float

    def train(
        self, architecture: Architecture, windows: Windows, rates: Rates, key: np.uint64
    ) -> tuple[float, int]:
        """Return the summed loss and the number of words predicted."""


class ByDecisions:
    def __init__(
        self, decider: Decider, weights: Weights, centres: NDArray[np.float64], threads: int
    ) -> None:
        """`centres` says how often each word will be one, over the whole run."""
        visits = decider.visits(centres)
        self._decider, self._weights = decider, weights
        self._hot_rows = HotRows(weights.outputs, visits, threads)
        self.rows_per_window = float(visits.sum() / centres.sum())
        self.untrained_loss = self.rows_per_window * math.log(2)

    def train(
        self, architecture: Architecture, windows: Windows, rates: Rates, key: np.uint64
    ) -> tuple[float, int]:
        decisions = self._decider.decisions(windows.centres, key)
        with self._hot_rows.copied(decisions.rows):
            return architecture.decide(self._weights, windows, decisions, rates)


class FullSoftmax:
    """One choice among all the words, for `batch` windows at a time."""

    def __init__(self, weights: Weights, batch: int) -> None:
        words = len(weights.inputs)
        self._weights, self._batch = weights, batch
        self.rows_per_window, self.untrained_loss = float(words), math.log(words)

    def train(
        self, architecture: Architecture, windows: Windows, rates: Rates, key: np.uint64
    ) -> tuple[float, int]:
        sources, targets = architecture.examples(windows)
        loss = softmax_steps(self._weights, sources, targets, rates, self._batch)
        return loss, len(targets.words)
