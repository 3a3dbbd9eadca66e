"""What every training step works on."""

from typing import NamedTuple

from wordknit.kernels.tables import Table


class Weights(NamedTuple):
    inputs: Table  # v, a row for each word
    outputs: Table  # v', a row for each word or inner node of the tree, then spare rows
    dim: int


class Rates(NamedTuple):
    """The learning rate at the start and at the end of a run of windows."""

    first: float
    last: float
