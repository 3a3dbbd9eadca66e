"""Running short kernel calls on ordinary threads, so that progress bars and Ctrl-C work."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from numbers import Integral
from typing import TypeVar

from wordknit.errors import SettingsError

Job = TypeVar("Job")

MOST_THREADS = 1024
_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_BETWEEN_PRESSES = 1.0


def thread_count(requested: int | None, processes: int = 1) -> int:
    """Return `requested`, or else the usable cores shared among `processes`."""
    if requested is None:
        from loky import cpu_count  # it knows of `taskset`, and of a container's quota

        return max(int(cpu_count()) // processes, 1)
    if not isinstance(requested, Integral) or not 1 <= requested <= MOST_THREADS:
        raise SettingsError(f"threads must be from 1 to {MOST_THREADS}, not {requested!r}.")
    return int(requested)


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Hold back Ctrl-C until the block ends, and yield a function that tells if it was pressed.

    Wrappers often pass one press on twice. Only a press after a pause interrupts at once.
    """
    presses: list[float] = []

    def press(*_: object) -> None:
        presses.append(time.monotonic())
        if presses[-1] - presses[0] > _SECONDS_BETWEEN_PRESSES:
            raise KeyboardInterrupt

    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, press)
    try:
        yield lambda: bool(presses)
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if presses:
        raise KeyboardInterrupt


def work_in_threads(
    work: Callable[[Job], None], jobs: Iterator[Job], threads: int, go_on: Callable[[], bool]
) -> None:
    """Hand out `jobs` in order until none is left or `go_on`, asked now and then, says no.

    Every job that was taken is finished first.
    """
    taking, stopping = threading.Lock(), threading.Event()

    def take_jobs() -> None:
        try:
            while not stopping.is_set():
                with taking:
                    job = next(jobs, None)
                if job is None:
                    return
                work(job)
        finally:
            stopping.set()

    with ThreadPoolExecutor(threads) as pool:
        try:
            workers = [pool.submit(take_jobs) for _ in range(threads)]
            while wait(workers, _SECONDS_BETWEEN_CHECKS).not_done and go_on():
                pass
        finally:
            stopping.set()
    for worker in workers:
        worker.result()
