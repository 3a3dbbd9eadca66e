"""The two ways by which entity features reach a task: through the tokens, and straight to the head.

Both start at zero, so a new ERNIE still equals its base.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordknit.encoder.models.task_heads import rows_at
from wordknit.examples import Kind

_EXTRA_COLUMNS = 2  # that there is a link, and its weight
_EMBEDDING_LENGTH = _PRESENCE = 0.5  # each feature has a length of 1
# Adam moves all weights at one pace, so this sets how fast the path learns: it must have its say
# before the layers have memorised a few hundred examples.
_INTO_TOKENS = 2


class Links(NamedTuple):
    """A batch's links. An empty slot's row and weight are zero."""

    rows: Tensor  # (batch, slots, width)
    weights: Tensor  # (batch, slots, 1)
    starts: Tensor  # (batch, slots), in tokens
    ends: Tensor

    @staticmethod
    def width(config: Any) -> int:
        words = config.reads_words * getattr(config, "embedding_size", config.hidden_size)
        return int(config.feature_dim + words + config.entity_dim + _EXTRA_COLUMNS)

    @classmethod
    def of(
        cls, features: Tensor, vectors: Tensor, weights: Tensor, starts: Tensor, ends: Tensor
    ) -> Self:
        """`vectors` are standardised. A doubtful link counts for less, as it may be wrong."""
        weights, scale = weights[..., None], _EMBEDDING_LENGTH / vectors.shape[-1] ** 0.5
        columns = [features, scale * vectors, torch.full_like(weights, _PRESENCE), weights]
        return cls(weights * torch.cat(columns, dim=-1), weights, starts, ends)

    def without_facts(self) -> Self:
        """Keep only where the links are, and how sure."""
        extra = self.rows[..., -_EXTRA_COLUMNS:]
        return self._replace(rows=functional.pad(extra, (self.rows.shape[-1] - _EXTRA_COLUMNS, 0)))


def bag_of_words(embeddings: nn.Module, ids: Tensor) -> Tensor:
    """Sum the embeddings of the ids along the last axis, at unit length. An id of -1 is padding."""
    vectors = embeddings(ids.clamp(min=0)) * (ids >= 0)[..., None]
    return functional.normalize(vectors.sum(dim=-2), dim=-1)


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


def linear_width(config: Any) -> int:
    return Links.width(config) * {"relation": 2, "tagging": 3}.get(config.task, 1)


def linear_inputs(kind: Kind, links: Links, anchors: Tensor | None, slots: Tensor | None) -> Any:
    """Return what a linear model reads of each text or, in tagging, of each word of each."""
    if anchors is None or slots is None:
        # Of about one length for any number of links, but shorter for a lone doubtful one.
        return links.rows.sum(dim=1) / links.weights.norm(dim=1).clamp(min=1)
    rows = rows_at(links.rows, slots)
    if kind != "tagging":
        return rows.flatten(1)
    around = functional.pad(slots, (1, 1), value=-1)
    is_first, is_last = (other != slots for other in (around[:, :-2], around[:, 2:]))
    roles = torch.stack([is_first, ~is_first, is_last], dim=-1)
    return (roles[..., None] * rows[:, :, None]).flatten(2)
