"""Every model and loss in PyTorch, for a GPU. Autograd finds the gradients.

The batches are those that the CPU's kernels would get. A step never waits for the device.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wordknit.entities.interactions import Interaction
from wordknit.entities.losses import Batch
from wordknit.entities.margin import MarginLoss
from wordknit.entities.softmax import SoftmaxLoss
from wordknit.entities.tensors import all_scores, constrained, penalties
from wordknit.entities.triples import Triples
from wordknit.sgd.gpu import add_damped, sent
from wordknit.sgd.schedule import Chunk

_BATCHES_PER_CHUNK = 16
_TINY = 1e-10


class BatchedSteps:
    def __init__(
        self,
        interaction: Interaction,
        loss: SoftmaxLoss | MarginLoss,
        tables: list[Tensor],
        penalty: float,
    ) -> None:
        """`tables` are laid out as `Weights.state` has them."""
        self._interaction, self._loss, self._penalty = interaction, loss, penalty
        entities, relations = tables[0], tables[len(tables) // 2]
        self._entities = entities[:, : interaction.dim]
        self._relations = relations[:, : interaction.relation_dim]
        self._squares, self._place = tables[1::2], entities.device
        self._signs = sent(interaction.inverse_signs(), self._place)
        self.chunk_size = _BATCHES_PER_CHUNK * loss.triples_per_batch

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        """Return the summed loss, without the penalty, and its number of terms."""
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
        count = len(batch.queries)
        numbers = np.concatenate([batch.queries[:, 1], batch.queries[:, 0], batch.candidates])
        directed, rows = sent(numbers, self._place).long().tensor_split([count])
        relation_rows = directed % len(self._relations)
        vectors = self._entities.index_select(0, rows).requires_grad_()
        links = self._relations.index_select(0, relation_rows).requires_grad_()
        sources, candidates = vectors.tensor_split([count])
        if isinstance(self._loss, MarginLoss):
            # An inverse has no row of its own here, but is its relation with some signs changed.
            turned = torch.where((relation_rows != directed)[:, None], links * self._signs, links)
            true, false = self._interaction.score(sources, turned, candidates.unflatten(0, (2, -1)))
            loss = functional.relu(self._loss.margin - true + false).sum()
            loss.backward()
            self._descend_plainly(rows, vectors, relation_rows, links, rate)
        else:
            scores = all_scores(self._interaction, sources, links, candidates)
            loss = self._cross_entropy(self._loss, batch, scores)
            # Each source is also the answer to its triple's other query, and is charged for both.
            on_sources, on_links = penalties(self._interaction, sources, links)
            (loss + self._penalty * (2 * on_sources + on_links)).backward()
            _adagrad(self._entities, self._squares[0], rows, _gradient(vectors), rate)
            _adagrad(self._relations, self._squares[1], relation_rows, _gradient(links), rate)
        if self._interaction.is_constrained:
            moved = self._relations[relation_rows]
            self._relations[relation_rows] = constrained(self._interaction, moved)
        return loss.detach()

    def _cross_entropy(self, loss: SoftmaxLoss, batch: Batch, scores: Tensor) -> Tensor:
        bonuses, log_weights = sent(np.stack(loss.offsets(batch)), self._place)
        answers = sent(batch.answers, self._place)
        sources = answers.roll(len(answers) // 2)
        weights = log_weights.repeat(len(answers), 1)
        weights.scatter_(1, sources[:, None], self._interaction.source_log_weight)
        weights.scatter_(1, answers[:, None], 0)
        return functional.cross_entropy(scores + (weights + bonuses), answers, reduction="sum")

    def _descend_plainly(
        self, rows: Tensor, vectors: Tensor, relation_rows: Tensor, links: Tensor, rate: float
    ) -> None:
        """A distance near 1 has a curvature near 1, so a step's stiffness is about its rate."""
        for table, own, taken in (
            (self._entities, rows, vectors),
            (self._relations, relation_rows, links),
        ):
            gradient = _gradient(taken)
            add_damped(table, own, -rate * gradient, rate * gradient.any(1).float())
        self._entities[rows] = functional.normalize(self._entities[rows], dim=1)


def _gradient(leaf: Tensor) -> Tensor:
    """A distance of exactly 0 has no slope, and autograd says NaN. A NaN loss is still reported."""
    assert leaf.grad is not None, "the loss depends on it"
    return leaf.grad.nan_to_num_(0)


def _adagrad(table: Tensor, squares: Tensor, rows: Tensor, gradients: Tensor, rate: float) -> None:
    squares.index_add_(0, rows, gradients.square())
    sizes = squares.index_select(0, rows).sqrt_().add_(_TINY)
    table.index_add_(0, rows, gradients / sizes, alpha=-rate)
