"""The arguments of the training kernels. Numba takes named tuples, and no other objects."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.tables import Table


class Weights(NamedTuple):
    inputs: Table  # the input vectors v, a row for each word; then any spare rows
    outputs: Table  # the output vectors v', of words or of the tree's inner nodes; then spare rows
    dim: int


class Rates(NamedTuple):
    """The learning rate at the start and at the end of a run of windows."""

    first: float
    last: float


class BinaryTargets(NamedTuple):
    """Labelled output vectors, each of which costs a hidden vector h -log σ(label · v'·h).

    Window i has those from `offsets[i]` up to `offsets[i + 1]`. With `shared_by` above 1, the
    windows count in `interleaved` order, and so many in a row share all targets but their first.
    """

    offsets: NDArray[np.int64]
    rows: NDArray[np.uint32]  # of the output table
    labels: NDArray[np.float32]  # 1, -1, or 0 to skip; a vector's worth of padding follows
    longest: int  # the most targets of one window
    shared_by: int = 1
