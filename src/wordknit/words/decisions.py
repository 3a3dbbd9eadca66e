"""Yes-or-no decisions: the form in which negative sampling and hierarchical softmax predict a word.

An objective says which decisions pick each centre word, and an architecture's kernel says which
hidden vectors must make them. Neither knows the other. A decision costs -log σ(answer · v'·h).
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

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

TILE = 6  # decisions taken at once: a target and the default five negatives
TileRows: TypeAlias = tuple[int, int, int, int, int, int]


class Decisions(NamedTuple):
    """Window i makes the decisions from `edges[i]` up to `edges[i + 1]`."""

    edges: NDArray[np.int64]
    rows: NDArray[np.uint32]  # of the output table
    answers: NDArray[np.float32]  # 1, -1, or 0 to skip; a vector's worth of padding follows
    longest: int  # the most decisions of one window


@inlined
def span_of(decisions: Decisions, window: int) -> tuple[int, int]:
    return decisions.edges[np.uint64(window)], decisions.edges[np.uint64(window + 1)]


@inlined
def tile_rows(decisions: Decisions, first: int, stop: int, stride: int) -> TileRows:
    """Return where the rows of six decisions lie in the output table. The last fills any gap."""
    rows, last = decisions.rows, stop - 1
    return (
        rows[np.uint64(first)] * stride,
        rows[np.uint64(min(first + 1, last))] * stride,
        rows[np.uint64(min(first + 2, last))] * stride,
        rows[np.uint64(min(first + 3, last))] * stride,
        rows[np.uint64(min(first + 4, last))] * stride,
        rows[np.uint64(min(first + 5, last))] * stride,
    )


@inlined
def load_answers(decisions: Decisions, first: int, stop: int) -> Vector:
    """Return a vector of answers, with 0 in the lanes from `stop` on."""
    answers = load(decisions.answers, first)
    return select_less(lane_numbers(), splat(stop - first), answers, splat(0))


@inlined
def score_to_step(cells: Table, place: int, answer: Vector, rate: Vector, losses: Vector) -> Vector:
    """Replace a vector of scores by -rate times the loss's derivative. Add up the losses."""
    loss, slope = logistic_loss(answer * load(cells, place))
    store(cells, place, rate * answer * slope)
    return fma(absolute(answer), loss, losses)


@inlined
def coming_rows(decisions: Decisions, window: int, tile: int, stride: int) -> TileRows:
    """Return the rows that the same tile of the next window will need."""
    first, stop = span_of(decisions, min(window + 1, len(decisions.edges) - 2))
    return tile_rows(decisions, min(first + tile * TILE, stop - 1), stop, stride)


@inlined
def prefetch_column(outputs: Table, rows: TileRows, column: int) -> None:
    """Called amid arithmetic: asking for six whole rows at once would stall the processor."""
    for row in rows:
        prefetch(outputs, row + column)
