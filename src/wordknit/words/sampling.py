"""The random side of word training: which words to skip, how far to look, and the negatives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.compute.jit import inlined, kernel
from wordknit.compute.random import alias_table, as_thresholds, below, draw, happens, random_bits
from wordknit.words.numbering import BOUNDARY

NOISE_POWER = 0.75


class Windows(NamedTuple):
    """What the training kernel needs for one chunk. See `train_windows`."""

    words: NDArray[np.int32]
    first: int
    reaches: NDArray[np.int32]
    negatives: NDArray[np.int32]


def keep_probabilities(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    probabilities: NDArray[np.float64] = np.minimum(np.sqrt(ratio) + ratio, 1)
    return probabilities


class WindowSampler:
    def __init__(
        self, counts: NDArray[np.int64], sample: float, window: int, negatives: int
    ) -> None:
        # The extra, last threshold is the boundary's, which is always kept.
        self._keep = as_thresholds(np.append(keep_probabilities(counts, sample), 1))
        self._noise = alias_table(counts.astype(np.float64) ** NOISE_POWER)
        self._window, self._negatives = window, negatives

    def sample(self, stream: NDArray[np.int32], start: int, stop: int, key: np.uint64) -> Windows:
        """Plan the windows centred on `stream[start:stop]`. They may reach outside it."""
        first = self._window + 1
        words = np.full(stop - start + 2 * first, BOUNDARY, np.int32)
        centres = _subsample(stream, start, stop, self._keep, key, self._window, words)
        reaches = np.empty(centres, np.int32)
        negatives = np.empty((centres, self._negatives), np.int32)
        _draw_windows(self._noise, self._window, key, start, reaches, negatives)
        return Windows(words[: centres + 2 * first], first, reaches, negatives)


@inlined
def _is_kept(stream: NDArray[np.int32], at: int, keep: NDArray[np.uint32], key: np.uint64) -> bool:
    return happens(random_bits(key, at), keep[stream[at]])


@kernel
def _subsample(
    stream: NDArray[np.int32],
    start: int,
    stop: int,
    keep: NDArray[np.uint32],
    key: np.uint64,
    window: int,
    words: NDArray[np.int32],
) -> int:
    """Copy the kept words of a chunk, and `window` more on each side; count the chunk's own."""
    slot, at = window, start - 1
    while slot > 0 and at >= 0:
        if _is_kept(stream, at, keep, key):
            words[slot] = stream[at]
            slot -= 1
        at -= 1
    slot = window + 1
    for at in range(start, stop):
        words[slot] = stream[at]  # written either way, since a branch here cannot be predicted
        slot += _is_kept(stream, at, keep, key)
    words[slot] = BOUNDARY
    centres = slot - window - 1
    last_slot, at = slot + window, stop
    while slot < last_slot and at < len(stream):
        if _is_kept(stream, at, keep, key):
            words[slot] = stream[at]
            slot += 1
        at += 1
    return centres


@kernel
def _draw_windows(
    noise: NDArray[np.uint32],
    window: int,
    epoch_key: np.uint64,
    start: int,
    reaches: NDArray[np.int32],
    negatives: NDArray[np.int32],
) -> None:
    key = random_bits(~epoch_key, start)
    counter = 0
    for i in range(len(reaches)):
        reaches[i] = 1 + below(random_bits(key, counter), window)
        for k in range(negatives.shape[1]):
            negatives[i, k] = draw(noise, random_bits(key, counter + 1 + k))
        counter += 1 + negatives.shape[1]
