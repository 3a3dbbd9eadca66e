"""A training step in PyTorch, for a GPU. Autograd finds the gradients.

The batches are those that the CPU's kernels would get. A step never waits for the device.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wordknit.entities.losses import Batch, Loss, MarginRankingLoss, SampledSoftmaxLoss
from wordknit.entities.models.base import Interaction
from wordknit.entities.triples import Triples
from wordknit.sgd.gpu import add_damped, sent
from wordknit.sgd.schedule import Chunk

_BATCHES_PER_CHUNK = 16
_TINY = 1e-10


class BatchedSteps:
    def __init__(
        self, interaction: Interaction, loss: Loss, tables: list[Tensor], penalty: float
    ) -> None:
        """`tables` are laid out as `Weights.state` has them."""
        self._interaction, self._loss, self._penalty = interaction, loss, penalty
        entities, relations = tables[0], tables[len(tables) // 2]
        self._entities = entities[:, : interaction.dim]
        self._relations = relations[:, : interaction.relation_dim]
        self._squares, self._device = tables[1::2], entities.device
        self.chunk_size = _BATCHES_PER_CHUNK * loss.triples_per_batch

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        parts = np.array_split(triples, -(-len(triples) // self._loss.triples_per_batch))
        rates = np.linspace(chunk.first_rate, chunk.last_rate, len(parts), endpoint=False)
        losses, start, terms = [], chunk.start, 0
        for part, rate in zip(parts, rates.tolist(), strict=True):
            batch = self._loss.batch(part, chunk.key, start)
            losses.append(self.step(batch, rate))
            start, terms = start + len(part), terms + len(batch.queries)
        return torch.stack(losses).sum().item(), terms

    @torch.enable_grad()
    def step(self, batch: Batch, rate: float) -> Tensor:
        interaction, count = self._interaction, len(batch.queries)
        numbers = np.concatenate([batch.queries[:, 1], batch.queries[:, 0], batch.candidates])
        directed, rows = sent(numbers, self._device).long().tensor_split([count])
        relation_rows = directed % len(self._relations)
        entities = self._entities.index_select(0, rows).requires_grad_()
        relations = self._relations.index_select(0, relation_rows).requires_grad_()
        heads, candidates = entities.tensor_split([count])
        if isinstance(self._loss, MarginRankingLoss):
            is_derived = (relation_rows != directed)[:, None]  # inverses have no rows in the table
            oriented = torch.where(is_derived, interaction.inverse(relations), relations)
            true, false = interaction.score(heads, oriented, candidates.unflatten(0, (2, -1)))
            loss = functional.relu(self._loss.margin - true + false).sum()
            loss.backward()
            _sgd(self._entities, rows, _gradient(entities), rate)
            _sgd(self._relations, relation_rows, _gradient(relations), rate)
            self._entities[rows] = functional.normalize(self._entities[rows], dim=1)
        else:
            scores = interaction.score_block(heads, relations, candidates)
            loss = self._cross_entropy(self._loss, batch, scores)
            # Each head is also the answer to its triple's other query, and is charged for both.
            on_heads, on_relations = interaction.penalties(heads, relations)
            (loss + self._penalty * (2 * on_heads + on_relations)).backward()
            _adagrad(self._entities, self._squares[0], rows, _gradient(entities), rate)
            _adagrad(self._relations, self._squares[1], relation_rows, _gradient(relations), rate)
        if interaction.is_constrained:
            self._relations[relation_rows] = interaction.constrained(self._relations[relation_rows])
        return loss.detach()

    def _cross_entropy(self, loss: SampledSoftmaxLoss, batch: Batch, scores: Tensor) -> Tensor:
        bonuses, log_weights = sent(np.stack(loss.offsets(batch)), self._device)
        answers = sent(batch.answers, self._device)
        heads = answers.roll(len(answers) // 2)
        weights = log_weights.repeat(len(answers), 1)
        weights.scatter_(1, heads[:, None], self._interaction.head_log_weight)
        weights.scatter_(1, answers[:, None], 0)
        return functional.cross_entropy(scores + (weights + bonuses), answers, reduction="sum")


def _gradient(leaf: Tensor) -> Tensor:
    """A distance of exactly 0 has no slope, and autograd says NaN. A NaN loss is still reported."""
    assert leaf.grad is not None, "the loss depends on it"
    return leaf.grad.nan_to_num_(0)


def _sgd(table: Tensor, rows: Tensor, gradients: Tensor, rate: float) -> None:
    """A distance near 1 has a curvature near 1, so a step's stiffness is about its rate."""
    add_damped(table, rows, -rate * gradients, rate * gradients.any(1).float())


def _adagrad(table: Tensor, squares: Tensor, rows: Tensor, gradients: Tensor, rate: float) -> None:
    squares.index_add_(0, rows, gradients.square())
    sizes = squares.index_select(0, rows).sqrt_().add_(_TINY)
    table.index_add_(0, rows, gradients / sizes, alpha=-rate)
