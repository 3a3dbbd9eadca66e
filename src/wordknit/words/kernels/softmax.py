"""The exact full softmax, for a batch of hidden vectors H at a time.

    U = V' Hᵀ        EI = C · softmax(U) − targets        EH = EIᵀ V'        V' ← V' − η EI H

In Rong's notation (2014), EI and EH are the gradients of the scores and of H, for C targets. U has
a column for each hidden vector, so the softmax runs down the columns with one in each lane.
"""

import math
from typing import NamedTuple

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.logistic import exp
from wordknit.kernels.matmul import TILE_ROWS, Shape, multiply, multiply_transposed
from wordknit.kernels.rows import item
from wordknit.kernels.simd import LANES, fma, load, select_less, splat, store
from wordknit.kernels.tables import Table, zero_table
from wordknit.words.data.windows import Bags
from wordknit.words.kernels.subwords import Composition, compose, settle
from wordknit.words.kernels.types import Rates, Weights

_BLOCK = 8 * TILE_ROWS  # words whose rows stay in a near cache for two products
# A word this far behind the likeliest counts for nothing. The floor keeps slow subnormals out.
_LOWEST_EXPONENT = -40.0


class _Scratch(NamedTuple):
    hidden: Table  # a row for each example
    columns: Table  # a column for each example: its hidden vector, and later its error
    scores: Table  # a row for each word, a column for each example
    peaks: Table  # the highest score of each example
    sums: Table  # of exp(score - peak)


def softmax_steps(
    weights: Weights,
    sources: Bags,
    targets: Bags,
    rates: Rates,
    batch: int,
    subwords: Composition | None = None,
) -> float:
    """Have the mean of each bag of sources predict its targets, and return the summed loss.

    A step follows the gradient of a batch's summed loss. Every source takes its bag's whole error.
    """
    assert len(weights.outputs) >= len(weights.inputs) + TILE_ROWS, "products need rows of zeros"
    scratch = _Scratch(
        zero_table(batch, weights.dim),
        zero_table(weights.dim + TILE_ROWS, batch),
        zero_table(len(weights.inputs) + TILE_ROWS, batch),
        *zero_table(2, batch),
    )
    return _train(weights, sources, targets, rates, scratch, subwords)


@kernel
def _train(
    weights: Weights,
    sources: Bags,
    targets: Bags,
    rates: Rates,
    scratch: _Scratch,
    subwords: Composition | None,
) -> float:
    inputs, outputs, dim = weights
    hidden, columns, scores, _, sums = scratch
    words, examples, loss = len(inputs), len(sources.offsets) - 1, 0.0
    for first in range(0, examples, len(hidden)):
        size = min(len(hidden), examples - first)
        rate = rates.first + (rates.last - rates.first) * first / examples
        span = item(sources.offsets, first), item(sources.offsets, first + size)
        if subwords is not None:
            compose(subwords, sources.words, *span)
        _average(weights, sources, first, size, scratch)
        _score(weights, size, scratch)
        for i in range(size):
            predicted = targets.words[targets.offsets[first + i] : targets.offsets[first + i + 1]]
            for target in predicted:
                loss -= scores[target, i]
        _exponentiate(words, size, scratch)
        for i in range(size):
            predicted = targets.words[targets.offsets[first + i] : targets.offsets[first + i + 1]]
            loss += len(predicted) * (scratch.peaks[i] + math.log(sums[i]))
            # That leaves EI times sum / C in the column. H and EH undo the factor more cheaply.
            for target in predicted:
                scores[target, i] -= sums[i] / len(predicted)
            sums[i] = -rate * len(predicted) / sums[i]
            for column in range(dim):
                hidden[i, column] *= sums[i]
        for start in range(0, words, _BLOCK):
            block, errors, rows = outputs[start:], scores[start:], min(_BLOCK, words - start)
            multiply_transposed(columns, block, errors, Shape(dim, rows, size), start > 0)
            multiply(block, errors, hidden, Shape(rows, size, dim), True)
        for i in range(size):
            for word in sources.words[sources.offsets[first + i] : sources.offsets[first + i + 1]]:
                for column in range(dim):
                    inputs[word, column] += sums[i] * columns[column, i]
        if subwords is not None:
            settle(subwords, sources.words, *span)
    return loss


@inlined
def _average(weights: Weights, sources: Bags, first: int, size: int, scratch: _Scratch) -> None:
    inputs, _, dim = weights
    stride = inputs.shape[1]
    for i in range(size):
        words = sources.words[sources.offsets[first + i] : sources.offsets[first + i + 1]]
        for column in range(0, dim, LANES):
            mean = splat(0)
            for word in words:
                mean = fma(splat(1 / len(words)), load(inputs, word * stride + column), mean)
            store(scratch.hidden, i * stride + column, mean)
        for column in range(dim):
            scratch.columns[column, i] = scratch.hidden[i, column]


@inlined
def _score(weights: Weights, size: int, scratch: _Scratch) -> None:
    """Fill in the scores, and find their peaks while each block is still near."""
    _, columns, scores, peaks, _ = scratch
    words, stride = len(weights.inputs), scores.shape[1]
    for start in range(0, words, _BLOCK):
        shape = Shape(min(_BLOCK, words - start), weights.dim, size)
        multiply(scores[start:], weights.outputs[start:], columns, shape, False)
        for lane in range(0, size, LANES):
            peak = load(peaks, lane) if start else load(scores, lane)
            for word in range(start, start + shape.rows):
                score = load(scores, word * stride + lane)
                peak = select_less(peak, score, score, peak)
            store(peaks, lane, peak)


@inlined
def _exponentiate(words: int, size: int, scratch: _Scratch) -> None:
    """Replace each score by exp(score - peak), and fill in the sums."""
    _, _, scores, peaks, sums = scratch
    stride, floor = scores.shape[1], splat(_LOWEST_EXPONENT)
    for lane in range(0, size, LANES):
        store(sums, lane, splat(0))
    for start in range(0, words, _BLOCK):
        for lane in range(0, size, LANES):
            # Summed by blocks, or rare words would add nothing to a large float32 total.
            peak, block_sum = load(peaks, lane), splat(0)
            for word in range(start, min(start + _BLOCK, words)):
                exponent = load(scores, word * stride + lane) - peak
                share = exp(select_less(exponent, floor, floor, exponent))
                store(scores, word * stride + lane, share)
                block_sum = block_sum + share
            store(sums, lane, load(sums, lane) + block_sum)
