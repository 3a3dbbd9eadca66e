"""ERNIE (Zhang et al., 2019, "Enhanced Language Representation with Informative Entities").

The base model's lower layers are the T-Encoder (Eq. 1). Its upper layers, each joined by an
`Aggregator`, are the K-Encoder (Eq. 2). An aggregator (Eq. 6) computes

    w̃ = MH-ATT(tokens)          ẽ = MH-ATT(entities)                                    Eq. 3
    h = σ(W̃t·w̃ + W̃e·ẽ + b̃)      w = σ(Wt·h + bt)       e = σ(We·h + be)                 Eq. 4
    h = σ(W̃t·w̃ + b̃)             w = σ(Wt·h + bt)       at a token without an entity     Eq. 5

The tokens' attention is the layer's, and W̃t, b̃, Wt and bt are its feed-forward block. The rest is
new: `entity_attention`, `entity_in` (W̃e) and `entity_out` (We, be). Pretraining adds the denoising
entity auto-encoder, dEA (Eq. 7). What wordknit adds to the paper is in `entity_features`.
"""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization as init
from transformers.utils.generic import ModelOutput, can_return_tuple

from wordknit.encoder.models.backbones import (
    FusionConfig,
    FusionModel,
    FusionPreTrainedModel,
    ZeroInitLinear,
    feed_forward_of,
    forward_state,
    layers_of,
    new_backbone,
    residual_blocks_of,
)
from wordknit.encoder.models.entity_features import (
    FeatureEmbedding,
    Links,
    Projection,
    bag_of_words,
    linear_inputs,
    linear_width,
)
from wordknit.encoder.models.heads import (
    IGNORED,
    ForPreTraining,
    PreTrainingOutput,
    mean_cross_entropy,
)
from wordknit.encoder.models.task_heads import ForTask
from wordknit.errors import SettingsError

_ROWS_AT_ONCE = 16_384
_WITHOUT_ENTITIES = (
    "This batch has no entities, so the model answers without its graph. "
    "Open it with wordknit.load, or make its batches with wordknit.encoder.Collator: "
    "a tokenizer or a pipeline links nothing."
)


class WordknitErnieConfig(FusionConfig):
    # The Auto classes go by this and by the class's name. Plain "ernie" is Baidu's model to them.
    model_type = "wordknit-ernie"

    entity_dim: int = 100
    #: The width of the hashed entity features.
    feature_dim: int = 0
    #: Whether it reads the entities' descriptions.
    reads_words: bool = False
    #: False in a task that does without the features, since they were irrelevant to it.
    reads_facts: bool = True
    entity_attention_heads: int = 4
    #: The depth of the K-Encoder, M. None is the upper half of the base.
    knowledge_layers: int | None = None
    #: "residual" keeps the base's residuals and LayerNorms around the fusion; "paper" has neither.
    fusion: str = "residual"

    @property
    def has_features(self) -> bool:
        """Without any, it reads the graph embedding alone, as in the paper."""
        return bool(self.feature_dim or self.reads_words)

    @property
    def aggregates_vectors(self) -> bool:
        """Even without facts, two entities may bear on a label together, as no linear test sees."""
        return self.reads_facts or self.task in ("relation", "pair")

    @property
    def knowledge_depth(self) -> int:
        halved = -(-self.num_hidden_layers // 2)
        return halved if self.knowledge_layers is None else self.knowledge_layers


@dataclass
class ErnieOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, tokens, hidden_size)
    pooler_output: Tensor | None = None  # (batch, hidden_size), if the base has a pooler
    entity_hidden_state: Tensor | None = None  # (batch, slots, entity_dim); zero in empty slots
    hidden_states: tuple[Tensor, ...] | None = None  # the embeddings, then each layer's tokens


class Alignment(NamedTuple):
    """The paper's f(w) = e. No shape depends on the data, which suits a GPU and ONNX."""

    mask: Tensor  # (batch, slots); false in an empty slot
    positions: Tensor  # of each slot's token

    def matrix(self, tokens: Tensor) -> Tensor:
        """Return (batch, tokens, slots), with a 1 where an entity belongs to a token."""
        places = torch.arange(tokens.shape[1], device=tokens.device)[:, None]
        return ((places == self.positions[:, None]) & self.mask[:, None]).to(tokens.dtype)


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


class EntityAttention(nn.Module):
    """MH-ATT among a text's entities (Eq. 3). The heads need not divide their width."""

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__()
        self.heads = config.entity_attention_heads
        self.dropout = config.attention_probs_dropout_prob
        inner = self.heads * -(-config.entity_dim // self.heads)
        self.query = nn.Linear(config.entity_dim, inner)
        self.key = nn.Linear(config.entity_dim, inner)
        self.value = nn.Linear(config.entity_dim, inner)
        self.output = nn.Linear(inner, config.entity_dim)

    def forward(self, entities: Tensor, alignment: Alignment) -> Any:
        mask = alignment.mask
        query, key, value = (
            project(entities).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        # An empty slot sees itself, so that a text without entities has no softmax over nothing.
        itself = (slots := torch.arange(mask.shape[1], device=mask.device)) == slots[:, None]
        attended = functional.scaled_dot_product_attention(
            query, key, value, mask[:, None, None, :] | itself, self.dropout * self.training
        )
        return self.output(attended.transpose(1, 2).flatten(2))


class Aggregator(nn.Module):
    """The entities' side of a K-Encoder layer, just as in the paper: `encoder.fusion=paper`."""

    def __init__(self, config: WordknitErnieConfig, up: nn.Linear, down: nn.Linear) -> None:
        """`up` (W̃t) and `down` (Wt) stay the layer's. In a gated block their widths differ."""
        super().__init__()
        self.entity_attention = EntityAttention(config)
        self.entity_in = self.new_entity_in(config.entity_dim, up.out_features)
        self.entity_out = nn.Linear(down.in_features, config.entity_dim)

    def new_entity_in(self, entity_dim: int, width: int) -> nn.Linear:
        return nn.Linear(entity_dim, width, bias=False)

    def attend(self, entities: Tensor, alignment: Alignment) -> Any:
        """Return ẽ (Eq. 3)."""
        return self.entity_attention(entities, alignment)

    def fuse(self, up: nn.Linear, tokens: Tensor, attended: Tensor, alignment: Alignment) -> Any:
        """Return W̃t·w̃ + W̃e·ẽ + b̃ (Eq. 4), without ẽ at a token that has no entity (Eq. 5)."""
        biases = [bias for bias in (up.bias, self.entity_in.bias) if bias is not None]
        bias = sum(biases[1:], biases[0]) if biases else None
        summed = functional.linear(tokens, up.weight, bias)
        from_entities = functional.linear(attended, self.entity_in.weight)
        return torch.baddbmm(summed, alignment.matrix(summed), from_entities)

    def output(self, hidden: Tensor, attended: Tensor) -> Any:
        """Return e = σ(We·h + be) (Eq. 4)."""
        return functional.gelu(self.entity_out(hidden))


class ResidualAggregator(Aggregator):
    """The form of the authors' released model, with residuals: `encoder.fusion=residual`.

    The tokens keep those of the layer. W̃e starts at zero, so a new ERNIE equals its base.

        ẽ = LayerNorm(entities + MH-ATT(entities))      e = LayerNorm(ẽ + We·h + be)
    """

    def __init__(self, config: WordknitErnieConfig, up: nn.Linear, down: nn.Linear) -> None:
        super().__init__(config, up, down)
        self.entity_attention_norm = nn.LayerNorm(config.entity_dim, config.layer_norm_eps)
        self.entity_output_norm = nn.LayerNorm(config.entity_dim, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def new_entity_in(self, entity_dim: int, width: int) -> nn.Linear:
        return ZeroInitLinear(entity_dim, width)

    def attend(self, entities: Tensor, alignment: Alignment) -> Any:
        attended = self.dropout(self.entity_attention(entities, alignment))
        return self.entity_attention_norm(entities + attended)

    def output(self, hidden: Tensor, attended: Tensor) -> Any:
        return self.entity_output_norm(attended + self.dropout(self.entity_out(hidden)))


AGGREGATORS = {"residual": ResidualAggregator, "paper": Aggregator}


@dataclass
class _EntityStream:
    """The entities of one forward pass, on their way up the K-Encoder."""

    aggregators: Any  # by the depth of their layer
    alignment: Alignment
    entities: Tensor  # (batch, slots, entity_dim), as they left the last aggregator
    embed: Any = None  # gives what the features add to so many tokens
    attended: Any = None  # ẽ, in the layer under way


class _FusingLinear(nn.Linear):
    """What a layer's W̃t becomes. A hook would have to pass over its wide output a second time."""

    depth: str

    def forward(self, tokens: Tensor) -> Any:
        stream: _EntityStream = forward_state()
        aggregator = stream.aggregators[self.depth]
        stream.attended = aggregator.attend(stream.entities, stream.alignment)
        return aggregator.fuse(self, tokens, stream.attended, stream.alignment)


def _output_entities(depth: str, down: nn.Module, inputs: tuple[Tensor]) -> None:
    """A hook before Wt, whose input is h."""
    stream: _EntityStream = forward_state()
    hidden = stream.alignment.matrix(inputs[0]).mT @ inputs[0]
    entities = stream.aggregators[depth].output(hidden, stream.attended)
    stream.entities = entities * stream.alignment.mask[..., None]


def _add_features(layer: nn.Module, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A hook before the first layer. Some families pass it the tokens by keyword."""
    tokens = inputs[0] if inputs else keywords["hidden_states"]
    tokens = tokens + forward_state().embed(tokens.shape[1])
    return (
        ((tokens, *inputs[1:]), keywords) if inputs else ((), keywords | {"hidden_states": tokens})
    )


class _WithoutResidual(nn.Module):
    """Takes the place of LayerNorm(dense(x) + residual), since Eq. 3 to 5 have neither."""

    def __init__(self, dense: nn.Module, activation: nn.Module) -> None:
        super().__init__()
        self.dense, self.activation = dense, activation

    def forward(self, hidden: Tensor, residual: Tensor) -> Any:
        return self.activation(self.dense(hidden))


def _join_aggregator(layer: Any, depth: str, config: WordknitErnieConfig) -> Aggregator:
    """Make a layer of the base into one of the K-Encoder. Return its entities' side."""
    up, down = map(layer.get_submodule, feed_forward_of(layer, config))
    up.__class__, up.depth = _FusingLinear, depth
    down.register_forward_pre_hook(partial(_output_entities, depth))
    if config.fusion == "paper":
        if not (blocks := residual_blocks_of(layer)):
            raise SettingsError(
                "encoder.fusion=paper rebuilds layers of BERT's shape, and a "
                f"{config.base_model_type} model has others.\nSet encoder.fusion=residual, or "
                "encoder.base to a BERT, RoBERTa, ELECTRA or DeBERTa."
            )
        for name, activation in zip(blocks, (nn.Identity(), nn.GELU()), strict=True):
            layer.set_submodule(name, _WithoutResidual(layer.get_submodule(name).dense, activation))
    return AGGREGATORS[config.fusion](config, up, down)


class WordknitErniePreTrainedModel(FusionPreTrainedModel):
    config: WordknitErnieConfig
    config_class = WordknitErnieConfig

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Projection):
            init.zeros_(module.weight)
        if isinstance(module, EntityScaler):
            init.zeros_(module.mean)
            init.ones_(module.scale)


class WordknitErnieModel(WordknitErniePreTrainedModel, FusionModel):
    """Returns a vector for each token and one for each entity. The entity table stays outside."""

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__(config)
        if config.fusion not in AGGREGATORS:
            raise SettingsError(
                f"fusion must be one of {list(AGGREGATORS)}, not {config.fusion!r}."
            )
        self.entity_scaler = EntityScaler(config.entity_dim)
        k_encoder = list(enumerate(layers_of(self.backbone)))[-config.knowledge_depth :]
        self.aggregators = nn.ModuleDict(
            {str(depth): _join_aggregator(layer, str(depth), config) for depth, layer in k_encoder}
        )
        if config.has_features:
            self.entity_embedding = FeatureEmbedding(config)
            layers_of(self.backbone)[0].register_forward_pre_hook(_add_features, with_kwargs=True)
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
        entity_features: Tensor | None = None,
        entity_ends: Tensor | None = None,
        entity_weights: Tensor | None = None,
        entity_words: Tensor | None = None,
    ) -> ErnieOutput:
        """Encode a batch. The first three arguments are the tokenizer's.

        `entity_vectors` (batch, slots, entity_dim) are rows of the entity table,
        `entity_positions` (batch, slots) the first token of each one's mention, and
        `entity_mask` (batch, slots) is false for the slots that are padding. The last four have
        each slot's features, its mention's end, its link's weight and its description's subwords.
        """
        if entity_vectors is None:
            warnings.warn(_WITHOUT_ENTITIES, stacklevel=1)
            entity_vectors = input_ids.new_zeros(len(input_ids), 0, self.config.entity_dim)
            entity_positions = input_ids.new_zeros(len(input_ids), 0)
        if entity_positions is None:
            raise ValueError(
                "entity_vectors need entity_positions, the token that each belongs to."
            )
        if entity_mask is None:
            entity_mask = torch.ones_like(entity_positions)
        alignment = Alignment(entity_mask.bool(), entity_positions)
        entities = self.entity_scaler(entity_vectors.to(self.dtype))
        stream = _EntityStream(self.aggregators, alignment, entities)
        if self.config.has_features:
            features = entity_features, entity_ends, entity_weights, entity_words
            links = self.links(entity_vectors, entity_positions, entity_mask, *features)
            stream.entities = self.config.aggregates_vectors * links.weights * entities
            stream.embed = partial(self.entity_embedding, links)
        output = self.run_backbone(
            stream, input_ids, attention_mask, token_type_ids, output_hidden_states
        )
        pooled = output.get("pooler_output")
        return ErnieOutput(output.last_hidden_state, pooled, stream.entities, output.hidden_states)

    def links(
        self,
        entity_vectors: Tensor,
        entity_positions: Tensor,
        entity_mask: Tensor | None = None,
        entity_features: Tensor | None = None,
        entity_ends: Tensor | None = None,
        entity_weights: Tensor | None = None,
        entity_words: Tensor | None = None,
        **_: Any,
    ) -> Links:
        """Take the arguments of `forward`. By default a link is sure, and one token long."""
        vectors = self.entity_scaler(entity_vectors.to(self.dtype))
        if entity_features is None:
            entity_features = vectors.new_zeros(*entity_positions.shape, self.config.feature_dim)
        if self.config.reads_words:
            ids = entity_positions[..., None][..., :0] if entity_words is None else entity_words
            words = bag_of_words(self.get_input_embeddings(), ids)
            entity_features = torch.cat([entity_features, words], dim=-1)
        weights = torch.ones_like(entity_positions) if entity_weights is None else entity_weights
        weights = weights if entity_mask is None else weights * entity_mask.bool()
        ends = entity_positions + 1 if entity_ends is None else entity_ends
        features, weights = entity_features.to(self.dtype), weights.to(self.dtype)
        links = Links.of(features, vectors, weights, entity_positions, ends)
        return links if self.config.reads_facts else links.without_facts()

    def without_entities(self) -> Any:
        """Return a copy of the base model. `encoder.fusion=paper` has rebuilt its layers."""
        base = new_backbone(self.config)
        del base.config.entity_dim  # or a head would expect the entities' output
        base.load_state_dict(self.backbone.state_dict())
        return base


class WordknitErnieForPreTraining(WordknitErniePreTrainedModel, ForPreTraining):
    body = WordknitErnieModel
    losses = ("mlm", "nsp", "entity")

    def add_heads(self) -> None:
        # From zero it starts at chance, not confidently wrong.
        self.entity_head = ZeroInitLinear(self.config.hidden_size, self.config.entity_dim)

    def forward(  # type: ignore[override]
        self,
        *,
        labels: Tensor,
        next_sentence_label: Tensor,
        entity_candidates: Tensor,
        entity_labels: Tensor,
        **inputs: Tensor,
    ) -> PreTrainingOutput:
        """Add the loss of dEA, p(e | w) = softmax(linear(w)·e) (Eq. 7), to BERT's two.

        `entity_candidates` (candidates, entity_dim) are the batch's true entities, and
        `entity_labels` (batch, slots) says which belongs at each of `entity_positions`, also where
        `entity_mask` hides it from the network. A label of -100 is ignored.
        """
        encoded = self.base_model(**inputs)
        text = self.text_losses(encoded, labels, next_sentence_label)
        positions = inputs["entity_positions"][..., None]
        aligned = encoded.last_hidden_state.take_along_dim(positions, dim=1)
        logits = self.entity_head(aligned) @ self.base_model.entity_scaler(entity_candidates).T
        has_entity = entity_labels != IGNORED
        dea = mean_cross_entropy(logits[has_entity], entity_labels[has_entity])
        return PreTrainingOutput(text["loss"] + dea, text.mlm_loss, text.nsp_loss, dea, logits)


class WordknitErnieForTask(WordknitErniePreTrainedModel, ForTask):
    body = WordknitErnieModel

    def add_heads(self) -> None:
        if self.config.has_features:
            self.linear_model = Projection(linear_width(self.config), len(self.labels))
            self.linear_model.requires_grad_(False)  # `finetune` fits it apart

    @torch.no_grad()
    def copy_plain(self, plain: ForTask) -> None:
        """Answer just as a task that was fine-tuned from `without_entities` does."""
        self.base_model.backbone.load_state_dict(plain.base_model.state_dict())
        for aggregator in self.base_model.aggregators.values():
            aggregator.entity_in.weight.zero_()
            aggregator.entity_in.bias.zero_()
        head, for_entities = plain.task_head, (0, self.config.entity_dim)
        self.task_head.weight.copy_(functional.pad(head.weight, for_entities))
        self.task_head.bias.copy_(head.bias)

    def read(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        logits, hidden_states = super().read(inputs)
        if "entity_vectors" in inputs and self.config.has_features and not self.training:
            # A product of experts. Trained together, one would leave the other nothing to learn.
            links, anchors = self.base_model.links(**inputs), inputs.get("anchors")
            rows = linear_inputs(self.config.task, links, anchors, inputs.get("anchor_slots"))
            logits = logits + self.linear_model(rows)
        return logits, hidden_states
