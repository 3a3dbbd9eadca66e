"""The two losses, each with its negative sampling. They see scores, and know no model.

`batch` draws the negatives; `key` and `start`, the first triple's index in its epoch, decide them.
`differentiate` returns the summed loss, and fills `grad` with the gradient of the scores.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.models.similarities import Block
from wordknit.entities.triples import Sizes, Triples, with_inverses
from wordknit.kernels.jit import kernel
from wordknit.kernels.logistic import exp
from wordknit.kernels.random import below, random_bits
from wordknit.kernels.simd import LANES, load, select_less, splat, store
from wordknit.kernels.tables import Table, add_to, zero_table

Loss: TypeAlias = "SampledSoftmaxLoss | MarginRankingLoss"

_LOWEST_EXPONENT = -30.0  # keeps slow subnormal numbers out
_PAIRS_PER_BATCH = 64  # of the margin loss: a block scores all candidates, and a query uses two


class Batch(NamedTuple):
    queries: Triples  # numbered as by `with_inverses`: the tail is always the one asked for
    candidates: NDArray[np.int32]  # the positives and the negatives
    answers: NDArray[np.intp]  # the index of each query's tail among the candidates


class AnswerPrior(NamedTuple):
    shares: NDArray[np.float64]  # of an epoch's queries, that each entity answers
    bonuses: NDArray[np.float32]  # grow with the log of how far those exceed its share of the graph


class SampledSoftmaxLoss:
    """Cross-entropy over all entities, estimated from negatives that a batch shares.

    They are the in-batch negatives, which bring the popular entities and so most of the
    probability, and some drawn uniformly. Each counts 1 / (its chance of being a candidate) times
    (the log-Q correction), so the denominator is right on average, and exact if all are drawn.
    The one exception is the query's head, whose weight the model chooses.

    An update shows its new triples more often than the old ones, and would make their entities look
    popular. A bonus on their scores, in training only, stands in for that (logit adjustment).
    """

    def __init__(
        self,
        sizes: Sizes,
        prior: AnswerPrior,
        triples_per_batch: int,
        negatives: int,
        head_log_weight: float,
        generator: np.random.Generator,
    ) -> None:
        self._sizes, self._negatives = sizes, min(negatives, sizes.entities)
        self._head_log_weight = head_log_weight
        queries = 2 * triples_per_batch
        self.triples_per_batch = triples_per_batch
        self.block = Block(queries, min(queries + negatives, sizes.entities))
        shares, self._bonuses = prior
        left_out = (1 - shares) ** (queries - 2) * (1 - self._negatives / sizes.entities)
        self._log_weights = -np.log1p(-left_out).astype(np.float32)
        self._ring = generator.permutation(sizes.entities).astype(np.int32)

    def batch(self, triples: Triples, key: np.uint64, start: int) -> Batch:
        queries, drawn = (
            with_inverses(triples, self._sizes.relations),
            np.empty(self._negatives, "i4"),
        )
        _draw_negatives(self._ring, key, start, drawn)
        candidates, indices = np.unique(np.append(queries[:, 2], drawn), return_inverse=True)
        return Batch(queries, candidates, indices[: len(queries)])

    def offsets(self, batch: Batch) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return each candidate's bonus, and the log of its weight as a negative."""
        return self._bonuses[batch.candidates], self._log_weights[batch.candidates]

    def differentiate(self, batch: Batch, scores: Table, grad: Table) -> float:
        highest, sums = zero_table(2, len(batch.answers))
        weights = *self.offsets(batch), self._head_log_weight
        return _softmax(scores, *weights, batch.answers, highest, sums, grad)


@kernel
def _draw_negatives(
    ring: NDArray[np.int32], key: np.uint64, counter: int, drawn: NDArray[np.int32]
) -> None:
    """Take a random stretch of the shuffled entities, which has none twice."""
    first = below(random_bits(key, counter), len(ring))
    for i in range(len(drawn)):
        drawn[i] = ring[(first + i) % len(ring)]


@kernel
def _softmax(
    scores: Table,
    bonuses: NDArray[np.float32],
    log_weights: NDArray[np.float32],
    head_log_weight: float,
    answers: NDArray[np.intp],
    highest: Table,
    sums: Table,
    grad: Table,
) -> float:
    """`grad` holds the logits, then the probabilities, and in the end the gradient."""
    queries, stride = len(answers), scores.shape[1]
    highest[:] = -np.inf
    for candidate, log_weight in enumerate(log_weights):
        for query in range(0, queries, LANES):
            cell = candidate * stride + query
            store(grad, cell, load(scores, cell) + splat(bonuses[candidate] + log_weight))
    for query, answer in enumerate(answers):
        head = answers[(query + queries // 2) % queries]  # which answers the inverse query
        grad[head, query] = scores[head, query] + bonuses[head] + head_log_weight
        grad[answer, query] = scores[answer, query] + bonuses[answer]
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            logit, before = load(grad, candidate * stride + query), load(highest, query)
            store(highest, query, select_less(logit, before, before, logit))
    lowest = splat(_LOWEST_EXPONENT)
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            gap = load(grad, candidate * stride + query) - load(highest, query)
            share = exp(select_less(gap, lowest, lowest, gap))
            store(grad, candidate * stride + query, share)
            add_to(sums, query, share)
    for candidate in range(len(log_weights)):
        for query in range(0, queries, LANES):
            cell = candidate * stride + query
            store(grad, cell, load(grad, cell) / load(sums, query))
    loss = 0.0
    for query, answer in enumerate(answers):
        loss += highest[query] + np.log(sums[query]) - scores[answer, query] - bonuses[answer]
        grad[answer, query] -= 1
    return loss


class MarginRankingLoss:
    """A triple should beat a copy with a random head or tail by `margin` (Bordes et al., 2013)."""

    def __init__(
        self, sizes: Sizes, margin: float, negatives: int, pairs: int = _PAIRS_PER_BATCH
    ) -> None:
        self._sizes, self.margin, self._negatives = sizes, margin, negatives
        self.triples_per_batch = max(pairs // negatives, 1)
        pairs = self.triples_per_batch * negatives
        self.block = Block(pairs, 2 * pairs)

    def batch(self, triples: Triples, key: np.uint64, start: int) -> Batch:
        pairs = corrupted(triples, self._sizes.entities, self._negatives, key, start)
        queries, negatives, has_false_head = pairs[:, :3], pairs[:, 4], pairs[:, 3] != pairs[:, 0]
        queries[has_false_head] = queries[has_false_head, ::-1] + [0, self._sizes.relations, 0]
        negatives[has_false_head] = pairs[has_false_head, 3]
        return Batch(queries, np.append(queries[:, 2], negatives), np.arange(len(pairs)))

    def differentiate(self, batch: Batch, scores: Table, grad: Table) -> float:
        queries = batch.answers  # query i has candidate i for its answer
        positives, negatives = (queries, queries), (queries + len(queries), queries)
        losses = np.maximum(self.margin - scores[positives] + scores[negatives], 0)
        grad[:] = 0
        grad[negatives] = losses > 0
        grad[positives] = -grad[negatives]
        return float(losses.sum())


def corrupted(
    triples: Triples, entities: int, negatives: int, key: np.uint64, start: int
) -> NDArray[np.int32]:
    """Return `negatives` rows of (h, r, t, h', t') for each triple, with one end drawn anew."""
    pairs = np.empty((len(triples) * negatives, 5), np.int32)
    _corrupt(triples, entities, key, start, pairs)
    return pairs


@kernel
def _corrupt(
    triples: Triples, entities: int, key: np.uint64, start: int, pairs: NDArray[np.int32]
) -> None:
    negatives = len(pairs) // len(triples)
    for i in range(len(triples)):
        head, relation, tail = triples[i, 0], triples[i, 1], triples[i, 2]
        for row in range(i * negatives, (i + 1) * negatives):
            pairs[row, 0], pairs[row, 1], pairs[row, 2] = head, relation, tail
            pairs[row, 3], pairs[row, 4] = head, tail
            bits = random_bits(key, start * negatives + row)
            pairs[row, 3 + np.int64(bits & np.uint64(1))] = below(bits, entities)
