import threading
from itertools import pairwise

import numpy as np
import pytest

from wordknit.compute.epochs import run_epochs
from wordknit.compute.threads import map_in_threads


def run(train_chunk, items, chunk_size, epochs=1, threads=1):
    return run_epochs(
        train_chunk,
        [],
        section="words",
        unit="words",
        items=items,
        chunk_size=chunk_size,
        epochs=epochs,
        learning_rate=0.5,
        threads=threads,
        generator=np.random.default_rng(0),
    )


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


def test_jobs_really_run_at_the_same_time_and_come_back_in_order():
    both_running = threading.Barrier(2, timeout=30)

    def work(job):
        both_running.wait()
        return job

    assert list(map_in_threads(work, range(20), threads=2)) == list(range(20))


def test_stopping_early_leaves_the_rest_undone():
    started = []
    results = map_in_threads(started.append, range(10_000), threads=2)
    next(results)
    results.close()
    assert len(started) < 20
