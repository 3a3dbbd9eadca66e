"""Running each side in a process of its own, so that neither inherits memory or threads."""

import logging
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_quietly, function, *arguments).result()


def _quietly(function, *arguments):
    logging.getLogger("wordknit").setLevel(logging.WARNING)
    return function(*arguments)


def peak_megabytes():
    """Ask Linux directly: `getrusage` would count the parent's peak as this process's too."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class Loop(NamedTuple):
    items: int
    seconds: float
    losses: list


@contextmanager
def timed_loops():
    """Yield a list that gets each run of the training loop of words, entities or the linker."""
    from wordknit.sgd.loop import TrainingLoop

    run, loops = TrainingLoop.run, []

    def timed(loop):
        began, losses = time.perf_counter(), run(loop)
        loops.append(Loop(loop.schedule.items * len(losses), time.perf_counter() - began, losses))
        return losses

    TrainingLoop.run = timed
    try:
        yield loops
    finally:
        TrainingLoop.run = run


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
