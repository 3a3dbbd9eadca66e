"""A copy for each thread of the rows that its windows update all the time.

Shared, those rows would spend their time travelling between the cores' caches: two threads at the
root of the tree can be slower than one. A chunk trains on copies, and then adds its share of their
change. Adding all of it would overshoot, as every thread has by then corrected the same error.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import kernel
from wordknit.kernels.tables import Table

MOST_HOT_ROWS = 1_024
# Sharing out the change slows a row's learning, which only one with updates to spare can afford.
_LEAST_UPDATES_PER_THREAD = 50_000


class HotRows:
    """The hot rows are the first of `table`. Its last MOST_HOT_ROWS for each thread are spare."""

    def __init__(self, table: Table, updates: NDArray[np.float64], threads: int) -> None:
        is_hot = updates[:MOST_HOT_ROWS] >= _LEAST_UPDATES_PER_THREAD * threads
        self._count = int(np.cumprod(is_hot).sum()) if threads > 1 else 0
        self._table, self._threads, self._merging = table, threads, threading.Lock()
        self._free: SimpleQueue[int] = SimpleQueue()
        for thread in range(threads):
            self._free.put(len(table) - (thread + 1) * MOST_HOT_ROWS)

    @contextmanager
    def copied(self, *lists: NDArray[np.uint32]) -> Iterator[None]:
        """Point the hot ones in these lists of rows to copies, and merge those afterwards."""
        first = self._free.get()
        shared, copies = self._table[: self._count], self._table[first : first + self._count]
        try:
            copies[:] = before = shared.copy()
            for rows in lists:
                _redirect(rows, self._count, first)
            yield
            with np.errstate(all="ignore"):  # divergence is reported elsewhere
                change = (copies - before) / self._threads
                with self._merging:
                    shared += change
        finally:
            self._free.put(first)


@kernel
def _redirect(rows: NDArray[np.uint32], count: int, first: int) -> None:
    for at in range(len(rows)):
        rows[at] += first if rows[at] < count else 0
