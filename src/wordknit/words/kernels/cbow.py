"""CBOW (Mikolov et al. 2013): the mean of the context's input vectors predicts the centre word.

Each of the C context words takes the whole gradient of the hidden vector, not its exact share of
1 / C. That is what word2vec and gensim do, and what the usual learning rate of 0.05 assumes.

A step takes several windows that share their negatives. Those rows are then fetched and written
once for all of them, and no window waits for the sigmoid of the one before. The windows come from
stretches of text far apart: neighbours have nearly the same hidden vector, and sharing among them
cost a quarter of the analogies.
"""

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.rows import (
    Row,
    Rows,
    add,
    add_scaled,
    average,
    copy,
    fetch_listed,
    item,
    listed,
    products,
    row_at,
    rows_of,
    zero_row,
)
from wordknit.kernels.simd import LANES, Vector, load_splat, splat, store_sums, total
from wordknit.kernels.tables import Table, zero_table
from wordknit.words.data.windows import Bags, Windows, WordIds, interleaved
from wordknit.words.kernels.subwords import Composition, edges_composed, enter, leave
from wordknit.words.kernels.tiles import TILE, Tile, load_labels, score_to_step, tile_of
from wordknit.words.kernels.types import BinaryTargets, Rates, Weights

SHARING_WINDOWS = 8
_AHEAD = 6  # windows, after which a centre word is needed as a context


def sources_and_targets(windows: Windows) -> tuple[Bags, Bags]:
    """Return the words that make each hidden vector, and the words that it predicts."""
    return windows.contexts, windows.centre_bags()


def binary_logistic_steps(
    weights: Weights,
    windows: Windows,
    targets: BinaryTargets,
    rates: Rates,
    subwords: Composition | None = None,
) -> tuple[float, int]:
    """Take SGD steps on the windows. Return the summed loss and the number of words predicted."""
    tables = weights.inputs, weights.outputs, zero_table(targets.shared_by, weights.dim)
    inputs, outputs, hidden = (rows_of(table, weights.dim) for table in tables)
    # A cell for each target of a step: its score, and then its step. Vector stores run past them.
    steps = zero_table(1, targets.shared_by * targets.longest + TILE + LANES)
    order = interleaved(len(windows.centres), targets.shared_by)
    with edges_composed(subwords, windows):
        loss = _train(inputs, outputs, hidden, steps, windows, order, targets, rates, subwords)
    return loss, len(windows.centres)


@kernel
def _train(
    inputs: Rows,
    outputs: Rows,
    hidden: Rows,
    steps: Table,
    windows: Windows,
    order: WordIds,
    targets: BinaryTargets,
    rates: Rates,
    subwords: Composition | None,
) -> float:
    centres, (contexts, offsets) = windows
    loss, decay = 0.0, (rates.last - rates.first) / len(centres)
    coming = contexts if len(contexts) == len(centres) else centres  # loose pairs, or running text
    for start in range(0, len(centres), len(hidden)):
        size = min(len(hidden), len(centres) - start)
        first, stop = item(targets.offsets, start), item(targets.offsets, start + size)
        each = item(targets.offsets, start + 1) - first
        for i in range(size):
            window, own, mean = item(order, start + i), first + i * each, zero_row(inputs)
            enter(subwords, centres, window)
            fetch_listed(inputs, coming, window + _AHEAD)
            average(mean, inputs, contexts, item(offsets, window), item(offsets, window + 1))
            copy(row_at(hidden, i), mean)
            for at in range(own, own + each, TILE):
                tile = tile_of(outputs, targets.rows, at, own + each)
                store_sums(steps, at - first, _products(mean, tile))
        rate, losses = splat(rates.first + decay * start), splat(0)
        for at in range(first, stop, LANES):
            labels = load_labels(targets.labels, at, stop)
            losses = score_to_step(steps, at - first, labels, rate, losses)
        loss += total(losses)
        for i in range(size):
            fetch_listed(outputs, targets.rows, stop + i * each)
            window, error = item(order, start + i), zero_row(inputs)
            for cell in range(i * each, (i + 1) * each):
                output = listed(outputs, targets.rows, first + cell)
                add_scaled(error, load_splat(steps, cell), output)
            for at in range(item(offsets, window), item(offsets, window + 1)):
                add(listed(inputs, contexts, at), error)
            leave(subwords, centres, window)
        _move_outputs(outputs, hidden, steps, targets, first, size, each)
    return loss


@inlined
def _products(hidden: Row, tile: Tile) -> tuple[Vector, ...]:
    return (
        products(hidden, tile[0]),
        products(hidden, tile[1]),
        products(hidden, tile[2]),
        products(hidden, tile[3]),
        products(hidden, tile[4]),
        products(hidden, tile[5]),
    )


@inlined
def _move_outputs(
    outputs: Rows,
    hidden: Rows,
    steps: Table,
    targets: BinaryTargets,
    first: int,
    size: int,
    each: int,
) -> None:
    """Add stepsᵀ · hidden to the outputs of `size` windows, which share all but their first."""
    for i in range(size):
        centre = listed(outputs, targets.rows, first + i * each)
        add_scaled(centre, load_splat(steps, i * each), row_at(hidden, i))
    for slot in range(1, each):
        fetch_listed(outputs, targets.rows, first + size * each + slot)
        move = zero_row(outputs)
        for i in range(size):
            add_scaled(move, load_splat(steps, i * each + slot), row_at(hidden, i))
        add(listed(outputs, targets.rows, first + slot), move)
