"""Early stopping: check the validation MRR now and then, and keep the weights that did best."""

import math
from collections.abc import Callable

import numpy as np

from wordknit.kernels.tables import Table


class EarlyStopping:
    """Its whole state is in arrays, so that a checkpoint holds it along with the weights."""

    def __init__(
        self, tables: list[Table], mrr: Callable[[], float], epochs: int, checks: int, patience: int
    ) -> None:
        self._tables, self._mrr, self._patience = tables, mrr, patience
        self._best = [np.zeros(table.shape, table.dtype) for table in tables]
        every = math.ceil(epochs / checks)
        self._epochs = [*range(every, epochs, every), epochs]
        self._mrrs = np.zeros(len(self._epochs), np.float32)

    def state(self) -> list[Table]:
        return [self._mrrs, *self._best]

    def stops_after(self, epoch: int) -> bool:
        if epoch not in self._epochs:
            return False
        check = self._epochs.index(epoch)
        self._mrrs[check] = self._mrr()
        if self._best_check() == check:
            for best, table in zip(self._best, self._tables, strict=True):
                best[:] = table
        return check - self._best_check() >= self._patience

    def restore_best(self) -> int:
        """Put the best weights back, and return their epoch."""
        for best, table in zip(self._best, self._tables, strict=True):
            table[:] = best
        return self._epochs[self._best_check()]

    def is_beaten(self) -> bool:
        """Tell whether the weights, as they are now, do at least as well as the best."""
        return bool(self._mrr() >= self._mrrs.max())

    def history(self) -> list[list[float]]:
        checks = zip(self._epochs, self._mrrs.tolist(), strict=True)
        return [[epoch, round(mrr, 5)] for epoch, mrr in checks if mrr]

    def _best_check(self) -> int:
        """Of equal MRRs take the last: on a few triples, the MRR moves in coarse steps."""
        return len(self._mrrs) - 1 - int(self._mrrs[::-1].argmax())
