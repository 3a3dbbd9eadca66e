"""The pretraining losses, and the accuracy of entity prediction, on held-out text."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from wordknit.encoder.models.heads import IGNORED, ForPreTraining


@torch.no_grad()
def held_out_figures(
    network: ForPreTraining, batches: Iterable[dict[str, Tensor]]
) -> dict[str, Any]:
    """A kept entity can be copied, so the removed and the replaced ones are counted apart."""
    sums: dict[str, float] = dict.fromkeys([*network.losses, "chance"], 0.0)
    counts, hits = Counter[str](), Counter[str]()
    network.eval()
    for tensors in batches:
        batch = {name: tensor.to(network.device) for name, tensor in tensors.items()}
        output, labels = network(**batch), batch.get("entity_labels", torch.empty(0))
        is_entity, masked = labels != IGNORED, int((batch["labels"] != IGNORED).sum())
        sizes = (masked, len(batch["labels"]), int(is_entity.sum()))
        for name, size in zip(network.losses, sizes, strict=False):
            sums[name] += output[f"{name}_loss"].item() * size
            counts[name] += size
        if is_entity.any():
            candidates = batch["entity_candidates"]
            is_right = output.entity_logits[is_entity].argmax(dim=-1) == labels[is_entity]
            is_shown = batch["entity_mask"][is_entity]
            true_vectors = candidates[labels[is_entity]]
            is_true = (batch["entity_vectors"][is_entity] == true_vectors).all(dim=-1)
            fates = {"kept": is_shown & is_true, "removed": ~is_shown}
            for name, mask in (fates | {"replaced": is_shown & ~is_true}).items():
                counts[name] += int(mask.sum())
                hits[name] += int(is_right[mask].sum())
            sums["chance"] += len(is_right) / len(candidates)

    def mean(total: float, name: str) -> float | None:
        return round(total / counts[name], 5) if counts[name] else None

    figures: dict[str, Any] = {name: mean(sums[name], name) for name in network.losses}
    if "entity" in figures:
        rates = {name: mean(hits[name], name) for name in ("kept", "removed", "replaced")}
        figures["entity_accuracy"] = rates | {"chance": mean(sums["chance"], "entity")}
    return figures
