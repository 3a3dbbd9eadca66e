"""Skip-Gram (Mikolov et al. 2013): one word's input vector predicts a word near it.

With binary targets, each context word predicts the centre. Those are the same pairs as the other
way round, and the window then has shared negatives, as in pWord2Vec (Ji et al. 2016), or one
Huffman path. That makes it three small matrix products, taken two inputs by six outputs at a time
so that their sums stay in sixteen registers.
"""

from typing import NamedTuple

import numpy as np

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.rows import (
    Rows,
    copy,
    fetch_listed,
    item,
    listed,
    row_at,
    rows_of,
    width_of,
)
from wordknit.kernels.simd import (
    LANES,
    Vector,
    fma,
    load,
    load_splat,
    prefetch,
    splat,
    store,
    store_sums,
    total,
)
from wordknit.kernels.tables import Table, add_to, round_up, zero_table
from wordknit.words.data.windows import Bags, Windows, WordIds
from wordknit.words.kernels.subwords import Composition, edges_composed, enter, leave
from wordknit.words.kernels.tiles import TILE, Tile, load_labels, score_to_step, tile_of
from wordknit.words.kernels.types import BinaryTargets, Rates, Weights

SHARING_WINDOWS = 1  # the words of one window share their negatives already
_AHEAD = 7  # windows, after which a centre word is needed as a context


def sources_and_targets(windows: Windows) -> tuple[Bags, Bags]:
    """Return the words that make each hidden vector, and the words that it predicts."""
    return windows.centre_bags(), windows.contexts


def binary_logistic_steps(
    weights: Weights,
    windows: Windows,
    targets: BinaryTargets,
    rates: Rates,
    subwords: Composition | None = None,
) -> tuple[float, int]:
    """Take an SGD step for each window. Return the summed loss and the words predicted."""
    sources = round_up(int(np.diff(windows.contexts.offsets).max()), 2)
    cells, dim = sources * TILE + 2 * LANES, weights.dim  # vector stores run past the last cell
    scratch = _Scratch(
        rows_of(zero_table(sources, dim), dim),
        rows_of(zero_table(targets.longest, dim), dim),
        np.arange(targets.longest, dtype=np.uint32),
        zero_table(-(-targets.longest // TILE), cells),
        zero_table(1, cells),
    )
    inputs, outputs = rows_of(weights.inputs, dim), rows_of(weights.outputs, dim)
    with edges_composed(subwords, windows):
        loss = _train(inputs, outputs, windows, targets, rates, scratch, subwords)
    return loss, len(windows.contexts.words)


class _Scratch(NamedTuple):
    inputs: Rows  # the window's input vectors as they were before the step
    outputs: Rows  # the same for its outputs, when they fill several tiles
    in_order: WordIds  # 0, 1, 2 and so on
    steps: Table  # a row for each tile, a cell for each input and output: scores, and then steps
    labels: Table  # for the cells of one tile


@kernel
def _train(
    inputs: Rows,
    outputs: Rows,
    windows: Windows,
    targets: BinaryTargets,
    rates: Rates,
    scratch: _Scratch,
    subwords: Composition | None,
) -> float:
    centres, (contexts, offsets) = windows
    loss, decay = 0.0, (rates.last - rates.first) / len(centres)
    for window in range(len(centres)):
        enter(subwords, centres, window)
        fetch_listed(inputs, centres, window + _AHEAD)
        sources = contexts[offsets[np.uint64(window)] : offsets[np.uint64(window + 1)]]
        first, stop = item(targets.offsets, window), item(targets.offsets, window + 1)
        rate, cell = splat(rates.first + decay * window), 0
        for at in range(first, stop, TILE):
            _score(inputs, sources, tile_of(outputs, targets.rows, at, stop), cell, scratch)
            loss += _scores_to_steps(targets.labels, at, stop, len(sources), cell, rate, scratch)
            cell += scratch.steps.shape[1]
        has_several, cell = stop - first > TILE, 0
        if has_several:  # a later tile may repeat a row that an earlier one moves
            for at in range(first, stop):
                copy(row_at(scratch.outputs, at - first), listed(outputs, targets.rows, at))
        coming = item(targets.offsets, min(window + 2, len(centres))) - first
        for at in range(first, stop, TILE):
            tile = before = tile_of(outputs, targets.rows, at, stop)
            if has_several:
                before = tile_of(scratch.outputs, scratch.in_order, at - first, stop - first)
            upcoming = tile_of(outputs, targets.rows, at + coming, len(targets.rows))
            _update(inputs, sources, tile, before, upcoming, cell, scratch)
            cell += scratch.steps.shape[1]
        leave(subwords, centres, window)
    return loss


@inlined
def _score(inputs: Rows, sources: WordIds, tile: Tile, cell: int, scratch: _Scratch) -> None:
    """Take the dot product of every input with each of a tile's outputs."""
    for i in range(0, len(sources), 2):
        row_a = listed(inputs, sources, i)
        row_b = listed(inputs, sources, min(i + 1, len(sources) - 1))
        a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
        for column in range(0, width_of(row_a), LANES):
            a, b = load(row_a, column), load(row_b, column)
            store(row_at(scratch.inputs, i), column, a)
            store(row_at(scratch.inputs, i + 1), column, b)
            output = load(tile[0], column)
            a0, b0 = fma(a, output, a0), fma(b, output, b0)
            output = load(tile[1], column)
            a1, b1 = fma(a, output, a1), fma(b, output, b1)
            output = load(tile[2], column)
            a2, b2 = fma(a, output, a2), fma(b, output, b2)
            output = load(tile[3], column)
            a3, b3 = fma(a, output, a3), fma(b, output, b3)
            output = load(tile[4], column)
            a4, b4 = fma(a, output, a4), fma(b, output, b4)
            output = load(tile[5], column)
            a5, b5 = fma(a, output, a5), fma(b, output, b5)
        store_sums(scratch.steps, cell + i * TILE, (a0, a1, a2, a3, a4, a5, b0, b1, b2, b3, b4, b5))


@inlined
def _scores_to_steps(
    labels: Table, first: int, stop: int, sources: int, cell: int, rate: Vector, scratch: _Scratch
) -> float:
    """Replace each score of a tile by its step, and return the summed loss."""
    for i in range(sources):
        for lane in range(0, TILE, LANES):
            store(
                scratch.labels, i * TILE + lane, load_labels(labels, min(first + lane, stop), stop)
            )
    losses = splat(0)
    for at in range(0, sources * TILE, LANES):
        repeated = load_labels(scratch.labels, at, sources * TILE)
        losses = score_to_step(scratch.steps, cell + at, repeated, rate, losses)
    summed: float = total(losses)
    return summed


@inlined
def _update(
    inputs: Rows,
    sources: WordIds,
    tile: Tile,
    before: Tile,
    upcoming: Tile,
    first_cell: int,
    scratch: _Scratch,
) -> None:
    """Add steps · outputs to the input rows, and stepsᵀ · inputs to a tile's output rows."""
    steps = scratch.steps
    for column in range(0, width_of(tile[0]), LANES):
        for row in upcoming:  # amid arithmetic: six whole rows at once would stall the processor
            prefetch(row, column)
        out0, out1 = load(before[0], column), load(before[1], column)
        out2, out3 = load(before[2], column), load(before[3], column)
        out4, out5 = load(before[4], column), load(before[5], column)
        move0 = move1 = move2 = move3 = move4 = move5 = splat(0)
        for i in range(len(sources)):
            cell, source = first_cell + i * TILE, listed(inputs, sources, i)
            old, new = load(row_at(scratch.inputs, i), column), load(source, column)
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
            store(source, column, new)
        add_to(tile[0], column, move0)
        add_to(tile[1], column, move1)
        add_to(tile[2], column, move2)
        add_to(tile[3], column, move3)
        add_to(tile[4], column, move4)
        add_to(tile[5], column, move5)
