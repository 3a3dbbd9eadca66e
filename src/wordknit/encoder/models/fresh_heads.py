"""A good start for the pretraining heads that a base lacks, as sentence-embedding models do."""

import torch

from wordknit.encoder.data.pairs import Pool
from wordknit.encoder.models.backbones import Start

_POOLER_SPREAD = 0.05
_HELD_SHARE = 0.3
_MOST_HELD_STEPS = 300
_MLM_HEAD = "cls.predictions.transform.dense.weight"


def held_steps(start: Start, steps: int) -> int:
    """Return how long the base's weights stay as they are, while a new MLM head finds its feet."""
    return (
        min(int(_HELD_SHARE * steps), _MOST_HELD_STEPS) if _MLM_HEAD in start.fresh_weights else 0
    )


@torch.no_grad()
def start_fresh_heads(start: Start, pool: Pool) -> None:
    """Spare the base's layers from bending to fit a head of random numbers."""
    network = start.network
    if _MLM_HEAD in start.fresh_weights:
        # Score a token by its frequency, and by how its embedding matches the hidden state.
        head = network.cls.predictions
        ids = [token for pair in pool.pairs for token in pair.first.ids + pair.second.ids]
        counts = torch.tensor(ids).bincount(minlength=network.config.vocab_size) + 0.5
        head.bias.copy_((counts / counts.sum()).log())
        torch.nn.init.eye_(head.transform.dense.weight)
        # The head scores with the embeddings, and would drag all of them along at every step.
        network.bert.embeddings.word_embeddings.requires_grad_(False)
    if "cls.seq_relationship.weight" in start.fresh_weights:
        # Nothing has used such a model's pooler, and little gets through it to learn from.
        network.bert.pooler.dense.weight.normal_(std=_POOLER_SPREAD)
        start.fresh_weights.update(["bert.pooler.dense.weight", "bert.pooler.dense.bias"])
