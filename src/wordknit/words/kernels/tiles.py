"""What the Skip-Gram and CBOW kernels share: scoring binary targets, in tiles of six."""

from typing import TypeAlias

from wordknit.kernels.jit import inlined
from wordknit.kernels.logistic import logistic_loss
from wordknit.kernels.rows import Row, Rows, listed
from wordknit.kernels.simd import (
    Vector,
    absolute,
    fma,
    lane_numbers,
    load,
    select_less,
    splat,
    store,
)
from wordknit.kernels.tables import Table
from wordknit.words.data.windows import WordIds

TILE = 6  # a centre word and the default five negatives
Tile: TypeAlias = tuple[Row, Row, Row, Row, Row, Row]


@inlined
def tile_of(outputs: Rows, numbers: WordIds, first: int, stop: int) -> Tile:
    """Return the rows of six targets. The last fills any gap."""
    last = stop - 1
    return (
        listed(outputs, numbers, min(first, last)),
        listed(outputs, numbers, min(first + 1, last)),
        listed(outputs, numbers, min(first + 2, last)),
        listed(outputs, numbers, min(first + 3, last)),
        listed(outputs, numbers, min(first + 4, last)),
        listed(outputs, numbers, min(first + 5, last)),
    )


@inlined
def load_labels(labels: Table, first: int, stop: int) -> Vector:
    """Return a vector of labels, with 0 in the lanes from `stop` on."""
    return select_less(lane_numbers(), splat(stop - first), load(labels, first), splat(0))


@inlined
def score_to_step(cells: Table, offset: int, label: Vector, rate: Vector, losses: Vector) -> Vector:
    """Replace a vector of scores by -rate times the loss's derivative. Add up the losses."""
    loss, slope = logistic_loss(label * load(cells, offset))
    store(cells, offset, rate * label * slope)
    return fma(absolute(label), loss, losses)
