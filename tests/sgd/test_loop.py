import threading
import time
from contextlib import nullcontext
from dataclasses import asdict
from itertools import count, pairwise

import numpy as np
import pytest

from wordknit.runtime.context import Runtime
from wordknit.runtime.threads import work_in_threads
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Position, Schedule


def run(train_chunk, items, chunk_size, epochs=1, threads=1, checkpoint=None):
    schedule = Schedule(
        items=items,
        chunk_size=chunk_size,
        epochs=epochs,
        learning_rate=0.5,
        generator=np.random.default_rng(0),
    )
    return TrainingLoop(
        train_chunk=train_chunk,
        tables=[],
        schedule=schedule,
        runtime=Runtime(threads),
        section="words",
        unit="words",
        checkpoint=checkpoint,
    ).run()


def test_each_item_is_trained_once_an_epoch_as_the_rate_falls_linearly_to_zero():
    chunks = []
    run(lambda chunk: chunks.append(chunk) or (0.0, 1), items=25, chunk_size=10, epochs=2)
    for epoch in (chunks[:3], chunks[3:]):
        assert sorted(i for chunk in epoch for i in range(chunk.start, chunk.stop)) == [*range(25)]
    assert (chunks[0].first_rate, chunks[-1].last_rate) == (0.5, 0)
    assert all(before.last_rate == after.first_rate for before, after in pairwise(chunks))
    for chunk in chunks:
        assert chunk.first_rate - chunk.last_rate == pytest.approx((chunk.stop - chunk.start) / 100)


def test_small_losses_still_count_after_a_huge_one():
    losses = iter([2.0**27] + [1.0] * 1000)
    assert run(lambda _: (next(losses), 1), items=1001, chunk_size=1) == [134_218_728 / 1001]


def test_jobs_really_run_at_the_same_time():
    both_running, finished = threading.Barrier(2, timeout=30), []

    def work(job):
        both_running.wait()
        finished.append(job)

    work_in_threads(work, iter(range(20)), 2, lambda: True)
    assert sorted(finished) == list(range(20))


def test_an_interrupt_leaves_no_gap_among_the_finished_jobs():
    finished = []

    def work(job):
        time.sleep(0.001)
        finished.append(job)

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work_in_threads(work, count(), 3, interrupt)
    assert sorted(finished) == list(range(len(finished)))


def test_a_failing_job_stops_the_others():
    with pytest.raises(ZeroDivisionError):
        work_in_threads(lambda job: 1 / (job - 5), count(), 2, lambda: True)


class EveryChance:
    """Checkpoints in memory that are always due."""

    def __init__(self, position=None):
        self._position, self.saved = position, []

    def position(self):
        return self._position and asdict(self._position)

    def arrays(self):
        return nullcontext()

    def is_due(self):
        return True

    def save(self, position, arrays):
        self.saved.append(Position(**position))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_run_goes_on_from_any_checkpoint_with_the_chunks_that_were_left(threads, monkeypatch):
    monkeypatch.setattr("wordknit.runtime.threads._SECONDS_BETWEEN_CHECKS", 0.001)
    chunks = []

    def train_chunk(chunk):
        time.sleep(0.002)
        chunks.append(chunk)
        return float(chunk.start), 1

    checkpoints = EveryChance()
    losses = run(train_chunk, items=50, chunk_size=10, epochs=2, checkpoint=checkpoints)
    unbroken = chunks.copy()
    assert checkpoints.saved
    for position in checkpoints.saved:
        chunks.clear()
        assert run(train_chunk, 50, 14, 2, threads, EveryChance(position)) == losses
        assert sorted(chunks) == sorted(unbroken[5 * len(position.losses) + position.chunks :])


@pytest.mark.parametrize("size", [0, 1, 40], ids=["several processes", "tiny", "too large"])
def test_a_run_with_chunks_that_do_not_suit_goes_on_at_the_same_share(size):
    chunks, saved = [], Position(size, [1.0], chunks=1, items=40, loss=1.0, terms=1)
    run(lambda chunk: chunks.append(chunk) or (0.0, 1), 100, 10, 2, 1, EveryChance(saved))
    assert [chunk.stop - chunk.start for chunk in chunks] == [10] * 6
    assert chunks[0].first_rate == pytest.approx(0.5 * 60 / 200)
