"""Weight interpolation (Wortsman et al., 2022): keeping only a share of what pretraining changed.

A sentence-embedding base has no MLM head. Bending it to serve a new one costs more of what it knew
than minutes of pretraining teach it.
"""

from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_SHARES = (1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08, 0.04)
_LEAST_COSINE = 0.9  # at 0.8, MiniLM finds similar titles as well as before
_TARGETS = ("labels", "next_sentence_label", "entity_candidates", "entity_labels")


class Interpolation:
    """Make it before the first step. The base's weights move back, and those that began at zero."""

    def __init__(
        self, network: Any, new_weights: Collection[str], batches: Iterable[dict[str, Tensor]]
    ) -> None:
        self._body, in_body = network.base_model, set(network.base_model.parameters())
        self._start = {
            weight: weight.detach().to("cpu", copy=True)
            for name, weight in network.named_parameters()
            if weight in in_body and (name not in new_weights or not weight.any())
        }
        self._batches = [
            {name: batch[name].to(network.device) for name in batch if name not in _TARGETS}
            for batch in batches
        ]
        self._before = self._sentence_vectors()

    @torch.no_grad()
    def apply(self) -> float:
        """Keep the largest share that leaves the texts' vectors near the base's, and return it."""
        kept = 1.0
        for share in _SHARES:
            for weight, start in self._start.items():
                weight.lerp_(start.to(weight.device), 1 - share / kept)
            kept = share
            if self._cosine() >= _LEAST_COSINE:
                break
        return kept

    def _cosine(self) -> float:
        return float(functional.cosine_similarity(self._sentence_vectors(), self._before).mean())

    @torch.no_grad()
    def _sentence_vectors(self) -> Tensor:
        body = self._body.eval()
        return torch.cat(
            [
                (body(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1)
                for batch in self._batches
            ]
        )
