"""The processes that train together. Alone, a process is a cluster of one, and needs no torch.

All of them run the same code, and must reach the calls that they share in the same order.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Value = TypeVar("Value")


class Cluster:
    """The collective operations, as they are for one process. `TorchCluster` is for several."""

    rank, size = 0, 1
    on_this_machine = 1

    @property
    def is_leader(self) -> bool:
        """The leader alone writes and prints."""
        return self.rank == 0

    def all_gather(self, value: Any) -> list[Any]:
        """All-gather a value of JSON's types. It waits for a slow process."""
        return [value]

    def all_gather_array(self, numbers: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """All-gather a long vector."""
        return [numbers]

    def all_reduce(self, numbers: ArrayLike) -> NDArray[np.float64]:
        """All-reduce, for processes that work in step."""
        return np.array(numbers, np.float64)

    def broadcast(self, value: Value) -> Value:
        """Broadcast the leader's value, for a choice that a clock or the hardware sways."""
        chosen: Value = self.all_gather(value if self.is_leader else None)[0]
        return chosen

    def barrier(self) -> None:
        self.all_gather(None)

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others enter the block when the leader has left it."""
        if not self.is_leader:
            self.barrier()
        yield
        if self.is_leader:
            self.barrier()

    def shard(self, items: int) -> slice:
        """Return this process's part of a sequence."""
        return slice(items * self.rank // self.size, items * (self.rank + 1) // self.size)

    def round_robin(self, items: Iterable[Value]) -> Iterator[Value]:
        """Return this process's items, as all take one in turn."""
        return islice(items, self.rank, None, self.size)

    def interleave(self, results: Iterator[Any], at_once: int) -> Iterator[Any]:
        """Yield all the processes' results for the items of `round_robin`, in their order."""
        while any(parts := self.all_gather(list(islice(results, at_once)))):
            yield from (part[at] for at in range(at_once) for part in parts if at < len(part))


ALONE = Cluster()
