"""The margin loss: a triple should beat a copy with a random head or tail by `margin`."""

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.comparisons.base import Block
from wordknit.entities.losses import Batch
from wordknit.entities.triples import Sizes, Triples
from wordknit.kernels.jit import kernel
from wordknit.kernels.random import below, random_bits
from wordknit.kernels.tables import Table

_STEPS_PER_BATCH = 64  # a block scores every pair, and this loss uses two for each query


class MarginLoss:
    def __init__(
        self, sizes: Sizes, margin: float, negatives: int, steps: int = _STEPS_PER_BATCH
    ) -> None:
        self._sizes, self.margin, self._negatives = sizes, margin, negatives
        self.triples_per_batch = max(steps // negatives, 1)
        steps = self.triples_per_batch * negatives
        self.block = Block(steps, 2 * steps)

    def batch(self, triples: Triples, key: np.uint64, start: int) -> Batch:
        steps = corrupted(triples, self._sizes.entities, self._negatives, key, start)
        queries, rivals, has_false_head = steps[:, :3], steps[:, 4], steps[:, 3] != steps[:, 0]
        queries[has_false_head] = queries[has_false_head, ::-1] + [0, self._sizes.relations, 0]
        rivals[has_false_head] = steps[has_false_head, 3]
        return Batch(queries, np.append(queries[:, 2], rivals), np.arange(len(steps)))

    def differentiate(self, batch: Batch, scores: Table, slopes: Table) -> float:
        own, rivals = batch.answers, batch.answers + len(batch.answers)
        losses = np.maximum(self.margin - scores[own, own] + scores[rivals, own], 0)
        slopes[:] = 0
        slopes[rivals, own] = losses > 0
        slopes[own, own] = -slopes[rivals, own]
        return float(losses.sum())


def corrupted(
    triples: Triples, entities: int, negatives: int, key: np.uint64, start: int
) -> NDArray[np.int32]:
    """Return `negatives` rows of (h, r, t, h', t') for each triple.

    In each row either the head or the tail is replaced by a random entity.
    """
    steps = np.empty((len(triples) * negatives, 5), np.int32)
    _corrupt(triples, entities, key, start, steps)
    return steps


@kernel
def _corrupt(
    triples: Triples, entities: int, key: np.uint64, start: int, steps: NDArray[np.int32]
) -> None:
    negatives = len(steps) // len(triples)
    for i in range(len(triples)):
        head, relation, tail = triples[i, 0], triples[i, 1], triples[i, 2]
        for row in range(i * negatives, (i + 1) * negatives):
            steps[row, 0], steps[row, 1], steps[row, 2] = head, relation, tail
            steps[row, 3], steps[row, 4] = head, tail
            bits = random_bits(key, start * negatives + row)
            steps[row, 3 + np.int64(bits & np.uint64(1))] = below(bits, entities)
