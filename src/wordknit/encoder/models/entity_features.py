"""The two ways by which entity features reach a task: through the tokens, and straight to the head.

Both start at zero, so a new ERNIE still equals its base.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordknit.examples import Kind

_EXTRA_COLUMNS = 2  # that there is a link, and its score
_EMBEDDING_LENGTH = _PRESENCE = 0.5  # each feature has a length of 1
# Adam moves all weights at one pace, so these set how fast a path learns. Left at 1, the layers
# would have memorised a few hundred examples before the features had a say.
_INTO_TOKENS, _TO_SPANS, _TO_TEXTS = 2, 3, 15


class Links(NamedTuple):
    """A batch's links. An empty slot's row and weight are zero."""

    rows: Tensor  # (batch, slots, width)
    weights: Tensor  # (batch, slots, 1)
    starts: Tensor  # (batch, slots), in tokens
    ends: Tensor

    @staticmethod
    def width(config: Any) -> int:
        return int(config.feature_dim + config.entity_dim + _EXTRA_COLUMNS)

    @classmethod
    def of(
        cls, features: Tensor, vectors: Tensor, scores: Tensor, starts: Tensor, ends: Tensor
    ) -> Self:
        """`vectors` are standardised. A doubtful link counts for less, as it may be wrong."""
        weights, scale = scores[..., None].sqrt(), _EMBEDDING_LENGTH / vectors.shape[-1] ** 0.5
        columns = [features, scale * vectors, torch.full_like(weights, _PRESENCE), weights]
        return cls(weights * torch.cat(columns, dim=-1), weights, starts, ends)


class Projection(nn.Module):
    """Starts at zero and draws no random number, so the other weights start as without it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(outputs, inputs))

    def forward(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.weight)


class FeatureEmbedding(nn.Module):
    """Is added to every token of a mention before the first layer, as a position's embedding is."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.entity = Projection(Links.width(config), config.hidden_size)
        self.edges = Projection(2, config.hidden_size)  # its first and last token

    def forward(self, links: Links, length: int) -> Any:
        positions = torch.arange(length, device=links.rows.device)[:, None]
        starts, ends, dtype = links.starts[:, None], links.ends[:, None], links.rows.dtype
        inside = ((starts <= positions) & (positions < ends)).to(dtype)
        edges = [(positions == edge).to(dtype) @ links.weights for edge in (starts, ends - 1)]
        return _INTO_TOKENS * (inside @ self.entity(links.rows) + self.edges(torch.cat(edges, -1)))


class FeatureHead(nn.Module):
    """A linear model on the links, whose logits are added to the network's (as in Wide & Deep)."""

    def __init__(self, config: Any, labels: int) -> None:
        super().__init__()
        self.kind: Kind = config.task
        # A relation has a head and a tail, and a tagger a mention's first word and its others.
        self.roles = 2 if self.kind in ("relation", "tagging") else 1
        self.linear = Projection(Links.width(config), self.roles * labels)

    def forward(self, links: Links, anchors: Tensor | None, slots: Tensor | None) -> Any:
        if anchors is None or slots is None:
            expected = links.weights.square().sum(dim=1).clamp(min=1)  # the number of true links
            return _TO_TEXTS * self.linear(links.rows.sum(dim=1) / expected.sqrt())
        or_zeros = functional.pad(self.linear(links.rows), (0, 0, 1, 0))
        logits = or_zeros.take_along_dim(slots[..., None] + 1, dim=1)
        by_role = _TO_SPANS * logits.unflatten(-1, (self.roles, -1))
        if self.kind != "tagging":
            return by_role.diagonal(dim1=1, dim2=2).sum(dim=-1)
        starts = functional.pad(links.starts, (1, 0)).take_along_dim(slots + 1, dim=1)
        return torch.where((anchors <= starts)[..., None], by_role[:, :, 0], by_role[:, :, 1])
