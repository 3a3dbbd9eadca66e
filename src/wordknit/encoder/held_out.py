"""How the pretraining tasks go on text that was not trained on."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from wordknit.encoder.heads import IGNORED, LOSSES, WordknitErnieForPreTraining


@torch.no_grad()
def held_out_figures(
    network: WordknitErnieForPreTraining, batches: Iterable[dict[str, Tensor]]
) -> dict[str, Any]:
    """A kept entity can be copied, so the removed and the replaced ones are counted apart."""
    sums: dict[str, float] = dict.fromkeys([*LOSSES, "chance"], 0.0)
    counts, hits = Counter[str](), Counter[str]()
    network.eval()
    for tensors in batches:
        batch = {name: tensor.to(network.device) for name, tensor in tensors.items()}
        output, labels, candidates = (
            network(**batch),
            batch["entity_labels"],
            batch["entity_candidates"],
        )
        is_entity = labels != IGNORED
        sizes = (int((batch["labels"] != IGNORED).sum()), len(labels), int(is_entity.sum()))
        for name, size in zip(LOSSES, sizes, strict=True):
            sums[name] += output[f"{name}_loss"].item() * size
            counts[name] += size
        if is_entity.any():
            is_right = output.entity_logits[is_entity].argmax(dim=-1) == labels[is_entity]
            is_shown = batch["entity_mask"][is_entity]
            is_own = (batch["entity_vectors"][is_entity] == candidates[labels[is_entity]]).all(
                dim=-1
            )
            fates = {
                "kept": is_shown & is_own,
                "removed": ~is_shown,
                "replaced": is_shown & ~is_own,
            }
            counts.update({name: int(own.sum()) for name, own in fates.items()})
            hits.update({name: int(is_right[own].sum()) for name, own in fates.items()})
            sums["chance"] += len(is_right) / len(candidates)

    def mean(total: float, name: str) -> float | None:
        return round(total / counts[name], 5) if counts[name] else None

    return {
        **{name: mean(sums[name], name) for name in LOSSES},
        "entity_accuracy": {
            **{name: mean(hits[name], name) for name in ("kept", "removed", "replaced")},
            "chance": mean(sums["chance"], "entity"),
        },
    }
