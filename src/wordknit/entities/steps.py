"""One step of any model under any loss."""

import threading

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.interactions import Interaction
from wordknit.entities.losses import Batch, Loss
from wordknit.entities.triples import Triples
from wordknit.entities.weights import Weights
from wordknit.nearest import Matrix
from wordknit.sgd.schedule import Chunk


class Steps(threading.local):
    """Each thread that uses one runs `__init__` again, and so gets working memory of its own."""

    def __init__(
        self, interaction: Interaction, loss: Loss, weights: Weights, penalty: float
    ) -> None:
        self._interaction, self._loss, self._weights = interaction, loss, weights
        self._penalty, self.chunk_size = penalty, loss.triples_per_batch
        self._comparison, self._slopes = interaction.comparison(loss.block), loss.block.cells()

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]:
        """Return the summed loss, without the penalty, and its number of terms."""
        batch = self._loss.batch(triples, chunk.key, chunk.start)
        with np.errstate(all="ignore"):  # divergence is reported elsewhere
            return self._step(batch, chunk.first_rate), len(batch.queries)

    def _step(self, batch: Batch, rate: float) -> float:
        interaction, (entities, relations) = self._interaction, self._weights
        source_rows, relation_rows = batch.queries[:, 0], batch.queries[:, 1] % len(relations.table)
        # An inverse that has no row of its own is its relation with some signs changed.
        is_mirrored = relation_rows != batch.queries[:, 1]
        sources, links = entities.take(source_rows), relations.take(relation_rows)
        self._mirror(links, is_mirrored)

        self._comparison.ask(interaction.queries(sources, links))
        scores = self._comparison.scores(entities.take(batch.candidates))
        loss = self._loss.differentiate(batch, scores, self._slopes)
        by_queries, by_candidates = self._comparison.gradients(self._slopes)
        by_sources, by_links = interaction.gradients(sources, links, by_queries)
        if self._penalty:
            on_sources, on_links = interaction.penalty_gradients(sources, links)
            # Each source is also the answer to its triple's other query, and is charged for both.
            by_sources = by_sources + 2 * self._penalty * on_sources
            by_links = by_links + self._penalty * on_links

        rows = np.append(source_rows, batch.candidates)
        entities.descend(rows, np.vstack([by_sources, by_candidates]), rate)
        self._mirror(by_links, is_mirrored)
        relations.descend(relation_rows, by_links, rate)
        if interaction.is_constrained:
            moved = np.unique(relation_rows[relations.movable(relation_rows)])
            relations.vectors[moved] = interaction.constrained(relations.take(moved))
        return loss

    def _mirror(self, links: Matrix, is_mirrored: NDArray[np.bool]) -> None:
        if is_mirrored.any():
            links[is_mirrored] *= self._interaction.inverse_signs()
