"""Which triples an epoch holds, and in what order."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.triples import Triples
from wordknit.kernels.jit import kernel
from wordknit.sgd.schedule import Chunk

_REMINDERS_PER_NEW_TRIPLE = 4
_FEWEST_REMINDERS = 256
# With less, new entities crowd out the old. With all of it, a short update leaves them behind.
_EXCESS_OFFSET = 0.7


class Exposure(NamedTuple):
    """How often a lesson makes each entity the answer to a query."""

    shares: NDArray[np.float64]
    #: Grow with the log of how far those exceed its share of the whole graph.
    bonuses: NDArray[np.float32]


class Lesson:
    """Every new triple, among a fresh sample of old ones that keeps those from being forgotten.

    Both should come shuffled. Each epoch then walks through them with a stride of its own, which
    mixes its batches anew and takes no memory.
    """

    def __init__(self, new: Triples, old: Triples) -> None:
        self._new, self._old = new, old
        wanted = max(_REMINDERS_PER_NEW_TRIPLE * len(new), _FEWEST_REMINDERS)
        self._reminders = min(wanted, len(old))

    def __len__(self) -> int:
        return len(self._new) + self._reminders

    def triples(self, chunk: Chunk) -> Triples:
        key, stride = int(chunk.key), (int(chunk.key) >> 32) % len(self)
        while math.gcd(stride, len(self)) != 1:
            stride += 1
        first = (chunk.start * stride + key) % len(self)
        triples = np.empty((chunk.stop - chunk.start, 3), np.int32)
        _walk(self._new, self._old, key % max(len(self._old), 1), first, stride, len(self), triples)
        return triples

    def exposure(self, entities: int) -> Exposure:
        new, old = (
            np.bincount(triples[:, ::2].ravel(), minlength=entities)
            for triples in (self._new, self._old)
        )
        in_an_epoch = new + old * (self._reminders / max(len(self._old), 1))
        in_the_graph = new + old
        excess = np.divide(in_an_epoch, in_the_graph, np.ones(entities), where=in_the_graph > 0)
        bonuses = _EXCESS_OFFSET * np.log(excess, dtype=np.float32)
        return Exposure(in_an_epoch / (2 * len(self)), bonuses)


@kernel
def _walk(
    new: Triples, old: Triples, old_shift: int, place: int, stride: int, length: int, taken: Triples
) -> None:
    for i in range(len(taken)):
        if place < len(new):
            taken[i, 0], taken[i, 1], taken[i, 2] = new[place, 0], new[place, 1], new[place, 2]
        else:
            row = (place + old_shift) % len(old)
            taken[i, 0], taken[i, 1], taken[i, 2] = old[row, 0], old[row, 1], old[row, 2]
        place += stride - (length if place + stride >= length else 0)
