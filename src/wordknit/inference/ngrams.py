"""Finding the n-grams of ZEN's lexicon in a batch of subwords."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.text.phrases import Lexicon

#: A row of subword ids for each n-gram, filled up with -1.
Ngrams: TypeAlias = NDArray[np.int32]

LONGEST_NGRAM = 7
MOST_NGRAMS = 128  # to an input


def lexicon_of(ngrams: Ngrams) -> Lexicon:
    return Lexicon([[subword for subword in row if subword >= 0] for row in ngrams.tolist()])


def matched_ngrams(
    lexicon: Lexicon, input_ids: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return `ngram_ids` and `ngram_spans`. No n-gram covers an id below 0.

    Of too many, the longest are kept.
    """
    closed = np.pad(input_ids, [(0, 0), (0, 1)], constant_values=-1)
    starts, stops, numbers = lexicon.find(closed.ravel().astype(np.int32))
    rows, offsets = np.divmod(starts, closed.shape[1])
    order = np.lexsort([starts - stops, rows])
    found = np.column_stack([numbers, offsets, offsets + stops - starts])[order]
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = slots < MOST_NGRAMS
    table = np.tile([-1, 0, 0], (len(closed), slots[kept].max(initial=0) + 1, 1))
    table[rows[kept], slots[kept]] = found[kept]
    return table[..., 0].copy(), table[..., 1:].copy()
