"""The training loop that the CPU kernels share: chunks, threads, a falling rate, a loss history."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wordknit.compute.random import new_key
from wordknit.compute.tables import Table, is_finite
from wordknit.compute.threads import map_in_threads
from wordknit.errors import check_converged
from wordknit.progress import Bar


class Chunk(NamedTuple):
    """A few milliseconds of work: the items from `start` up to `stop`."""

    start: int
    stop: int
    key: np.uint64  # for random draws; the same throughout an epoch
    first_rate: float
    last_rate: float


def run_epochs(
    train_chunk: Callable[[Chunk], tuple[float, int]],
    tables: Sequence[Table],
    *,
    section: str,
    unit: str,
    items: int,
    chunk_size: int,
    epochs: int,
    learning_rate: float,
    threads: int,
    generator: np.random.Generator,
) -> list[float]:
    """Train on every chunk in each epoch, in a new order, and return each epoch's mean loss.

    `train_chunk` returns its summed loss and the number of terms in that sum. Threads update
    `tables` without locks. The rate falls linearly to zero over the whole run.
    """

    def rate(done: int) -> float:
        return learning_rate * (1 - done / (items * epochs))

    rounds = math.ceil(items / (chunk_size * threads))
    chunk_size = math.ceil(items / (rounds * threads))  # so that the threads end an epoch together
    history = []
    with Bar(section, unit, total=items * epochs) as bar:
        for epoch in range(epochs):
            key, done, chunks = new_key(generator), epoch * items, []
            for start in generator.permutation(np.arange(0, items, chunk_size)).tolist():
                size = min(chunk_size, items - start)
                chunks.append(Chunk(start, start + size, key, rate(done), rate(done + size)))
                done += size
            loss, terms = 0.0, 0
            results = map_in_threads(train_chunk, chunks, threads)
            for chunk, (chunk_loss, chunk_terms) in zip(chunks, results, strict=True):
                loss, terms = loss + chunk_loss, terms + chunk_terms
                bar.advance(chunk.stop - chunk.start, f"loss {loss / max(terms, 1):.3f}")
            finite = math.isfinite(loss) and all(map(is_finite, tables))
            check_converged(finite, section, f"epoch {epoch + 1}", learning_rate)
            history.append(loss / max(terms, 1))
    return history
