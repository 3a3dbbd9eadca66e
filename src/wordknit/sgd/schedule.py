"""What a run over chunks of work consists of, whether one process takes it or several."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from wordknit.errors import check_converged
from wordknit.kernels.tables import Table, is_bounded
from wordknit.runtime.budget import Allowance

if TYPE_CHECKING:
    from wordknit.sgd.gpu import Mirror

BUDGET_SHARE = 0.75  # of what is left; the rest is for the steps that follow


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


class Checkpoints(Protocol):
    def restore(self, tables: Sequence[Table]) -> Position | None: ...

    def is_due(self) -> bool: ...

    def save(self, tables: Sequence[Table], position: Position) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Course:
    """Every chunk in each epoch, in a new order, at a rate that falls linearly to zero."""

    #: Returns the summed loss and the number of terms in that sum. Threads call it without locks.
    train_chunk: Callable[[Chunk], tuple[float, int]]
    tables: Sequence[Table]
    section: str
    unit: str
    items: int
    chunk_size: int
    epochs: int
    learning_rate: float
    threads: int
    generator: np.random.Generator
    checkpoints: Checkpoints | None = None
    highest_loss: float = math.inf  # an epoch whose mean loss passes it has diverged
    stops_after: Callable[[int], bool] | None = None  # is told how many epochs are done
    also_saved: Sequence[Table] = ()
    mirror: "Mirror | None" = None  # of `tables`, if `train_chunk` works on a device
    tallies: Sequence[int] = ()  # the places among `tables` of those that hold sums, not vectors
    #: Several processes may take chunks as small as this, to merge often even on little data.
    least_chunk_size: int = 1
    is_shard: bool = False  # whether each process has items of its own, or all have the same

    def restored(self) -> Position | None:
        if not self.checkpoints:
            return None
        position = self.checkpoints.restore([*self.tables, *self.also_saved])
        if position and self.mirror:
            self.mirror.upload()
        return position

    def is_due(self) -> bool:
        return bool(self.checkpoints and self.checkpoints.is_due())

    def save(self, position: Position) -> None:
        if self.checkpoints:
            self.checkpoints.save([*self.tables, *self.also_saved], position)

    def collect(self, position: Position, is_epoch_done: bool) -> None:
        """Bring `tables` up to date, and stop a run that has blown up."""
        if self.mirror:
            self.mirror.download()
        is_low = not is_epoch_done or position.mean_loss <= self.highest_loss
        is_sound = is_low and math.isfinite(position.loss) and all(map(is_bounded, self.tables))
        when = f"epoch {len(position.losses) + 1}"
        check_converged(is_sound, self.section, when, self.learning_rate)

    def train(self, chunk: Chunk, allowed: Allowance) -> tuple[float, int]:
        """Under a budget that is too short, the rate falls with the time left."""
        if (highest := self.learning_rate * allowed.share_left()) < chunk.last_rate:
            chunk = chunk._replace(first_rate=highest, last_rate=highest)
        return self.train_chunk(chunk)

    def even_size(self, items: int, rounds: int = 1) -> int:
        """Return a chunk size with which the threads end an epoch together."""
        fewest, most = (
            math.ceil(items / (size * self.threads))
            for size in (self.chunk_size, self.least_chunk_size)
        )
        turns = max(fewest, min(rounds, most), 1)
        return max(math.ceil(items / (turns * self.threads)), 1)

    def plan(
        self, epoch: int, own: range, key: np.uint64, generator: np.random.Generator
    ) -> Iterator[Chunk]:
        """Return an epoch's chunks, which start at the numbers of `own`."""
        starts = generator.permutation(np.arange(own.start, own.stop, own.step))
        stops, items = np.minimum(starts + own.step, own.stop), max(own.stop - own.start, 1)
        done = epoch * items + np.append(0, np.cumsum(stops - starts))
        rates = self.learning_rate * (1 - done / (items * self.epochs))
        return (
            Chunk(int(start), int(stop), key, float(first), float(last))
            for start, stop, first, last in zip(starts, stops, rates, rates[1:], strict=False)
        )
