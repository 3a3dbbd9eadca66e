"""Running short kernel calls on ordinary threads, so that progress bars and Ctrl-C work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from numbers import Integral
from typing import TypeVar

from wordknit.errors import SettingsError

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_THREADS = 1024
_QUEUED_PER_THREAD = 4


def thread_count(requested: int | None) -> int:
    """Return `requested`, or else the number of cores that this process may use."""
    if requested is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(requested, Integral) or not 1 <= requested <= MOST_THREADS:
        raise SettingsError(f"threads must be from 1 to {MOST_THREADS}, not {requested!r}.")
    return int(requested)


def map_in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> Iterator[Result]:
    """Yield `work(job)` for each job in order. Few are queued, so stopping early is quick."""
    waiting = iter(jobs)
    pool = ThreadPoolExecutor(threads)
    try:
        running: deque[Future[Result]] = deque()
        running.extend(
            pool.submit(work, job) for job in islice(waiting, threads * _QUEUED_PER_THREAD)
        )
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(work, job) for job in islice(waiting, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
