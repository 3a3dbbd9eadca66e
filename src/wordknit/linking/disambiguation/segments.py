"""Arrays that are cut into segments, as the rows of a compressed sparse matrix are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def cells_of(
    starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return, for each position in each segment, the segment's number and that position."""
    sizes = stops - starts
    segments = np.repeat(np.arange(len(sizes)), sizes)
    return segments, np.arange(len(segments)) + (stops - np.cumsum(sizes))[segments]


def incidence(
    pairs: Sequence[tuple[NDArray[Any], NDArray[Any]]],
    shape: tuple[int, int],
    counts_repeats: bool = False,
) -> Any:
    """Return a sparse matrix with a 1 at each of these rows and columns, or else their count.

    SciPy's own way takes several times as long.
    """
    from scipy.sparse import csr_array  # slow to import, and linking does without it

    keys = np.concatenate([rows * np.int64(shape[1]) + columns for rows, columns in pairs])
    keys.sort()
    index = np.int32 if max(len(keys), *shape) < 2**31 else np.int64
    starts = keys.searchsorted(np.arange(shape[0] + 1) * shape[1]).astype(index)
    keys %= max(shape[1], 1)
    matrix = csr_array((np.ones(len(keys), np.float32), keys.astype(index), starts), shape)
    matrix.sum_duplicates()
    if not counts_repeats:
        matrix.data[:] = 1
    return matrix


def softmax(logits: NDArray[np.float64], segments: NDArray[np.intp]) -> NDArray[np.float64]:
    """Normalise within each segment. The logits must be small enough to exponentiate."""
    odds = np.exp(logits)
    return odds / np.bincount(segments, odds)[segments]


def argmax(values: NDArray[np.float64], segments: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the position of each segment's first highest value. The segments are in order."""
    return np.lexsort([-values, segments])[np.flatnonzero(np.diff(segments, prepend=-1))]
