"""Which triples an epoch holds, and in what order."""

import math

import numpy as np

from wordknit.entities.losses import AnswerPrior
from wordknit.entities.triples import Triples
from wordknit.kernels.jit import kernel
from wordknit.sgd.schedule import Chunk

_REPLAYED_PER_NEW_TRIPLE = 4
_FEWEST_REPLAYED = 256
# The strength of the logit adjustment.
# With less, new entities crowd out the old. With all of it, a short update leaves them behind.
_ADJUSTMENT = 0.7


class TripleDataset:
    """Every new triple, with a fresh sample of old ones that is replayed against forgetting.

    Both should come shuffled. Each epoch then walks through them with a stride of its own, which
    mixes its batches anew and takes no memory.
    """

    def __init__(self, new: Triples, old: Triples) -> None:
        self._new, self._old = new, old
        wanted = max(_REPLAYED_PER_NEW_TRIPLE * len(new), _FEWEST_REPLAYED)
        self._replayed = min(wanted, len(old))

    def __len__(self) -> int:
        return len(self._new) + self._replayed

    def triples(self, chunk: Chunk) -> Triples:
        key, stride = int(chunk.key), (int(chunk.key) >> 32) % len(self)
        while math.gcd(stride, len(self)) != 1:
            stride += 1
        first = (chunk.start * stride + key) % len(self)
        triples = np.empty((chunk.stop - chunk.start, 3), np.int32)
        _walk(self._new, self._old, key % max(len(self._old), 1), first, stride, len(self), triples)
        return triples

    def answer_prior(self, entities: int) -> AnswerPrior:
        new, old = (
            np.bincount(triples[:, ::2].ravel(), minlength=entities)
            for triples in (self._new, self._old)
        )
        in_an_epoch = new + old * (self._replayed / max(len(self._old), 1))
        in_the_graph = new + old
        excess = np.divide(in_an_epoch, in_the_graph, np.ones(entities), where=in_the_graph > 0)
        bonuses = _ADJUSTMENT * np.log(excess, dtype=np.float32)
        return AnswerPrior(in_an_epoch / (2 * len(self)), bonuses)


@kernel
def _walk(
    new: Triples, old: Triples, old_shift: int, index: int, stride: int, length: int, taken: Triples
) -> None:
    for i in range(len(taken)):
        if index < len(new):
            taken[i, 0], taken[i, 1], taken[i, 2] = new[index, 0], new[index, 1], new[index, 2]
        else:
            row = (index + old_shift) % len(old)
            taken[i, 0], taken[i, 1], taken[i, 2] = old[row, 0], old[row, 1], old[row, 2]
        index += stride - (length if index + stride >= length else 0)
