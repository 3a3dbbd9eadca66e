"""Cutting a run into chunks, each with its learning rate, and telling how far it has come."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np


class Chunk(NamedTuple):
    """A few milliseconds of work: the items from `start` up to `stop`."""

    start: int
    stop: int
    key: np.uint64  # for random draws; the same throughout an epoch
    first_rate: float
    last_rate: float

    def seed(self) -> np.uint64:
        """Return a key that is this chunk's alone."""
        sequence = np.random.SeedSequence([int(self.key), self.start])
        return np.uint64(sequence.generate_state(1, np.uint64)[0])


@dataclass(frozen=True)
class Position:
    """How far a run has come. With its tables and its seed, that is all it needs to go on."""

    chunk_size: int  # 0 if several processes took it, each with chunks of its own
    losses: Sequence[float] = ()  # of the finished epochs
    chunks: int = 0  # this and the rest are of the epoch under way
    items: int = 0
    loss: float = 0.0
    terms: int = 0

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.terms, 1)

    def after(self, chunk: Chunk, loss: float, terms: int) -> Self:
        return replace(
            self,
            chunks=self.chunks + 1,
            items=self.items + chunk.stop - chunk.start,
            loss=self.loss + loss,
            terms=self.terms + terms,
        )


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Every item in each epoch, in shuffled chunks, with linear learning-rate decay to zero."""

    items: int
    chunk_size: int
    epochs: int
    learning_rate: float
    generator: np.random.Generator
    #: Several processes may take chunks as small as this, to merge often even on little data.
    least_chunk_size: int = 1
    is_shard: bool = False  # whether each process has items of its own, or all have the same

    def even_size(self, items: int, threads: int, rounds: int = 1) -> int:
        """Return a chunk size with which the threads end an epoch together."""
        fewest, most = (
            math.ceil(items / (size * threads)) for size in (self.chunk_size, self.least_chunk_size)
        )
        turns = max(fewest, min(rounds, most), 1)
        return max(math.ceil(items / (turns * threads)), 1)

    def chunks(
        self, epoch: int, grid: range, key: np.uint64, generator: np.random.Generator
    ) -> Iterator[Chunk]:
        """Return an epoch's chunks, which start at the numbers of `grid`."""
        starts = generator.permutation(np.arange(grid.start, grid.stop, grid.step))
        stops, items = np.minimum(starts + grid.step, grid.stop), max(grid.stop - grid.start, 1)
        done = epoch * items + np.append(0, np.cumsum(stops - starts))
        rates = self.learning_rate * (1 - done / (items * self.epochs))
        return (
            Chunk(int(start), int(stop), key, float(first), float(last))
            for start, stop, first, last in zip(starts, stops, rates, rates[1:], strict=False)
        )
