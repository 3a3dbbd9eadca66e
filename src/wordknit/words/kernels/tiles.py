"""What the Skip-Gram and CBOW kernels share: they take binary targets in tiles of six."""

from typing import TypeAlias

import numpy as np

from wordknit.kernels.jit import inlined
from wordknit.kernels.logistic import logistic_loss
from wordknit.kernels.simd import (
    Vector,
    absolute,
    fma,
    lane_numbers,
    load,
    prefetch,
    select_less,
    splat,
    store,
)
from wordknit.kernels.tables import Table
from wordknit.words.kernels.types import BinaryTargets

TILE = 6  # a centre word and the default five negatives
TileRows: TypeAlias = tuple[int, int, int, int, int, int]


@inlined
def span_of(targets: BinaryTargets, window: int) -> tuple[int, int]:
    return targets.offsets[np.uint64(window)], targets.offsets[np.uint64(window + 1)]


@inlined
def rows_of(targets: BinaryTargets, first: int, stop: int, stride: int) -> TileRows:
    """Return where the rows of six targets lie in the output table. The last fills any gap."""
    rows, last = targets.rows, stop - 1
    return (
        rows[np.uint64(first)] * stride,
        rows[np.uint64(min(first + 1, last))] * stride,
        rows[np.uint64(min(first + 2, last))] * stride,
        rows[np.uint64(min(first + 3, last))] * stride,
        rows[np.uint64(min(first + 4, last))] * stride,
        rows[np.uint64(min(first + 5, last))] * stride,
    )


@inlined
def load_labels(targets: BinaryTargets, first: int, stop: int) -> Vector:
    """Return a vector of labels, with 0 in the lanes from `stop` on."""
    labels = load(targets.labels, first)
    return select_less(lane_numbers(), splat(stop - first), labels, splat(0))


@inlined
def score_to_step(cells: Table, offset: int, label: Vector, rate: Vector, losses: Vector) -> Vector:
    """Replace a vector of scores by -rate times the loss's derivative. Add up the losses."""
    loss, slope = logistic_loss(label * load(cells, offset))
    store(cells, offset, rate * label * slope)
    return fma(absolute(label), loss, losses)


@inlined
def next_rows(targets: BinaryTargets, window: int, tile: int, stride: int) -> TileRows:
    """Return the rows that the same tile of the next window will need."""
    first, stop = span_of(targets, min(window + 1, len(targets.offsets) - 2))
    return rows_of(targets, min(first + tile * TILE, stop - 1), stop, stride)


@inlined
def prefetch_column(outputs: Table, rows: TileRows, column: int) -> None:
    """Called amid arithmetic: asking for six whole rows at once would stall the processor."""
    for row in rows:
        prefetch(outputs, row + column)
