"""One process, whose threads update shared tables without locks: Hogwild (Niu et al. 2011)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from wordknit.kernels.random import new_key
from wordknit.sgd.schedule import Chunk, Position, Schedule

_SMALLEST_USABLE_SHARE = 1 / 8  # of the chunk size that is wanted


class Hogwild:
    """A round is the rest of the epoch, and may be cut short after any chunk."""

    can_pause = True

    def __init__(self, schedule: Schedule, threads: int) -> None:
        self._schedule, self._threads, self.items = schedule, threads, schedule.items

    def start(self, saved: Position | None) -> Position:
        """A run from another device, or from several processes, goes on at the same share."""
        size = self._schedule.even_size(self.items, self._threads)
        if saved is None:
            return Position(size)
        if _SMALLEST_USABLE_SHARE * size <= saved.chunk_size <= self._schedule.chunk_size:
            return saved
        return replace(saved, chunk_size=size, chunks=saved.items // size)

    def shuffle(self, epoch: int, position: Position) -> Iterator[Chunk]:
        grid, generator = range(0, self.items, position.chunk_size), self._schedule.generator
        return self._schedule.chunks(epoch, grid, new_key(generator), generator)

    def skip(self, chunks: Iterator[Chunk], position: Position) -> Position:
        finished = islice(chunks, position.chunks)
        return replace(position, items=sum(chunk.stop - chunk.start for chunk in finished))

    def next_round(self, chunks: Iterator[Chunk], position: Position) -> Iterator[Chunk]:
        return chunks

    def end_round(self, before: Position, after: Position, is_cut_off: bool) -> Position:
        return after
