"""Ranking in PyTorch, for a GPU."""

import numpy as np
import torch
from numpy.typing import NDArray

from wordknit.entities.models.base import Scorer
from wordknit.entities.triples import Triples
from wordknit.sgd.gpu import sent

Indices = NDArray[np.int64]

_SCORES_AT_ONCE = 1 << 27
_VALUES_AT_ONCE = {"cpu": 1 << 20, "cuda": 1 << 26}
_MOST_QUERIES = 1_024


class BatchedRanker:
    def __init__(self, scorer: Scorer, device: str) -> None:
        self._interaction, entities, relations = scorer
        self._entities = torch.tensor(entities, device=device)
        self._relations = torch.tensor(relations, device=device)
        self.queries_at_once = int(np.clip(_SCORES_AT_ONCE // len(entities), 1, _MOST_QUERIES))

    def deficits(self, queries: Triples, known: tuple[Indices, ...]) -> NDArray[np.float64]:
        """Do what the evaluator's kernel does. A query with a score that is not finite gets NaN."""
        interaction, device = self._interaction, self._entities.device
        heads, relations, answers = sent(queries, device).long().T
        given = self._entities[heads].double(), self._relations[relations].double()
        per_tail = len(queries) * (1 if interaction.is_matrix_product else interaction.dim)
        size = max(_VALUES_AT_ONCE[device.type] // max(per_tail, interaction.dim), 1)
        # A product's last bits vary with a cell's place. Rounded to float32, equal vectors tie.
        blocks = (tails.double() for tails in self._entities.split(size))
        scores = torch.hstack([interaction.score_block(*given, tails).float() for tails in blocks])
        signs = (scores - scores.gather(1, answers[:, None])).sign_()
        signs[tuple(sent(_filtered_cells(*known), device))] = 0
        deficits = signs.sum(1, dtype=torch.float64).where(scores.isfinite().all(1), torch.nan)
        return deficits.cpu().numpy()


def _filtered_cells(entities: Indices, starts: Indices, stops: Indices) -> Indices:
    """Return a row of queries over a row of their known answers."""
    counts = stops - starts
    queries = np.repeat(np.arange(len(counts)), counts)
    indices = np.arange(len(queries)) + (stops - np.cumsum(counts))[queries]
    return np.stack([queries, entities[indices]])
