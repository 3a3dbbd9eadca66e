"""CBOW (Mikolov et al. 2013): the mean of the context's input vectors predicts the centre word.

Each of the C context words takes the whole gradient of the hidden vector, not its exact share of
1 / C. That is what word2vec and gensim do, and what the usual learning rate of 0.05 assumes.
"""

import numpy as np

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import LANES, fma, load, load_splat, splat, store, store_sums, total
from wordknit.kernels.tables import Table, add_to, prefetch_row, zero_table
from wordknit.words.data.windows import Bags, Windows, WordIds
from wordknit.words.kernels import tiles
from wordknit.words.kernels.tiles import TILE, TileRows
from wordknit.words.kernels.types import BinaryTargets, Rates, Weights


def sources_and_targets(windows: Windows) -> tuple[Bags, Bags]:
    """Return the words that make each hidden vector, and the words that it predicts."""
    return windows.contexts, windows.centre_bags()


def binary_logistic_steps(
    weights: Weights, windows: Windows, targets: BinaryTargets, rates: Rates
) -> tuple[float, int]:
    """Take an SGD step for each window. Return the summed loss and the words predicted."""
    hidden, error = zero_table(2, weights.dim)
    [steps] = zero_table(1, targets.longest + TILE + LANES)  # vector stores run past the end
    return _train(weights, windows, targets, rates, hidden, error, steps), len(windows.centres)


@kernel
def _train(
    weights: Weights,
    windows: Windows,
    targets: BinaryTargets,
    rates: Rates,
    hidden: Table,
    error: Table,
    steps: Table,
) -> float:
    inputs, outputs, dim = weights
    contexts, offsets = windows.contexts
    count, stride, loss = len(windows.centres), inputs.shape[1], 0.0
    for i in range(count):
        prefetch_row(inputs, windows.centres[min(i + 7, count - 1)])
        sources = contexts[offsets[i] : offsets[i + 1]]
        first, stop = tiles.span_of(targets, i)
        rate = splat(rates.first + (rates.last - rates.first) * i / count)
        _average(weights, sources, hidden, tiles.next_rows(targets, i, 0, stride))
        for at in range(first, stop, TILE):
            _score(weights, hidden, tiles.rows_of(targets, at, stop, stride), steps, at - first)
        losses = splat(0)
        for at in range(first, stop, LANES):
            label = tiles.load_labels(targets, at, stop)
            losses = tiles.score_to_step(steps, at - first, label, rate, losses)
        store(steps, stop - first, splat(0))
        loss += total(losses)
        for column in range(0, dim, LANES):
            store(error, column, splat(0))
        for at in range(first, stop, TILE):
            _add_error(weights, tiles.rows_of(targets, at, stop, stride), steps, at - first, error)
        for at in range(first, stop):
            row, step = targets.rows[np.uint64(at)] * stride, load_splat(steps, at - first)
            for column in range(0, dim, LANES):
                moved = fma(step, load(hidden, column), load(outputs, row + column))
                store(outputs, row + column, moved)
        for word in sources:
            for column in range(0, dim, LANES):
                add_to(inputs, word * stride + column, load(error, column))
    return loss


@inlined
def _average(weights: Weights, sources: WordIds, hidden: Table, upcoming: TileRows) -> None:
    stride, share = weights.inputs.shape[1], splat(1 / len(sources))
    for column in range(0, weights.dim, LANES):
        tiles.prefetch_column(weights.outputs, upcoming, column)
        summed = splat(0)
        for word in sources:
            summed = summed + load(weights.inputs, word * stride + column)
        store(hidden, column, summed * share)


@inlined
def _score(weights: Weights, hidden: Table, rows: TileRows, scores: Table, cell: int) -> None:
    outputs = weights.outputs
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = splat(0)
    for column in range(0, weights.dim, LANES):
        h = load(hidden, column)
        sum0 = fma(h, load(outputs, rows[0] + column), sum0)
        sum1 = fma(h, load(outputs, rows[1] + column), sum1)
        sum2 = fma(h, load(outputs, rows[2] + column), sum2)
        sum3 = fma(h, load(outputs, rows[3] + column), sum3)
        sum4 = fma(h, load(outputs, rows[4] + column), sum4)
        sum5 = fma(h, load(outputs, rows[5] + column), sum5)
    store_sums(scores, cell, (sum0, sum1, sum2, sum3, sum4, sum5))


@inlined
def _add_error(weights: Weights, rows: TileRows, steps: Table, cell: int, error: Table) -> None:
    outputs = weights.outputs
    step0, step1 = load_splat(steps, cell), load_splat(steps, cell + 1)
    step2, step3 = load_splat(steps, cell + 2), load_splat(steps, cell + 3)
    step4, step5 = load_splat(steps, cell + 4), load_splat(steps, cell + 5)
    for column in range(0, weights.dim, LANES):
        summed = fma(step0, load(outputs, rows[0] + column), load(error, column))
        summed = fma(step1, load(outputs, rows[1] + column), summed)
        summed = fma(step2, load(outputs, rows[2] + column), summed)
        summed = fma(step3, load(outputs, rows[3] + column), summed)
        summed = fma(step4, load(outputs, rows[4] + column), summed)
        store(error, column, fma(step5, load(outputs, rows[5] + column), summed))
