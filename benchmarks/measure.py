"""Running each side in a process of its own, so that neither inherits memory or threads."""

import logging
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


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


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
