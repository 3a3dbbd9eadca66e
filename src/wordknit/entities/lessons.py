"""Which triples an epoch holds, and in what order."""

import math

import numpy as np
from numpy.typing import NDArray

from wordknit.compute.epochs import Chunk
from wordknit.entities.triples import Triples

_REMINDERS_PER_NEW_TRIPLE = 4
_FEWEST_REMINDERS = 256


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
        places = (np.arange(chunk.start, chunk.stop) * stride + key % len(self)) % len(self)
        triples = self._new.take(places, axis=0, mode="clip")
        if self._reminders:
            is_old = places >= len(self._new)
            triples[is_old] = self._old[(places[is_old] + key % len(self._old)) % len(self._old)]
        return triples

    def shares(self, entities: int) -> NDArray[np.float64]:
        """Return how often each entity is a head or a tail, as a share of all those."""
        new, old = (
            np.bincount(triples[:, ::2].ravel(), minlength=entities)
            for triples in (self._new, self._old)
        )
        return (new + old * (self._reminders / max(len(self._old), 1))) / (2 * len(self))
