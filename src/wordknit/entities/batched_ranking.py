"""Ranking in PyTorch, for a GPU."""

import numpy as np
import torch
from numpy.typing import NDArray

from wordknit.entities.scoring import Scorer
from wordknit.entities.tensors import all_scores, is_product
from wordknit.entities.triples import Triples
from wordknit.sgd.gpu import sent

_SCORES_AT_ONCE = 1 << 27
_VALUES_AT_ONCE = {"cpu": 1 << 20, "cuda": 1 << 26}
_MOST_QUERIES = 1_024


class BatchedRanker:
    def __init__(self, scorer: Scorer, place: str) -> None:
        self._interaction, entities, relations = scorer
        self._entities, self._relations = (
            torch.tensor(own, device=place) for own in (entities, relations)
        )
        self.queries_at_once = int(np.clip(_SCORES_AT_ONCE // len(entities), 1, _MOST_QUERIES))

    def leads(self, queries: Triples, known: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return how many rivals beat each answer, less those it beats; NaN if a score is flawed.

        `known` has two rows: places among `queries`, and the entities that are no rivals there.
        """
        interaction, place = self._interaction, self._entities.device
        heads, relations, answers = sent(queries, place).long().T
        given = self._entities[heads].double(), self._relations[relations].double()
        for_each = max(len(queries) * (1 if is_product(interaction) else interaction.dim), 1)
        size = max(_VALUES_AT_ONCE[place.type] // max(for_each, interaction.dim), 1)
        # A product's last bits vary with a cell's place. Rounded to float32, equal vectors tie.
        blocks = (own.double() for own in self._entities.split(size))
        scores = torch.cat([all_scores(interaction, *given, own).float() for own in blocks], dim=1)
        signs = (scores - scores.gather(1, answers[:, None])).sign_()
        signs[tuple(sent(known, place))] = 0
        leads = signs.sum(1, dtype=torch.float64).where(scores.isfinite().all(1), torch.nan)
        return leads.cpu().numpy()
