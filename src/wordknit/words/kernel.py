"""Skip-Gram with negative sampling, a window at a time.

The window's words (rows of the input table) each predict its centre word against one shared set of
negatives (rows of the output table). That makes a window three small matrix products, which are
taken two inputs by six outputs at a time so that their sums stay in sixteen registers.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.compute.jit import inlined, kernel
from wordknit.compute.logistic import logistic_loss
from wordknit.compute.simd import (
    LANES,
    Vector,
    absolute,
    fma,
    lane_numbers,
    load,
    load_splat,
    rounded,
    select_less,
    splat,
    store,
    store_sums,
    total,
)
from wordknit.compute.tables import Table, add_to, prefetch_row, round_up, zero_table
from wordknit.words.numbering import BOUNDARY

TILE = 6  # a target and the default five negatives
TileRows: TypeAlias = tuple[int, int, int, int, int, int]


class Scratch(NamedTuple):
    """One thread's working memory."""

    input_rows: NDArray[np.int64]  # offsets of the window's words in the input table
    output_rows: NDArray[np.int64]  # offsets of the target, then the negatives, in the output table
    inputs: Table  # the window's input vectors as they were before the step
    outputs: Table  # the same for its outputs, when they fill several tiles
    output_copies: NDArray[np.int64]  # offsets of the rows of `outputs`
    scores: Table  # a row for each tile, a cell for each input and output: scores, and then steps


def new_scratch(dim: int, window: int, negatives: int) -> Scratch:
    inputs, outputs = 2 * window, round_up(1 + negatives, TILE)
    cells = inputs * TILE + LANES  # vector stores run past the last cell
    return Scratch(
        np.zeros(inputs, np.int64),
        np.zeros(outputs, np.int64),
        zero_table(inputs, dim),
        copies := zero_table(outputs, dim),
        np.arange(outputs) * copies.shape[1],
        zero_table(outputs // TILE, cells),
    )


@kernel
def train_windows(
    input_table: Table,
    output_table: Table,
    width: int,
    words: NDArray[np.int32],
    first: int,
    reaches: NDArray[np.int32],
    negatives: NDArray[np.int32],
    first_rate: float,
    last_rate: float,
    scratch: Scratch,
) -> tuple[float, int]:
    """Take one step for each centre word, and return the summed loss and the number of pairs.

    Centre i is `words[first + i]`. Its window extends `reaches[i]` words to either side, short of
    any boundary, and its negatives are `negatives[i]`. `words` starts and ends with a boundary.
    """
    stride = input_table.shape[1]
    loss, pairs = 0.0, 0
    for i in range(len(reaches)):
        if i + 1 < len(reaches):
            for k in range(negatives.shape[1]):
                prefetch_row(output_table, negatives[i + 1, k])
            prefetch_row(output_table, max(words[first + i + 1], 0))
            prefetch_row(input_table, max(words[min(first + i + 6, len(words) - 1)], 0))
        target = words[first + i]
        if target == BOUNDARY:
            continue
        inputs = _collect_inputs(words, first + i, reaches[i], stride, scratch.input_rows)
        if inputs == 0:
            continue
        outputs = _collect_outputs(target, negatives[i], stride, scratch.output_rows)
        rate = first_rate + (last_rate - first_rate) * i / len(reaches)
        tiles = (outputs + TILE - 1) // TILE
        for tile in range(tiles):
            _score(input_table, output_table, width, inputs, tile, scratch)
            loss += _scores_to_steps(scratch.scores, inputs, outputs, tile, rate)
        originals, original_rows = output_table, scratch.output_rows
        if tiles > 1:  # a later tile may repeat a row that an earlier one moves
            originals, original_rows = scratch.outputs, scratch.output_copies
            _copy_rows(output_table, scratch.output_rows, originals, width)
        for tile in range(tiles):
            before = _tile_rows(original_rows, tile)
            _update(input_table, output_table, originals, before, width, inputs, tile, scratch)
        pairs += inputs
    return loss, pairs


@inlined
def _collect_inputs(
    words: NDArray[np.int32], centre: int, reach: int, stride: int, rows: NDArray[np.int64]
) -> int:
    count = 0
    for direction in (-1, 1):
        for distance in range(1, reach + 1):
            word = words[centre + direction * distance]
            if word == BOUNDARY:
                break
            rows[count] = word * stride
            count += 1
    return count


@inlined
def _collect_outputs(
    target: int, negatives: NDArray[np.int32], stride: int, rows: NDArray[np.int64]
) -> int:
    for k in range(len(rows)):
        rows[k] = target * stride  # slots that stay unused need some valid row
    count = 1
    for k in range(len(negatives)):
        if negatives[k] != target:
            rows[count] = negatives[k] * stride
            count += 1
    return count


@inlined
def _copy_rows(table: Table, rows: NDArray[np.int64], copies: Table, width: int) -> None:
    for i in range(len(rows)):
        for column in range(0, width, LANES):
            store(copies, i * copies.shape[1] + column, load(table, rows[i] + column))


@inlined
def _tile_rows(rows: NDArray[np.int64], tile: int) -> TileRows:
    own = rows[tile * TILE :]
    return own[0], own[1], own[2], own[3], own[4], own[5]


@inlined
def _score(
    input_table: Table, output_table: Table, width: int, inputs: int, tile: int, scratch: Scratch
) -> None:
    """Take the dot product of every input with each of a tile's outputs."""
    stride = input_table.shape[1]
    row0, row1, row2, row3, row4, row5 = _tile_rows(scratch.output_rows, tile)
    for i in range(0, inputs, 2):
        row_a, row_b = scratch.input_rows[i], scratch.input_rows[min(i + 1, inputs - 1)]
        a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
        for column in range(0, width, LANES):
            a, b = load(input_table, row_a + column), load(input_table, row_b + column)
            store(scratch.inputs, i * stride + column, a)
            store(scratch.inputs, (i + 1) * stride + column, b)
            output = load(output_table, row0 + column)
            a0, b0 = fma(a, output, a0), fma(b, output, b0)
            output = load(output_table, row1 + column)
            a1, b1 = fma(a, output, a1), fma(b, output, b1)
            output = load(output_table, row2 + column)
            a2, b2 = fma(a, output, a2), fma(b, output, b2)
            output = load(output_table, row3 + column)
            a3, b3 = fma(a, output, a3), fma(b, output, b3)
            output = load(output_table, row4 + column)
            a4, b4 = fma(a, output, a4), fma(b, output, b4)
            output = load(output_table, row5 + column)
            a5, b5 = fma(a, output, a5), fma(b, output, b5)
        cell = tile * scratch.scores.shape[1] + i * TILE
        store_sums(scratch.scores, cell, (a0, a1, a2, a3, a4, a5, b0, b1, b2, b3, b4, b5))


@inlined
def _labels(first_cell: int, inputs: int, outputs: int, tile: int) -> Vector:
    """Return 1 for the cells that score the target, -1 for negatives and 0 for filler."""
    cell = lane_numbers() + splat(first_cell)
    input_number = rounded((cell - splat((TILE - 1) / 2)) * splat(1 / TILE))
    output_number = fma(input_number, splat(-TILE), cell) + splat(tile * TILE)
    label = select_less(output_number, splat(1), splat(1), splat(-1))
    label = select_less(output_number, splat(outputs), label, splat(0))
    return select_less(input_number, splat(inputs), label, splat(0))


@inlined
def _scores_to_steps(scores: Table, inputs: int, outputs: int, tile: int, rate: float) -> float:
    """Replace each score by -rate times the loss's derivative, and return the summed loss."""
    losses = splat(0)
    for cell in range(0, inputs * TILE, LANES):
        label, place = _labels(cell, inputs, outputs, tile), tile * scores.shape[1] + cell
        loss, slope = logistic_loss(label * load(scores, place))
        losses = fma(absolute(label), loss, losses)
        store(scores, place, splat(rate) * label * slope)
    summed: float = total(losses)
    return summed


@inlined
def _update(
    input_table: Table,
    output_table: Table,
    originals: Table,
    before: TileRows,
    width: int,
    inputs: int,
    tile: int,
    scratch: Scratch,
) -> None:
    """Add steps · outputs to the input rows, and stepsᵀ · inputs to a tile's output rows."""
    stride, steps = input_table.shape[1], scratch.scores
    row0, row1, row2, row3, row4, row5 = _tile_rows(scratch.output_rows, tile)
    for column in range(0, width, LANES):
        out0, out1 = load(originals, before[0] + column), load(originals, before[1] + column)
        out2, out3 = load(originals, before[2] + column), load(originals, before[3] + column)
        out4, out5 = load(originals, before[4] + column), load(originals, before[5] + column)
        move0 = move1 = move2 = move3 = move4 = move5 = splat(0)
        for i in range(inputs):
            cell, place = tile * steps.shape[1] + i * TILE, scratch.input_rows[i] + column
            old, new = load(scratch.inputs, i * stride + column), load(input_table, place)
            step = load_splat(steps, cell)
            new, move0 = fma(step, out0, new), fma(step, old, move0)
            step = load_splat(steps, cell + 1)
            new, move1 = fma(step, out1, new), fma(step, old, move1)
            step = load_splat(steps, cell + 2)
            new, move2 = fma(step, out2, new), fma(step, old, move2)
            step = load_splat(steps, cell + 3)
            new, move3 = fma(step, out3, new), fma(step, old, move3)
            step = load_splat(steps, cell + 4)
            new, move4 = fma(step, out4, new), fma(step, old, move4)
            step = load_splat(steps, cell + 5)
            new, move5 = fma(step, out5, new), fma(step, old, move5)
            store(input_table, place, new)
        add_to(output_table, row0 + column, move0)
        add_to(output_table, row1 + column, move1)
        add_to(output_table, row2 + column, move2)
        add_to(output_table, row3 + column, move3)
        add_to(output_table, row4 + column, move4)
        add_to(output_table, row5 + column, move5)
