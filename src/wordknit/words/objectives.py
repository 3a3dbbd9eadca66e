"""The three objectives. Each trains any architecture, through the two things that one offers."""

import math
from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wordknit.compute.jit import kernel
from wordknit.compute.random import alias_table, draw, random_bits
from wordknit.compute.simd import LANES
from wordknit.words.decisions import Decisions
from wordknit.words.softmax import softmax_steps
from wordknit.words.tree import Tree, climb
from wordknit.words.weights import Rates, Weights
from wordknit.words.windows import Bags, Windows

NOISE_POWER = 0.75


class Architecture(Protocol):
    """What the modules `skipgram` and `cbow` offer."""

    def examples(self, windows: Windows) -> tuple[Bags, Bags]: ...

    def decide(
        self, weights: Weights, windows: Windows, decisions: Decisions, rates: Rates
    ) -> tuple[float, int]: ...


class Objective(ABC):
    rows_per_window: float  # how many output vectors a window updates, on average
    untrained_loss: float

    @abstractmethod
    def train(
        self,
        architecture: Architecture,
        weights: Weights,
        windows: Windows,
        rates: Rates,
        key: np.uint64,
    ) -> tuple[float, int]:
        """Return the summed loss and the number of words predicted."""


class _ByDecisions(Objective):
    def __init__(self, usual_decisions: float) -> None:
        self.rows_per_window, self.untrained_loss = usual_decisions, usual_decisions * math.log(2)

    @abstractmethod
    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions: ...

    def train(
        self,
        architecture: Architecture,
        weights: Weights,
        windows: Windows,
        rates: Rates,
        key: np.uint64,
    ) -> tuple[float, int]:
        return architecture.decide(weights, windows, self.decisions(windows.centres, key), rates)


class NegativeSampling(_ByDecisions):
    """Yes to the word itself, and no to a few words drawn at random."""

    def __init__(self, counts: NDArray[np.int64], negatives: int) -> None:
        self._noise = alias_table(counts.astype(np.float64) ** NOISE_POWER)
        self._each = 1 + negatives
        super().__init__(self._each)

    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions:
        size = len(centres) * self._each
        rows, answers = np.empty(size, np.uint32), np.empty(size + LANES, np.float32)
        _draw_negatives(self._noise, key, centres, self._each, rows, answers)
        lists = np.arange(len(centres), dtype=np.uint32)
        return Decisions(lists, np.arange(0, size + 1, self._each), rows, answers, self._each)


@kernel
def _draw_negatives(
    noise: NDArray[np.uint32],
    key: np.uint64,
    centres: NDArray[np.uint32],
    each: int,
    rows: NDArray[np.uint32],
    answers: NDArray[np.float32],
) -> None:
    for i, centre in enumerate(centres):
        first = i * each
        rows[np.uint64(first)], answers[np.uint64(first)] = centre, 1
        for at in range(first + 1, first + each):
            word = draw(noise, random_bits(key, at))
            rows[np.uint64(at)], answers[np.uint64(at)] = word, 0 if word == centre else -1


class HierarchicalSoftmax(_ByDecisions):
    """Left or right at each inner node between the root and the word."""

    def __init__(self, tree: Tree, counts: NDArray[np.float64]) -> None:
        depths = np.zeros(len(counts), np.int64)
        for words, _, _ in climb(tree):
            depths[words] += 1
        edges = np.append(0, np.cumsum(depths))
        rows, answers = np.empty(edges[-1], np.uint32), np.zeros(edges[-1] + LANES, np.float32)
        for level, (words, nodes, sides) in enumerate(climb(tree)):
            rows[edges[words] + level], answers[edges[words] + level] = nodes, sides
        self._paths = edges, rows, answers, int(depths.max())
        super().__init__(float(np.average(depths, weights=counts)))

    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions:
        return Decisions(centres, *self._paths)


class FullSoftmax(Objective):
    """One choice among all the words, for `batch` windows at a time."""

    def __init__(self, words: int, batch: int) -> None:
        self._batch = batch
        self.rows_per_window, self.untrained_loss = words, math.log(words)

    def train(
        self,
        architecture: Architecture,
        weights: Weights,
        windows: Windows,
        rates: Rates,
        key: np.uint64,
    ) -> tuple[float, int]:
        sources, targets = architecture.examples(windows)
        return softmax_steps(weights, sources, targets, rates, self._batch), len(targets.words)
