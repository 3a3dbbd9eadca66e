"""ERNIE (Zhang et al. 2019): a T-Encoder of BERT layers under a K-Encoder of aggregators."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import initialization as init
from transformers.models.bert.modeling_bert import BertEmbeddings, BertLayer, BertPooler
from transformers.utils.generic import ModelOutput, can_return_tuple

from wordknit.encoder.models.aggregators import AGGREGATORS, Alignment
from wordknit.encoder.models.config import WordknitErnieConfig
from wordknit.encoder.models.layers import ExtendedBert, attention_bias
from wordknit.errors import SettingsError

_ROWS_AT_ONCE = 16_384


@dataclass
class ErnieOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, tokens, hidden_size)
    pooler_output: Tensor | None = None  # (batch, hidden_size)
    entity_hidden_state: Tensor | None = None  # (batch, slots, entity_dim); zero in empty slots
    hidden_states: tuple[Tensor, ...] | None = None  # the embeddings, then each layer's tokens


class EntityScaler(nn.Module):
    """Gives each dimension of the entity table mean 0 and variance 1, as the layers expect."""

    mean: Tensor
    scale: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(dim))
        self.register_buffer("scale", torch.ones(dim))

    def fit(self, table: NDArray[np.float32]) -> None:
        """Read it in blocks, since it may be a mapped file larger than the memory."""
        blocks = np.split(table, range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE))
        mean = sum(block.sum(0, np.float64) for block in blocks) / len(table)
        squares = sum(np.square(block - mean).sum(0) for block in blocks)
        spread = torch.tensor(squares / len(table)).sqrt()
        self.mean.copy_(torch.tensor(mean))
        self.scale.copy_(torch.where(spread > 0, spread, 1))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale


class WordknitErniePreTrainedModel(ExtendedBert):
    config: WordknitErnieConfig
    config_class = WordknitErnieConfig

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, EntityScaler):
            init.zeros_(module.mean)
            init.ones_(module.scale)


class ErnieEncoder(nn.Module):
    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__()
        if config.fusion not in AGGREGATORS:
            raise SettingsError(
                f"fusion must be one of {list(AGGREGATORS)}, not {config.fusion!r}."
            )
        if not 0 <= config.text_layers < config.num_hidden_layers:
            raise SettingsError(
                f"encoder.knowledge_layers cannot be {config.knowledge_layers}. It should be from "
                f"1 to {config.num_hidden_layers}, the number of layers in the base model."
            )
        self.text_layers = config.text_layers
        self.layer = nn.ModuleList(
            BertLayer(config) if depth < self.text_layers else AGGREGATORS[config.fusion](config)
            for depth in range(config.num_hidden_layers)
        )

    def outputs(
        self, tokens: Tensor, token_bias: Tensor | None, entities: Tensor, alignment: Alignment
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the tokens and the entities as they leave each layer."""
        for depth, layer in enumerate(self.layer):
            if depth < self.text_layers:
                tokens = layer(tokens, token_bias)
            else:
                tokens, entities = layer(tokens, token_bias, entities, alignment)
            yield tokens, entities


class WordknitErnieModel(WordknitErniePreTrainedModel):
    """Returns a vector for each token and one for each entity. The entity table stays outside."""

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__(config)
        self.embeddings = BertEmbeddings(config)
        self.entity_scaler = EntityScaler(config.entity_dim)
        self.encoder = ErnieEncoder(config)
        self.pooler = BertPooler(config)
        self.post_init()

    @can_return_tuple  # type: ignore[untyped-decorator]
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        entity_vectors: Tensor | None = None,
        entity_positions: Tensor | None = None,
        entity_mask: Tensor | None = None,
        output_hidden_states: bool | None = None,
    ) -> ErnieOutput:
        """Encode a batch. The first three arguments are BERT's.

        `entity_vectors` (batch, slots, entity_dim) are rows of the entity table,
        `entity_positions` (batch, slots) the first token of each one's mention, and
        `entity_mask` (batch, slots) is false for the slots that are padding.
        """
        tokens = self.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
        if entity_vectors is None:
            entity_vectors = tokens.new_zeros(len(tokens), 0, self.config.entity_dim)
            entity_positions = input_ids.new_zeros(len(tokens), 0)
        if entity_positions is None:
            raise ValueError(
                "entity_vectors need entity_positions, the token that each belongs to."
            )
        if entity_mask is None:
            entity_mask = torch.ones_like(entity_positions)
        alignment = Alignment.of(entity_positions, entity_mask.bool(), tokens.shape[1])
        token_bias = attention_bias(attention_mask, tokens.dtype)
        entities = self.entity_scaler(entity_vectors.to(tokens.dtype))
        earlier = []
        for output in self.encoder.outputs(tokens, token_bias, entities, alignment):
            if output_hidden_states:
                earlier.append(tokens)
            tokens, entities = output
        hidden_states = (*earlier, tokens) if output_hidden_states else None
        return ErnieOutput(tokens, self.pooler(tokens), entities, hidden_states)
