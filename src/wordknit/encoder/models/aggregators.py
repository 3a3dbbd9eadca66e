"""The K-Encoder's layer, in both forms of the fusion.

The token side keeps BERT's module names, so that a BERT checkpoint loads straight into it.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.bert.modeling_bert import BertAttention, BertIntermediate, BertOutput

from wordknit.encoder.models.config import WordknitErnieConfig
from wordknit.encoder.models.layers import ZeroStartLinear


class Alignment(NamedTuple):
    """Which entity slots of a batch are in use, and the token that each belongs to."""

    mask: Tensor  # (batch, slots)
    used: Tensor  # as indices, since a GPU has to be waited for whenever a mask picks rows
    tokens: Tensor  # for each slot in use, an index into the batch's tokens laid end to end

    @classmethod
    def of(cls, positions: Tensor, mask: Tensor, length: int) -> Self:
        offsets = torch.arange(len(positions), device=positions.device)[:, None] * length
        used = mask.flatten().nonzero()[:, 0]
        return cls(mask, used, (positions + offsets).flatten()[used])

    def pick(self, slots: Tensor) -> Tensor:
        """Return a row for each slot in use."""
        return slots.flatten(0, 1).index_select(0, self.used)

    def spread(self, rows: Tensor) -> Tensor:
        """Put a row for each slot in use back in its slot, with zeros in the others."""
        slots = rows.new_zeros(self.mask.numel(), rows.shape[-1]).index_copy(0, self.used, rows)
        return slots.view(*self.mask.shape, rows.shape[-1])


class EntityAttention(nn.Module):
    """Multi-head attention among a text's entities. The heads need not divide their width."""

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__()
        self.heads = config.entity_attention_heads
        self.dropout = config.attention_probs_dropout_prob
        inner = self.heads * -(-config.entity_dim // self.heads)
        self.query = nn.Linear(config.entity_dim, inner)
        self.key = nn.Linear(config.entity_dim, inner)
        self.value = nn.Linear(config.entity_dim, inner)
        self.output = nn.Linear(inner, config.entity_dim)

    def forward(self, entities: Tensor, alignment: Alignment) -> Tensor:
        """Return a row for each slot in use."""
        mask = alignment.mask
        query, key, value = (
            project(entities).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        # An empty slot sees itself, so that a text without entities has no softmax over nothing.
        visible = mask[:, None, None, :] | torch.eye(
            mask.shape[1], dtype=torch.bool, device=mask.device
        )
        attended = functional.scaled_dot_product_attention(
            query, key, value, visible, self.dropout if self.training else 0.0
        )
        rows: Tensor = self.output(alignment.pick(attended.transpose(1, 2)).flatten(1))
        return rows


class Aggregator(nn.Module):
    """What both forms share: two attentions, and one hidden layer that tokens and entities feed."""

    def __init__(self, config: WordknitErnieConfig, entity_in: nn.Linear) -> None:
        super().__init__()
        self.attention = BertAttention(config)
        self.intermediate = BertIntermediate(config)
        self.output = BertOutput(config)
        self.entity_attention = EntityAttention(config)
        self.entity_in = entity_in
        self.entity_out = nn.Linear(config.intermediate_size, config.entity_dim)

    def fuse(self, tokens: Tensor, entities: Tensor, alignment: Alignment) -> tuple[Tensor, Tensor]:
        """Return the hidden layer at every token, and at the token of each entity."""
        dense, extra_bias = self.intermediate.dense, self.entity_in.bias
        bias = dense.bias if extra_bias is None else dense.bias + extra_bias
        summed = functional.linear(tokens.flatten(0, 1), dense.weight, bias)
        summed.index_add_(0, alignment.tokens, functional.linear(entities, self.entity_in.weight))
        hidden = self.intermediate.intermediate_act_fn(summed)
        return hidden.unflatten(0, tokens.shape[:2]), hidden[alignment.tokens]


class ResidualAggregator(Aggregator):
    """The released model's form. With `entity_in` at zero, it is a BERT layer to the tokens.

    a = BERT's attention block           u = the entity attention block
    h = GELU(W1·a + b1 + V1·u + c1)      with u = 0 at a token that has no entity
    x' = LayerNorm(a + W2·h + b2)        e' = LayerNorm(u + V2·h + c2)
    """

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__(config, ZeroStartLinear(config.entity_dim, config.intermediate_size))
        self.entity_attention_norm = nn.LayerNorm(config.entity_dim, config.layer_norm_eps)
        self.entity_output_norm = nn.LayerNorm(config.entity_dim, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(
        self, tokens: Tensor, token_bias: Tensor | None, entities: Tensor, alignment: Alignment
    ) -> tuple[Tensor, Tensor]:
        tokens = self.attention(tokens, token_bias)[0]
        attended = self.dropout(self.entity_attention(entities, alignment))
        entities = self.entity_attention_norm(alignment.pick(entities) + attended)
        hidden, entity_hidden = self.fuse(tokens, entities, alignment)
        entities = self.entity_output_norm(entities + self.dropout(self.entity_out(entity_hidden)))
        return self.output(hidden, tokens), alignment.spread(entities)


class PaperAggregator(Aggregator):
    """The equations of Zhang et al. (2019), which have no residual and no LayerNorm.

    w̃ = MH-ATT(tokens)                   ẽ = MH-ATT(entities)
    h = GELU(W̃t·w̃ + W̃e·ẽ + b̃)            without the ẽ term at a token that has no entity
    w = GELU(Wt·h + bt)                  e = GELU(We·h + be)
    """

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__(config, nn.Linear(config.entity_dim, config.intermediate_size, bias=False))
        del self.attention.output.LayerNorm, self.output.LayerNorm

    def forward(
        self, tokens: Tensor, token_bias: Tensor | None, entities: Tensor, alignment: Alignment
    ) -> tuple[Tensor, Tensor]:
        tokens = self.attention.output.dense(self.attention.self(tokens, token_bias)[0])
        entities = self.entity_attention(entities, alignment)
        hidden, entity_hidden = self.fuse(tokens, entities, alignment)
        entities = functional.gelu(self.entity_out(entity_hidden))
        return functional.gelu(self.output.dense(hidden)), alignment.spread(entities)


AGGREGATORS: dict[str, type[ResidualAggregator | PaperAggregator]] = {
    "residual": ResidualAggregator,
    "paper": PaperAggregator,
}
