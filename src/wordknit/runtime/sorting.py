"""The distinct values among many whole numbers."""

import numpy as np
from numpy.typing import NDArray


def distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Do what `np.unique` does. That hashes them, which for millions is far slower than sorting."""
    ordered = np.sort(numbers)
    firsts: NDArray[np.int64] = ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]
    return firsts
