"""The training loop that words, entities and the linker share, on any device and cluster."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from wordknit.checkpoint import Checkpoint
from wordknit.errors import check_converged
from wordknit.kernels.random import new_key
from wordknit.kernels.tables import Table, is_bounded
from wordknit.progress import Bar, note
from wordknit.runtime.budget import Allowance, share_of_the_rest
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import torch_run
from wordknit.runtime.memory import check_memory
from wordknit.runtime.threads import deferred_interrupt, work_in_threads
from wordknit.sgd.schedule import Chunk, Position, Schedule

if TYPE_CHECKING:
    from wordknit.sgd.gpu import DeviceTables

_SMALLEST_USABLE_SHARE = 1 / 8  # of the chunk size that is wanted
_BUDGET_SHARE = 0.75  # of what is left; the rest is for the steps that follow


class Strategy(Protocol):
    """How an epoch falls into rounds. Between two of them the tables can be checked and saved."""

    items: int  # of an epoch, in all processes
    can_pause: bool  # whether a round may end early for a checkpoint
    boost: float  # a factor on the learning rate

    def start(self, saved: Position | None) -> Position: ...

    def shuffle(self, epoch: int, position: Position) -> Iterator[Chunk]:
        """Return this process's chunks of the epoch."""

    def skip(self, chunks: Iterator[Chunk], position: Position) -> Position:
        """Pass over the chunks that a resumed run has finished."""

    def next_round(self, chunks: Iterator[Chunk], position: Position) -> Iterator[Chunk]: ...

    def end_round(self, before: Position, after: Position, is_cut_off: bool) -> Position:
        """Return where the whole job stands, now that this process has come to `after`."""

    def exchange(self, is_whole: bool) -> None:
        """Pass changes between the processes. With `is_whole`, all then have the same tables."""


class Hogwild:
    """A round is the rest of the epoch, and may be cut short after any chunk."""

    can_pause, boost = True, 1.0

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

    def exchange(self, is_whole: bool) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class TrainingLoop:
    """Hogwild SGD over embedding tables: shuffled chunks, with linear learning-rate decay."""

    #: Returns the summed loss and the number of terms in that sum. Threads call it without locks.
    train_chunk: Callable[[Chunk], tuple[float, int]]
    tables: Sequence[Table]
    schedule: Schedule
    runtime: Runtime
    section: str  # of the settings
    unit: str  # what the progress bar calls the items
    checkpoint: Checkpoint | None = None
    also_saved: Sequence[Table] = ()
    highest_loss: float = math.inf  # an epoch whose mean loss passes it has diverged
    stops_after: Callable[[int], bool] | None = None  # is told how many epochs are done
    on_device: "DeviceTables | None" = None  # copies of `tables`, if `train_chunk` works on those
    accumulators: Sequence[int] = ()  # the places among `tables` of those that hold sums

    def run(self) -> list[float]:
        """Train the tables in place, and return each epoch's mean loss."""
        saved, epochs = self._restore(), self.schedule.epochs
        with self._strategy() as strategy:
            position, allowed = strategy.start(saved), share_of_the_rest(_BUDGET_SHARE)
            total = strategy.items * epochs
            if done := len(position.losses) * strategy.items + position.items:
                note(f"{self.section}: resuming a cut-off run at {done / total:.0%}")
            with Bar(self.section, self.unit, total, done) as bar, deferred_interrupt() as pressed:
                for epoch in range(epochs):
                    # Finished epochs are shuffled too, which brings the generator to where it was.
                    chunks = strategy.shuffle(epoch, position)
                    if epoch < len(position.losses):
                        continue
                    position = strategy.skip(chunks, position)
                    while position.items < strategy.items:
                        position = self._round(strategy, chunks, position, allowed, bar, pressed)
                        if allowed.was_short:
                            break
                    position = Position(position.chunk_size, [*position.losses, position.mean_loss])
                    if self._is_stopped(epoch + 1) or allowed.was_short:
                        break
        self._download()
        return list(position.losses)

    def _round(
        self,
        strategy: Strategy,
        chunks: Iterator[Chunk],
        before: Position,
        allowed: Allowance,
        bar: Bar,
        was_interrupted: Callable[[], bool],
    ) -> Position:
        position, counting, cluster = before, threading.Lock(), self.runtime.cluster

        def train(chunk: Chunk) -> None:
            nonlocal position
            # Under a budget that is too short, the rate falls with the time left.
            if (highest := self.schedule.learning_rate * allowed.share_left()) < chunk.last_rate:
                chunk = chunk._replace(first_rate=highest, last_rate=highest)
            first, last = (strategy.boost * rate for rate in (chunk.first_rate, chunk.last_rate))
            loss, terms = self.train_chunk(chunk._replace(first_rate=first, last_rate=last))
            with counting:
                position = position.after(chunk, loss, terms)

        def show_progress() -> None:
            done = len(position.losses) * strategy.items + position.items
            bar.reach(done, f"loss {position.mean_loss:.3f}")

        def signals() -> list[bool]:
            is_due = bool(self.checkpoint and cluster.is_leader and self.checkpoint.is_due())
            return [was_interrupted(), is_due, allowed.seconds_left() <= 0]

        def go_on() -> bool:
            show_progress()
            is_stopping, is_due, is_late = signals()
            must_pause = is_stopping or is_late or (is_due and strategy.can_pause)
            return math.isfinite(position.loss) and not must_pause

        work_in_threads(train, strategy.next_round(chunks, before), self._threads, go_on)
        is_stopping, is_due, is_late = map(bool, cluster.all_reduce(signals()))
        position = strategy.end_round(before, position, is_stopping)
        show_progress()
        is_epoch_done = position.items == strategy.items
        is_pause = any(
            (is_epoch_done, is_stopping, is_due, is_late, not math.isfinite(position.loss))
        )
        strategy.exchange(is_whole=is_pause)
        if is_pause:
            self._check(position, is_epoch_done)
        if (is_stopping or is_due) and self.checkpoint and cluster.is_leader:
            self._download()
            self.checkpoint.save(asdict(position), self._state())
        if is_stopping:
            cluster.barrier()  # for the leader's checkpoint
            raise KeyboardInterrupt
        if is_late and not (is_epoch_done and len(position.losses) + 1 == self.schedule.epochs):
            allowed.mark_short()
        return position

    @property
    def _threads(self) -> int:
        return 1 if self.on_device else self.runtime.threads

    @property
    def _trained_tables(self) -> Sequence[Any]:
        return self.on_device.tensors if self.on_device else self.tables

    @contextmanager
    def _strategy(self) -> Iterator[Strategy]:
        cluster = self.runtime.cluster
        if cluster.size == 1:
            yield Hogwild(self.schedule, self._threads)
            return
        from wordknit.sgd.local_sgd import LocalSGD

        if not self.on_device:
            check_memory(
                cluster.on_this_machine * sum(table.nbytes for table in self.tables),
                "A second copy of the tables, to find their changes by,",
                f"Start fewer processes on each machine, or lower {self.section}.dim.",
            )
        with torch_run("cpu", self._threads, 0):
            tables = self._trained_tables
            strategy = LocalSGD(self.schedule, self._threads, cluster, tables, self.accumulators)
            yield strategy
        megabytes = sum(replica.bytes_merged for replica in strategy.replicas) / 1e6
        note(f"{self.section}: {cluster.size} processes merged {megabytes:,.0f} MB of changed rows")

    def _is_stopped(self, epochs: int) -> bool:
        if self.stops_after is None:
            return False
        self._download()
        return self.stops_after(epochs)

    def _download(self) -> None:
        """Bring `tables` up to date. On a GPU, that can take as long as an epoch."""
        if self.on_device:
            self.on_device.download()

    def _check(self, position: Position, is_epoch_done: bool) -> None:
        """Stop a run that has blown up."""
        is_low = not is_epoch_done or position.mean_loss <= self.highest_loss
        are_bounded = all(map(is_bounded, self._trained_tables))
        is_sound = is_low and math.isfinite(position.loss) and are_bounded
        when = f"epoch {len(position.losses) + 1}"
        check_converged(is_sound, self.section, when, self.schedule.learning_rate)

    def _state(self) -> dict[str, Table]:
        return {str(at): table for at, table in enumerate([*self.tables, *self.also_saved])}

    def _restore(self) -> Position | None:
        if not (self.checkpoint and (position := self.checkpoint.position())):
            return None
        with self.checkpoint.arrays() as saved:
            for name, table in self._state().items():
                np.copyto(table, saved.get_tensor(name))
            if self.on_device:
                self.on_device.upload()
            return Position(**position)
