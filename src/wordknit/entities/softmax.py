"""Cross-entropy over all entities, estimated from the candidates that a batch shares.

They are the batch's own entities and some drawn evenly. The first kind brings the popular entities,
which hold most of the probability. Each rival counts 1 / (its chance of being a candidate) times,
so the softmax's denominator is right on average. With every entity drawn, it is exact.
The one exception is the query's own head, whose weight the model chooses.

An update shows its new triples more often than the old ones, and would make their entities look
popular. A bonus on their scores, in training only, stands in for that (logit adjustment).
"""

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.comparisons.base import Block
from wordknit.entities.lessons import Exposure
from wordknit.entities.losses import Batch
from wordknit.entities.triples import Sizes, Triples, both_ways
from wordknit.kernels.jit import kernel
from wordknit.kernels.logistic import exp
from wordknit.kernels.random import below, random_bits
from wordknit.kernels.simd import LANES, load, select_less, splat, store
from wordknit.kernels.tables import Table, add_to, zero_table

_LOWEST_EXPONENT = -30.0  # keeps slow subnormal numbers out


class SoftmaxLoss:
    def __init__(
        self,
        sizes: Sizes,
        exposure: Exposure,
        triples_per_batch: int,
        negatives: int,
        source_log_weight: float,
        generator: np.random.Generator,
    ) -> None:
        self._sizes, self._negatives = sizes, min(negatives, sizes.entities)
        self._source_log_weight = source_log_weight
        queries = 2 * triples_per_batch
        self.triples_per_batch = triples_per_batch
        self.block = Block(queries, min(queries + negatives, sizes.entities))
        shares, self._bonuses = exposure
        left_out = (1 - shares) ** (queries - 2) * (1 - self._negatives / sizes.entities)
        self._log_weights = -np.log1p(-left_out).astype(np.float32)
        self._ring = generator.permutation(sizes.entities).astype(np.int32)

    def batch(self, triples: Triples, key: np.uint64, start: int) -> Batch:
        queries, drawn = both_ways(triples, self._sizes.relations), np.empty(self._negatives, "i4")
        _draw_stretch(self._ring, key, start, drawn)
        candidates, places = np.unique(np.append(queries[:, 2], drawn), return_inverse=True)
        return Batch(queries, candidates, places[: len(queries)])

    def offsets(self, batch: Batch) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return each candidate's bonus, and the log of its weight as a rival."""
        return self._bonuses[batch.candidates], self._log_weights[batch.candidates]

    def differentiate(self, batch: Batch, scores: Table, slopes: Table) -> float:
        highest, sums = zero_table(2, len(batch.answers))
        weights = *self.offsets(batch), self._source_log_weight
        return _softmax(scores, *weights, batch.answers, highest, sums, slopes)


@kernel
def _draw_stretch(
    ring: NDArray[np.int32], key: np.uint64, counter: int, drawn: NDArray[np.int32]
) -> None:
    first = below(random_bits(key, counter), len(ring))
    for i in range(len(drawn)):
        drawn[i] = ring[(first + i) % len(ring)]


@kernel
def _softmax(
    scores: Table,
    bonuses: NDArray[np.float32],
    log_weights: NDArray[np.float32],
    source_log_weight: float,
    answers: NDArray[np.intp],
    highest: Table,
    sums: Table,
    slopes: Table,
) -> float:
    queries, stride = len(answers), scores.shape[1]
    highest[:] = -np.inf
    for candidate, log_weight in enumerate(log_weights):
        for query in range(0, queries, LANES):
            cell = candidate * stride + query
            store(slopes, cell, load(scores, cell) + splat(bonuses[candidate] + log_weight))
    for query, answer in enumerate(answers):
        source = answers[(query + queries // 2) % queries]
        slopes[source, query] = scores[source, query] + bonuses[source] + source_log_weight
        slopes[answer, query] = scores[answer, query] + bonuses[answer]
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            logit, before = load(slopes, candidate * stride + query), load(highest, query)
            store(highest, query, select_less(logit, before, before, logit))
    lowest = splat(_LOWEST_EXPONENT)
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            gap = load(slopes, candidate * stride + query) - load(highest, query)
            share = exp(select_less(gap, lowest, lowest, gap))
            store(slopes, candidate * stride + query, share)
            add_to(sums, query, share)
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            cell = candidate * stride + query
            store(slopes, cell, load(slopes, cell) / load(sums, query))
    loss = 0.0
    for query, answer in enumerate(answers):
        loss += highest[query] + np.log(sums[query]) - scores[answer, query] - bonuses[answer]
        slopes[answer, query] -= 1
    return loss
