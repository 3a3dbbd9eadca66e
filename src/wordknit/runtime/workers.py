"""Spreading work that holds the GIL over several cores, in worker processes."""

import os
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import TypeVar

from wordknit.errors import WordknitError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 7  # each takes memory, and one parent could hardly supply more
_BATCHES_PER_WORKER = 3
_MOST_WAITING = 64
_IDLE_SECONDS = 60  # then a worker ends, and starts again if it is needed


def map_in_workers(
    batches: Iterable[Item],
    cores: int,
    *,
    task: str,
    here: Callable[[Item], Result],
    there: Callable[[Item], Result],
    scratch: str | None = None,
) -> Generator[tuple[Item, Result], None, None]:
    """Yield each batch and its result, in order. Work on one `here` while all workers are supplied.

    The workers remove the folder `scratch` if this process is killed.
    """
    from loky import ProcessPoolExecutor  # unlike the standard one, it never reruns a user's script

    workers = min(cores - 1, _MOST_WORKERS)
    ordered: deque[tuple[Item, Future[Result]]] = deque()
    pool = ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(), scratch),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )

    def oldest() -> tuple[Item, Result]:
        batch, work = ordered.popleft()
        return batch, work.result()

    try:
        for batch in batches:
            if sum(not work.done() for _, work in ordered) < _BATCHES_PER_WORKER * workers:
                with _children_ignoring_ctrl_c():
                    ordered.append((batch, pool.submit(there, batch)))
            else:
                ordered.append((batch, work := Future[Result]()))
                work.set_result(here(batch))
            while ordered and (len(ordered) > _MOST_WAITING or ordered[0][1].done()):
                yield oldest()
        while ordered:
            yield oldest()
    except BrokenExecutor:
        raise WordknitError(
            f"A process that helped with {task} was killed, perhaps for lack of memory.\n"
            "Each takes memory of its own, so give fewer --threads."
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(ordered))


@contextmanager
def _children_ignoring_ctrl_c() -> Iterator[None]:
    """A worker that is still starting would answer Ctrl-C with a traceback. It inherits a mask."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would clear the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int, scratch: str | None) -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a launcher may stand between the two
        threading.Thread(target=end_with_parent, daemon=True).start()
