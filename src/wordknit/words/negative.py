"""Negative sampling: yes to the word itself, and no to a few words drawn at random."""

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import kernel
from wordknit.kernels.random import alias_table, draw, random_bits
from wordknit.kernels.simd import LANES
from wordknit.words.decisions import Decisions

NOISE_POWER = 0.75


class NegativeSampling:
    def __init__(self, counts: NDArray[np.int64], negatives: int) -> None:
        weights = counts.astype(np.float64) ** NOISE_POWER
        self._noise, self._each = alias_table(weights), 1 + negatives
        self._draws_per_window = negatives * weights / weights.sum()

    def visits(self, centres: NDArray[np.float64]) -> NDArray[np.float64]:
        visits: NDArray[np.float64] = centres + centres.sum() * self._draws_per_window
        return visits

    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions:
        size = len(centres) * self._each
        rows, answers = np.empty(size, np.uint32), np.empty(size + LANES, np.float32)
        _draw_negatives(self._noise, key, centres, self._each, rows, answers)
        return Decisions(np.arange(0, size + 1, self._each), rows, answers, self._each)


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
