"""The training loop that words, entities and the linker share."""

import math
import threading
from dataclasses import replace
from itertools import islice

from wordknit.kernels.random import new_key
from wordknit.progress import Bar, note
from wordknit.runtime.budget import share_of_the_rest
from wordknit.runtime.cluster import cluster
from wordknit.runtime.threads import deferred_interrupt, work_in_threads
from wordknit.sgd.schedule import BUDGET_SHARE, Chunk, Course, Position

_SMALLEST_USABLE_SHARE = 1 / 8  # of the chunk size that is wanted


def run_epochs(course: Course) -> list[float]:
    """Train the tables in place, and return each epoch's mean loss."""
    if cluster().size > 1:
        from wordknit.sgd.rounds import run_in_rounds

        return run_in_rounds(course)
    return _run_alone(course)


def _run_alone(course: Course) -> list[float]:
    items, epochs, position = course.items, course.epochs, _first_position(course)
    counting, allowed = threading.Lock(), share_of_the_rest(BUDGET_SHARE)

    def done() -> int:
        now = position
        return len(now.losses) * items + now.items

    def train(chunk: Chunk) -> None:
        nonlocal position
        loss, terms = course.train(chunk, allowed)
        with counting:
            position = replace(
                position,
                chunks=position.chunks + 1,
                items=position.items + chunk.stop - chunk.start,
                loss=position.loss + loss,
                terms=position.terms + terms,
            )

    def is_due() -> bool:
        return was_interrupted() or course.is_due()

    def show_progress() -> None:
        bar.reach(done(), f"loss {position.mean_loss:.3f}")

    def go_on() -> bool:
        show_progress()
        return math.isfinite(position.loss) and not is_due() and allowed.seconds_left() > 0

    if done():
        note(f"{course.section}: resuming a cut-off run at {done() / (items * epochs):.0%}")
    bar = Bar(course.section, course.unit, items * epochs, done())
    with bar, deferred_interrupt() as was_interrupted:
        for epoch in range(epochs):
            # Drawn for finished epochs too, which brings the generator to where it was.
            starts, key = range(0, items, position.chunk_size), new_key(course.generator)
            chunks = course.plan(epoch, starts, key, course.generator)
            if epoch < len(position.losses):
                continue
            finished = sum(own.stop - own.start for own in islice(chunks, position.chunks))
            position = replace(position, items=finished)
            while position.items < items:
                work_in_threads(train, chunks, course.threads, go_on)
                course.collect(position, position.items == items)
                show_progress()
                is_stopping = was_interrupted()  # read first, so that no stop goes without a save
                if is_due():
                    course.save(position)
                if is_stopping:
                    raise KeyboardInterrupt
                if done() < items * epochs and allowed.has_run_out():
                    break
            position = Position(position.chunk_size, [*position.losses, position.mean_loss])
            if (course.stops_after and course.stops_after(epoch + 1)) or allowed.was_short:
                break
    return list(position.losses)


def _first_position(course: Course) -> Position:
    """A run from another device, or from several processes, goes on at the same share."""
    size = course.even_size(course.items)
    if (saved := course.restored()) is None:
        return Position(size)
    if _SMALLEST_USABLE_SHARE * size <= saved.chunk_size <= course.chunk_size:
        return saved
    return replace(saved, chunk_size=size, chunks=saved.items // size)
