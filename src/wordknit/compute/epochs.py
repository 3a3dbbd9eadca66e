"""The training loop that the CPU kernels share: chunks, threads, a falling rate, a loss history."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from wordknit.compute.budget import share_of_the_rest
from wordknit.compute.random import new_key
from wordknit.compute.tables import Table, is_bounded
from wordknit.compute.threads import deferred_interrupt, work_in_threads
from wordknit.errors import check_converged
from wordknit.progress import Bar, note

_BUDGET_SHARE = 0.75  # of what is left; the rest is for the steps that follow


class Chunk(NamedTuple):
    """A few milliseconds of work: the items from `start` up to `stop`."""

    start: int
    stop: int
    key: np.uint64  # for random draws; the same throughout an epoch
    first_rate: float
    last_rate: float


@dataclass(frozen=True)
class Position:
    """How far a run has come. With its tables and its seed, that is all it needs to go on."""

    chunk_size: int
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
    checkpoints: Checkpoints | None = None,
    highest_loss: float = math.inf,
    stops_after: Callable[[int], bool] | None = None,
) -> list[float]:
    """Train on every chunk in each epoch, in a new order, and return each epoch's mean loss.

    `train_chunk` returns its summed loss and the number of terms in that sum. Threads update
    `tables` without locks. The rate falls linearly to zero over the whole run. An epoch whose
    mean loss passes `highest_loss` has diverged. `stops_after` is told how many epochs are done.
    Under a budget that is too short, the rate falls with the time left, and the run ends with it.
    """
    rounds = math.ceil(items / (chunk_size * threads))
    chunk_size = math.ceil(items / (rounds * threads))  # so that the threads end an epoch together
    position = (checkpoints and checkpoints.restore(tables)) or Position(chunk_size)
    counting, allowed = threading.Lock(), share_of_the_rest(_BUDGET_SHARE)

    def done() -> int:
        now = position
        return len(now.losses) * items + now.items

    def train(chunk: Chunk) -> None:
        nonlocal position
        if (highest := learning_rate * allowed.share_left()) < chunk.last_rate:
            chunk = chunk._replace(first_rate=highest, last_rate=highest)
        loss, terms = train_chunk(chunk)
        with counting:
            position = replace(
                position,
                chunks=position.chunks + 1,
                items=position.items + chunk.stop - chunk.start,
                loss=position.loss + loss,
                terms=position.terms + terms,
            )

    def is_due() -> bool:
        return was_interrupted() or bool(checkpoints and checkpoints.is_due())

    def show_progress() -> None:
        bar.reach(done(), f"loss {position.mean_loss:.3f}")

    def go_on() -> bool:
        show_progress()
        return math.isfinite(position.loss) and not is_due() and allowed.seconds_left() > 0

    def is_sound() -> bool:
        is_low = position.items < items or position.mean_loss <= highest_loss
        return is_low and math.isfinite(position.loss) and all(map(is_bounded, tables))

    if done():
        note(f"{section}: resuming a cut-off run at {done() / (items * epochs):.0%}")
    with Bar(section, unit, items * epochs, done()) as bar, deferred_interrupt() as was_interrupted:
        for epoch in range(epochs):
            # Drawn for finished epochs too, which brings the generator to where it was.
            planned = _plan(epoch, epochs, items, position.chunk_size, learning_rate, generator)
            if epoch < len(position.losses):
                continue
            chunks = islice(planned, position.chunks, None)
            while position.items < items:
                work_in_threads(train, chunks, threads, go_on)
                check_converged(is_sound(), section, f"epoch {epoch + 1}", learning_rate)
                show_progress()
                is_stopping = was_interrupted()  # read first, so that no stop goes without a save
                if checkpoints and is_due():
                    checkpoints.save(tables, position)
                if is_stopping:
                    raise KeyboardInterrupt
                if done() < items * epochs and allowed.has_run_out():
                    break
            position = Position(position.chunk_size, [*position.losses, position.mean_loss])
            if (stops_after and stops_after(epoch + 1)) or allowed.was_short:
                break
    return list(position.losses)


def _plan(
    epoch: int, epochs: int, items: int, size: int, peak: float, generator: np.random.Generator
) -> Iterator[Chunk]:
    key, starts = new_key(generator), generator.permutation(np.arange(0, items, size))
    stops = np.minimum(starts + size, items)
    done = epoch * items + np.append(0, np.cumsum(stops - starts))
    rates = peak * (1 - done / (items * epochs))
    return (
        Chunk(int(start), int(stop), key, float(first_rate), float(last_rate))
        for start, stop, first_rate, last_rate in zip(starts, stops, rates, rates[1:], strict=False)
    )
