"""Context windows as word2vec draws them: subsampling of frequent words, and a dynamic window.

Each centre word draws its reach from 1 to `window`, so that nearer words weigh more.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.random import as_thresholds, below, happens, random_bits
from wordknit.words.data.indexer import BOUNDARY, Stream

WordIds: TypeAlias = NDArray[np.uint32]  # unsigned, to spare kernels the test for a negative index
_Thresholds: TypeAlias = NDArray[np.uint32]


class Bags(NamedTuple):
    """Bags of words: bag i is `words[offsets[i]:offsets[i + 1]]`."""

    words: WordIds
    offsets: NDArray[np.uint32]


class Windows(NamedTuple):
    """Centre words, each with the one or more words around it."""

    centres: WordIds
    contexts: Bags

    def centre_bags(self) -> Bags:
        return Bags(self.centres, np.arange(len(self.centres) + 1, dtype=np.uint32))


def interleaved(count: int, stretches: int) -> WordIds:
    """Cut `range(count)` into stretches, and take a number from each in turn."""
    length, longer = divmod(count, stretches)
    starts = np.arange(stretches) * length + np.minimum(np.arange(stretches), longer)
    return np.add.outer(np.arange(length + 1), starts).ravel()[:count].astype(np.uint32)


def keep_probabilities(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    """Return sqrt(t / f) + t / f for each word of frequency f, where t is `sample`."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    probabilities: NDArray[np.float64] = np.minimum(np.sqrt(ratio) + ratio, 1)
    return probabilities


class WindowSampler:
    def __init__(self, counts: NDArray[np.int64], sample: float, window: int) -> None:
        self.keep_probabilities = keep_probabilities(counts, sample)
        # Most words are always kept, like the boundary. They share the last threshold.
        subsampled = np.flatnonzero(self.keep_probabilities < 1).max(initial=-1) + 1
        self._keep = as_thresholds(np.append(self.keep_probabilities[:subsampled], 1))
        self._window = window

    def sample(self, stream: Stream, start: int, stop: int, key: np.uint64) -> Windows:
        """Draw the windows centred on `stream[start:stop]`. They may reach outside it."""
        window, most = self._window, stop - start
        words = np.full(most + 2 * window + 1, BOUNDARY, np.int32)
        kept = _subsample(stream, start, stop, self._keep, key, window, words)
        centres, offsets = np.empty(kept, np.uint32), np.zeros(kept + 1, np.uint32)
        contexts = np.empty(2 * window * kept, np.uint32)
        count = _fill_windows(words, window, ~key, start, centres, Bags(contexts, offsets))
        return Windows(centres[:count], Bags(contexts[: offsets[count]], offsets[: count + 1]))


@inlined
def _is_kept(word: np.int32, at: int, keep: _Thresholds, key: np.uint64) -> bool:
    return happens(random_bits(key, at), keep[min(np.uint32(word), np.uint32(len(keep) - 1))])


@kernel
def _subsample(
    stream: Stream,
    start: int,
    stop: int,
    keep: _Thresholds,
    key: np.uint64,
    window: int,
    words: Stream,
) -> int:
    """Copy the kept words of a chunk, and `window` more on each side; count those within it."""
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
def _fill_windows(
    words: Stream, window: int, key: np.uint64, first_draw: int, centres: WordIds, contexts: Bags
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
                contexts.offsets[np.uint32(count)] = filled
        line_start = line_stop + 1
    return count


@inlined
def _copy(words: Stream, start: int, contexts: WordIds, to: int, window: int) -> None:
    """Copy a whole window's worth, needed or not: a loop of one length is predicted well."""
    for step in range(window):
        contexts[np.uint32(to + step)] = words[np.uint32(start + step)]
