"""The training loop of several processes: each trains a stretch of its shard, then all merge.

An epoch has the same number of rounds in every process, however much or little each one holds.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from wordknit.kernels.random import new_key
from wordknit.progress import Bar, note
from wordknit.runtime.budget import Allowance, share_of_the_rest
from wordknit.runtime.cluster import cluster
from wordknit.runtime.devices import torch_run
from wordknit.runtime.memory import check_memory
from wordknit.runtime.threads import deferred_interrupt, work_in_threads
from wordknit.sgd.merging import Exchange
from wordknit.sgd.schedule import BUDGET_SHARE, Chunk, Course, Position

ROUNDS = 100  # in a run, whatever its size: a longer one then spends less of its time on merging


def run_in_rounds(course: Course) -> list[float]:
    together, epochs = cluster(), course.epochs
    share = slice(0, course.items) if course.is_shard else together.share(course.items)
    rounds = math.ceil(ROUNDS / epochs)
    starts = range(share.start, share.stop, course.even_size(share.stop - share.start, rounds))
    if not course.mirror:
        check_memory(
            together.on_this_machine * sum(own.nbytes for own in course.tables),
            "A second copy of the tables, to find their changes by,",
            f"Start fewer processes on each machine, or lower {course.section}.dim.",
        )
    sizes = together.gathered([share.stop - share.start, len(starts)])
    items = sum(own for own, _ in sizes)
    rounds = min(rounds, max(chunks for _, chunks in sizes))
    position = replace(course.restored() or Position(0), chunk_size=0, chunks=0)
    tensors = course.mirror.tensors if course.mirror else list(map(torch.from_numpy, course.tables))
    exchanges = [Exchange(own, at in course.tallies) for at, own in enumerate(tensors)]
    allowed = share_of_the_rest(BUDGET_SHARE)
    if done := len(position.losses) * items + position.items:
        note(f"{course.section}: resuming a cut-off run at {done / (items * epochs):.0%}")
    bar = Bar(course.section, course.unit, items * epochs, done)
    with bar, deferred_interrupt() as was_interrupted, torch_run("cpu", course.threads, 0):
        for epoch in range(epochs):
            own = np.random.default_rng([int(key := new_key(course.generator)), together.rank])
            if epoch < len(position.losses):
                continue
            chunks = course.plan(epoch, starts, new_key(own) if course.is_shard else key, own)
            first = min(math.ceil(position.items * rounds / items), rounds)
            edges = [len(starts) * at // rounds for at in range(rounds + 1)]
            chunks = islice(chunks, edges[first], None)
            for at in range(first, rounds):
                stretch = islice(chunks, edges[at + 1] - edges[at])
                figures = _train(course, stretch, allowed, was_interrupted)
                flags = was_interrupted(), course.is_due(), allowed.seconds_left() <= 0
                loss, terms, *votes = together.summed([*figures, *flags]).tolist()
                is_stopping, is_due, is_late = map(bool, votes)
                for exchange in exchanges:
                    exchange.merge()
                if not is_stopping:  # or the round is unfinished, and will be taken again
                    position = _after(position, items * (at + 1) // rounds, loss, int(terms))
                bar.reach(epoch * items + position.items, f"loss {position.mean_loss:.3f}")
                is_epoch_done = position.items == items
                if is_epoch_done or any(votes) or not math.isfinite(loss):
                    course.collect(position, is_epoch_done)
                if is_stopping or is_due:
                    course.save(position)
                if is_stopping:
                    together.wait()  # for the leader's checkpoint
                    raise KeyboardInterrupt
                if is_late and not (is_epoch_done and epoch + 1 == epochs):
                    allowed.mark_short()
                    break
            position = Position(0, [*position.losses, position.mean_loss])
            if (course.stops_after and course.stops_after(epoch + 1)) or allowed.was_short:
                break
    megabytes = sum(own.bytes_merged for own in exchanges) / 1e6
    note(f"{course.section}: {together.size} processes merged {megabytes:,.0f} MB of changed rows")
    return list(position.losses)


def _train(
    course: Course, chunks: Iterator[Chunk], allowed: Allowance, was_interrupted: Callable[[], bool]
) -> tuple[float, int]:
    results: list[tuple[float, int]] = []
    work_in_threads(
        lambda chunk: results.append(course.train(chunk, allowed)),
        chunks,
        course.threads,
        lambda: not was_interrupted() and allowed.seconds_left() > 0,
    )
    return sum(loss for loss, _ in results), sum(terms for _, terms in results)


def _after(position: Position, items: int, loss: float, terms: int) -> Position:
    return replace(position, items=items, loss=position.loss + loss, terms=position.terms + terms)
