"""Skip-Gram (Mikolov et al. 2013): one word's input vector predicts a word near it.

With binary targets, each context word predicts the centre. Those are the same pairs as the other
way round, and the window then has shared negatives, as in pWord2Vec (Ji et al. 2016), or one
Huffman path. That makes it three small matrix products, taken two inputs by six outputs at a time
so that their sums stay in sixteen registers.
"""

from typing import NamedTuple

import numpy as np

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import (
    LANES,
    Vector,
    fma,
    load,
    load_splat,
    splat,
    store,
    store_sums,
    total,
)
from wordknit.kernels.tables import Table, add_to, prefetch_row, round_up, zero_table
from wordknit.words.data.windows import Bags, Windows, WordIds
from wordknit.words.kernels import tiles
from wordknit.words.kernels.tiles import TILE, TileRows
from wordknit.words.kernels.types import BinaryTargets, Rates, Weights


def sources_and_targets(windows: Windows) -> tuple[Bags, Bags]:
    """Return the words that make each hidden vector, and the words that it predicts."""
    return windows.centre_bags(), windows.contexts


def binary_logistic_steps(
    weights: Weights, windows: Windows, targets: BinaryTargets, rates: Rates
) -> tuple[float, int]:
    """Take an SGD step for each window. Return the summed loss and the words predicted."""
    inputs = round_up(int(np.diff(windows.contexts.offsets).max()), 2)
    outputs = round_up(targets.longest, TILE)
    cells = inputs * TILE + 2 * LANES  # vector stores run past the last cell
    scratch = _Scratch(
        zero_table(inputs, weights.dim),
        zero_table(outputs, weights.dim),
        zero_table(outputs // TILE, cells),
        zero_table(1, cells),
    )
    return _train(weights, windows, targets, rates, scratch), len(windows.contexts.words)


class _Scratch(NamedTuple):
    inputs: Table  # the window's input vectors as they were before the step
    outputs: Table  # the same for its outputs, when they fill several tiles
    scores: Table  # a row for each tile, a cell for each input and output: scores, and then steps
    labels: Table  # for the cells of one tile


@kernel
def _train(
    weights: Weights, windows: Windows, targets: BinaryTargets, rates: Rates, scratch: _Scratch
) -> float:
    contexts, offsets = windows.contexts
    count, stride, loss = len(windows.centres), weights.inputs.shape[1], 0.0
    for i in range(count):
        prefetch_row(weights.inputs, windows.centres[min(i + 6, count - 1)])
        sources = contexts[offsets[i] : offsets[i + 1]]
        first, stop = tiles.span_of(targets, i)
        rate = splat(rates.first + (rates.last - rates.first) * i / count)
        tile_count = (stop - first + TILE - 1) // TILE
        for tile in range(tile_count):
            at = first + tile * TILE
            _repeat_labels(targets, at, stop, len(sources), scratch.labels)
            _score(weights, sources, tiles.rows_of(targets, at, stop, stride), tile, scratch)
            loss += _scores_to_steps(scratch, len(sources), tile, rate)
        originals = weights.outputs
        if tile_count > 1:  # a later tile may repeat a row that an earlier one moves
            originals = scratch.outputs
            _copy_rows(weights, targets.rows[first:stop], originals)
        for tile in range(tile_count):
            rows = tiles.rows_of(targets, first + tile * TILE, stop, stride)
            before = _copied_rows(tile, stride) if tile_count > 1 else rows
            upcoming = tiles.next_rows(targets, i, tile, stride)
            _update(weights, sources, rows, originals, before, upcoming, tile, scratch)
    return loss


@inlined
def _repeat_labels(
    targets: BinaryTargets, first: int, stop: int, inputs: int, cells: Table
) -> None:
    for i in range(inputs):
        for lane in range(0, TILE, LANES):
            store(cells, i * TILE + lane, tiles.load_labels(targets, min(first + lane, stop), stop))
    store(cells, inputs * TILE, splat(0))


@inlined
def _copy_rows(weights: Weights, rows: WordIds, copies: Table) -> None:
    stride = copies.shape[1]
    for i, row in enumerate(rows):
        for column in range(0, weights.dim, LANES):
            store(copies, i * stride + column, load(weights.outputs, row * stride + column))


@inlined
def _copied_rows(tile: int, stride: int) -> TileRows:
    at = tile * TILE * stride
    return at, at + stride, at + 2 * stride, at + 3 * stride, at + 4 * stride, at + 5 * stride


@inlined
def _score(
    weights: Weights, sources: WordIds, rows: TileRows, tile: int, scratch: _Scratch
) -> None:
    """Take the dot product of every input with each of a tile's outputs."""
    inputs, outputs, dim = weights
    stride = inputs.shape[1]
    for i in range(0, len(sources), 2):
        row_a, row_b = sources[i] * stride, sources[min(i + 1, len(sources) - 1)] * stride
        a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
        for column in range(0, dim, LANES):
            a, b = load(inputs, row_a + column), load(inputs, row_b + column)
            store(scratch.inputs, i * stride + column, a)
            store(scratch.inputs, (i + 1) * stride + column, b)
            output = load(outputs, rows[0] + column)
            a0, b0 = fma(a, output, a0), fma(b, output, b0)
            output = load(outputs, rows[1] + column)
            a1, b1 = fma(a, output, a1), fma(b, output, b1)
            output = load(outputs, rows[2] + column)
            a2, b2 = fma(a, output, a2), fma(b, output, b2)
            output = load(outputs, rows[3] + column)
            a3, b3 = fma(a, output, a3), fma(b, output, b3)
            output = load(outputs, rows[4] + column)
            a4, b4 = fma(a, output, a4), fma(b, output, b4)
            output = load(outputs, rows[5] + column)
            a5, b5 = fma(a, output, a5), fma(b, output, b5)
        cell = tile * scratch.scores.shape[1] + i * TILE
        store_sums(scratch.scores, cell, (a0, a1, a2, a3, a4, a5, b0, b1, b2, b3, b4, b5))


@inlined
def _scores_to_steps(scratch: _Scratch, inputs: int, tile: int, rate: Vector) -> float:
    """Replace each score of a tile by its step, and return the summed loss."""
    scores, losses = scratch.scores, splat(0)
    for cell in range(0, inputs * TILE, LANES):
        label, offset = load(scratch.labels, cell), tile * scores.shape[1] + cell
        losses = tiles.score_to_step(scores, offset, label, rate, losses)
    summed: float = total(losses)
    return summed


@inlined
def _update(
    weights: Weights,
    sources: WordIds,
    rows: TileRows,
    originals: Table,
    before: TileRows,
    upcoming: TileRows,
    tile: int,
    scratch: _Scratch,
) -> None:
    """Add steps · outputs to the input rows, and stepsᵀ · inputs to a tile's output rows."""
    inputs, outputs, dim = weights
    stride, steps = inputs.shape[1], scratch.scores
    for column in range(0, dim, LANES):
        tiles.prefetch_column(outputs, upcoming, column)
        out0, out1 = load(originals, before[0] + column), load(originals, before[1] + column)
        out2, out3 = load(originals, before[2] + column), load(originals, before[3] + column)
        out4, out5 = load(originals, before[4] + column), load(originals, before[5] + column)
        move0 = move1 = move2 = move3 = move4 = move5 = splat(0)
        for i in range(len(sources)):
            cell, offset = tile * steps.shape[1] + i * TILE, sources[i] * stride + column
            old, new = load(scratch.inputs, i * stride + column), load(inputs, offset)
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
            store(inputs, offset, new)
        add_to(outputs, rows[0] + column, move0)
        add_to(outputs, rows[1] + column, move1)
        add_to(outputs, rows[2] + column, move2)
        add_to(outputs, rows[3] + column, move3)
        add_to(outputs, rows[4] + column, move4)
        add_to(outputs, rows[5] + column, move5)
