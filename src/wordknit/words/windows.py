"""Cutting the word stream into windows: which words to skip, and how far to look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.random import as_thresholds, below, happens, random_bits
from wordknit.words.numbering import BOUNDARY


class Bags(NamedTuple):
    """Lists of words: list i is `words[edges[i]:edges[i + 1]]`."""

    words: NDArray[np.uint32]  # unsigned, which spares kernels the test for a negative index
    edges: NDArray[np.uint32]


class Windows(NamedTuple):
    """Centre words, each with the one or more words around it."""

    centres: NDArray[np.uint32]
    contexts: Bags

    def centre_bags(self) -> Bags:
        return Bags(self.centres, np.arange(len(self.centres) + 1, dtype=np.uint32))


def keep_probabilities(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    probabilities: NDArray[np.float64] = np.minimum(np.sqrt(ratio) + ratio, 1)
    return probabilities


class WindowSampler:
    def __init__(self, counts: NDArray[np.int64], sample: float, window: int) -> None:
        self.kept_shares = keep_probabilities(counts, sample)
        # Most words are always kept, like the boundary. They share the last threshold.
        thinned = np.flatnonzero(self.kept_shares < 1).max(initial=-1) + 1
        self._keep = as_thresholds(np.append(self.kept_shares[:thinned], 1))
        self._window = window

    def sample(self, stream: NDArray[np.int32], start: int, stop: int, key: np.uint64) -> Windows:
        """Draw the windows centred on `stream[start:stop]`. They may reach outside it."""
        window, most = self._window, stop - start
        words = np.full(most + 2 * window + 1, BOUNDARY, np.int32)
        kept = _subsample(stream, start, stop, self._keep, key, window, words)
        centres, edges = np.empty(kept, np.uint32), np.zeros(kept + 1, np.uint32)
        contexts = np.empty(2 * window * kept, np.uint32)
        count = _cut(words, window, ~key, start, centres, Bags(contexts, edges))
        return Windows(centres[:count], Bags(contexts[: edges[count]], edges[: count + 1]))


@inlined
def _is_kept(word: np.int32, at: int, keep: NDArray[np.uint32], key: np.uint64) -> bool:
    return happens(random_bits(key, at), keep[min(np.uint32(word), np.uint32(len(keep) - 1))])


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
    slot, at = window - 1, start - 1
    while slot >= 0 and at >= 0:
        if _is_kept(stream[at], at, keep, key):
            words[slot] = stream[at]
            slot -= 1
        at -= 1
    slot = window
    for offset, word in enumerate(stream[start:stop]):
        words[np.uint32(slot)] = word  # written either way, since a branch cannot be predicted
        slot += _is_kept(word, start + offset, keep, key)
    words[slot] = BOUNDARY
    kept, last_slot, at = slot - window, slot + window, stop
    while slot < last_slot and at < len(stream):
        if _is_kept(stream[at], at, keep, key):
            words[slot] = stream[at]
            slot += 1
        at += 1
    return kept


@kernel
def _cut(
    words: NDArray[np.int32],
    window: int,
    key: np.uint64,
    first_draw: int,
    centres: NDArray[np.uint32],
    contexts: Bags,
) -> int:
    """Fill in the windows of the words that have a neighbour, and return how many there are."""
    count = filled = line_start = 0
    last = window + len(centres)
    while line_start < last:
        line_stop = line_start
        while line_stop < len(words) and words[np.uint32(line_stop)] != BOUNDARY:
            line_stop += 1
        if line_stop - line_start > 1:
            for at in range(max(line_start, window), min(line_stop, last)):
                reach = 1 + below(random_bits(key, first_draw + at - window), window)
                left, right = min(reach, at - line_start), min(reach, line_stop - at - 1)
                _copy(words, at - left, contexts.words, filled, window)
                _copy(words, at + 1, contexts.words, filled + left, window)
                filled += left + right
                centres[np.uint32(count)] = words[np.uint32(at)]
                count += 1
                contexts.edges[np.uint32(count)] = filled
        line_start = line_stop + 1
    return count


@inlined
def _copy(
    words: NDArray[np.int32], start: int, contexts: NDArray[np.uint32], to: int, window: int
) -> None:
    """Copy a whole window's worth, needed or not: a loop of one length is predicted well."""
    for step in range(window):
        contexts[np.uint32(to + step)] = words[np.uint32(start + step)]
