"""Training steps on the CPU: of any model and loss, and a tuned kernel for the original TransE."""

import math
import threading
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.losses import Batch, Loss, corrupted
from wordknit.entities.models.base import Interaction
from wordknit.entities.models.similarities import similarity_kernel
from wordknit.entities.training.optimisers import Weights
from wordknit.entities.triples import Triples
from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import LANES, Vector, absolute, fma, load, sign, splat, store, total
from wordknit.kernels.tables import Table, add_to, prefetch_row
from wordknit.nearest import Matrix
from wordknit.settings.entities import ChosenSettings
from wordknit.sgd.schedule import Chunk

_CHUNK_VALUES = 3_000_000  # steps times dimension: a few milliseconds of training
_LOOKAHEAD = 4
_TINY: Any = np.float32(1e-12)  # a Python float would make the divisions double ones


class Steps(Protocol):
    chunk_size: int

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        """Return the summed loss, without the penalty, and its number of terms."""


class KernelSteps(threading.local):
    """Each thread that uses one runs `__init__` again, and so gets its own working memory."""

    def __init__(
        self, interaction: Interaction, loss: Loss, weights: Weights, penalty: float
    ) -> None:
        self._interaction, self._loss, self._weights = interaction, loss, weights
        self._penalty, self.chunk_size = penalty, loss.triples_per_batch
        self._similarity = similarity_kernel(interaction, loss.block)
        self._grad_scores = loss.block.cells()

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        batch = self._loss.batch(triples, chunk.key, chunk.start)
        with np.errstate(all="ignore"):  # divergence is reported elsewhere
            return self._step(batch, chunk.first_rate), len(batch.queries)

    def _step(self, batch: Batch, rate: float) -> float:
        interaction, (entity_table, relation_table) = self._interaction, self._weights
        head_rows, directed = batch.queries[:, 0], batch.queries[:, 1]
        relation_rows = directed % len(relation_table.table)
        is_derived = relation_rows != directed  # an inverse that has no row in the table
        heads, relations = entity_table.take(head_rows), relation_table.take(relation_rows)
        self._invert(relations, is_derived)

        self._similarity.set_queries(interaction.queries(heads, relations))
        scores = self._similarity.scores(entity_table.take(batch.candidates))
        loss = self._loss.differentiate(batch, scores, self._grad_scores)
        grad_queries, grad_candidates = self._similarity.gradients(self._grad_scores)
        grad_heads, grad_relations = interaction.gradients(heads, relations, grad_queries)
        if self._penalty:
            on_heads, on_relations = interaction.penalty_gradients(heads, relations)
            # Each head is also the answer to its triple's other query, and is charged for both.
            grad_heads = grad_heads + 2 * self._penalty * on_heads
            grad_relations = grad_relations + self._penalty * on_relations

        rows = np.append(head_rows, batch.candidates)
        entity_table.step(rows, np.vstack([grad_heads, grad_candidates]), rate)
        self._invert(grad_relations, is_derived)
        relation_table.step(relation_rows, grad_relations, rate)
        if interaction.is_constrained:
            moved = np.unique(relation_rows[relation_table.movable(relation_rows)])
            relation_table.vectors[moved] = interaction.constrained(relation_table.take(moved))
        return loss

    def _invert(self, relations: Matrix, is_derived: NDArray[np.bool]) -> None:
        if is_derived.any():
            relations[is_derived] = self._interaction.inverse(relations[is_derived])


class TransESteps:
    """SGD on max(0, margin + d(h + r, t) - d(h' + r, t')), one triple at a time, as in the paper.

    `KernelSteps` with a `MarginRankingLoss` and one triple to a batch is the same, but far slower.
    """

    def __init__(self, weights: Weights, settings: ChosenSettings) -> None:
        self._tables, self._settings = (weights.entities.table, weights.relations.table), settings
        self.chunk_size = max(_CHUNK_VALUES // (max(settings.dim, 64) * settings.negatives), 1)

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        (entities, relations), settings = self._tables, self._settings
        steps = corrupted(triples, len(entities), settings.negatives, chunk.key, chunk.start)
        options = settings.norm, settings.margin, chunk.first_rate, chunk.last_rate
        return transe_sgd(entities, relations, settings.dim, steps, *options), len(steps)


@kernel
def transe_sgd(
    entities: Table,
    relations: Table,
    width: int,
    steps: NDArray[np.int32],
    norm: int,
    margin: float,
    first_rate: float,
    last_rate: float,
) -> float:
    """Take a step for each row of (h, r, t, h', t'), and return the summed loss.

    The entities that a step moves are scaled back to unit length.
    """
    stride = entities.shape[1]
    summed_loss = 0.0
    for i in range(len(steps)):
        coming = steps[min(i + _LOOKAHEAD, len(steps) - 1)]
        prefetch_row(relations, coming[1])
        prefetch_row(entities, coming[0])
        prefetch_row(entities, coming[2])
        prefetch_row(entities, coming[4] if coming[3] == coming[0] else coming[3])
        head, relation, tail = steps[i, 0] * stride, steps[i, 1] * stride, steps[i, 2] * stride
        false_head, false_tail = steps[i, 3] * stride, steps[i, 4] * stride

        true_sum = false_sum = splat(0)
        for column in range(0, width, LANES):
            shift = load(relations, relation + column)
            true_sum = _accumulate(_gap(entities, head, shift, tail, column), true_sum, norm)
            false_sum = _accumulate(
                _gap(entities, false_head, shift, false_tail, column), false_sum, norm
            )
        true_distance, false_distance = _distance(true_sum, norm), _distance(false_sum, norm)
        loss = margin + true_distance - false_distance
        if loss <= 0:
            continue
        summed_loss += loss

        rate = first_rate + (last_rate - first_rate) * i / len(steps)
        true_rate = splat(rate if norm == 1 else rate / max(true_distance, _TINY))
        false_rate = splat(rate if norm == 1 else rate / max(false_distance, _TINY))
        for column in range(0, width, LANES):
            shift = load(relations, relation + column)
            pull = true_rate * _direction(_gap(entities, head, shift, tail, column), norm)
            push = false_rate * _direction(
                _gap(entities, false_head, shift, false_tail, column), norm
            )
            store(relations, relation + column, shift - pull + push)
            add_to(entities, head + column, splat(0) - pull)
            add_to(entities, tail + column, pull)
            add_to(entities, false_head + column, push)
            add_to(entities, false_tail + column, splat(0) - push)
        _to_unit_length(
            entities, head, tail, false_tail if false_head == head else false_head, width
        )
    return summed_loss


@inlined
def _gap(entities: Table, head: int, shift: Vector, tail: int, column: int) -> Vector:
    return load(entities, head + column) + shift - load(entities, tail + column)


@inlined
def _accumulate(gap: Vector, sums: Vector, norm: int) -> Vector:
    return sums + absolute(gap) if norm == 1 else fma(gap, gap, sums)


@inlined
def _distance(sums: Vector, norm: int) -> float:
    summed: float = total(sums)
    return summed if norm == 1 else math.sqrt(summed)


@inlined
def _direction(gap: Vector, norm: int) -> Vector:
    """Return the gradient of the distance; for L2, times the distance."""
    return gap if norm == 2 else sign(gap)


@inlined
def _to_unit_length(table: Table, a: int, b: int, c: int, width: int) -> None:
    """Scale three rows, which need not differ. Side by side, their roots and divisions overlap."""
    of_a = of_b = of_c = splat(0)
    for column in range(0, width, LANES):
        x, y, z = load(table, a + column), load(table, b + column), load(table, c + column)
        of_a, of_b, of_c = fma(x, x, of_a), fma(y, y, of_b), fma(z, z, of_c)
    of_a, of_b, of_c = _scale(of_a), _scale(of_b), _scale(of_c)
    for column in range(0, width, LANES):
        x, y, z = load(table, a + column), load(table, b + column), load(table, c + column)
        store(table, a + column, x * of_a)
        store(table, b + column, y * of_b)
        store(table, c + column, z * of_c)


@inlined
def _scale(squares: Vector) -> Vector:
    square = total(squares)
    return splat(math.sqrt(square) / max(square, _TINY))  # NaN, not a quiet 0, on overflow
