"""Arrays that are cut into segments, as the rows of a compressed sparse matrix are."""

import numpy as np
from numpy.typing import NDArray


def cells_of(
    starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return, for each position in each segment, the segment's number and that position."""
    sizes = stops - starts
    segments = np.repeat(np.arange(len(sizes)), sizes)
    return segments, np.arange(len(segments)) + (stops - np.cumsum(sizes))[segments]


def softmax(logits: NDArray[np.float64], segments: NDArray[np.intp]) -> NDArray[np.float64]:
    """Normalise within each segment. The logits must be small enough to exponentiate."""
    odds = np.exp(logits)
    return odds / np.bincount(segments, odds)[segments]


def argmax(values: NDArray[np.float64], segments: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the position of each segment's first highest value. The segments are in order."""
    return np.lexsort([-values, segments])[np.flatnonzero(np.diff(segments, prepend=-1))]
