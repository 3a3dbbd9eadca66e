"""The base model inside ERNIE and ZEN. No other module knows one family of bases from another.

A base is any encoder for which `transformers` has a masked language model. It runs its own forward
pass, with its own masks and positions, and ERNIE and ZEN hook into its layers on the way.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers import initialization as init

from wordknit.errors import SettingsError
from wordknit.inference.inputs import has_token_types


class Family(NamedTuple):
    """What cannot be told from a family's modules. Each name is a path as for `get_submodule`."""

    #: The modules of the MLM head as they are applied. By default, as they were declared.
    mlm_head: tuple[str, ...] | None = None
    #: The next-sentence head in `AutoModelForPreTraining`, on the pooler. By default, a new one.
    nsp_head: str | None = None
    #: The linear maps into and out of a layer's feed-forward block. By default, its last ones.
    feed_forward: tuple[str, str] | None = None
    #: Settings that take the place of the base's. They must not change the encoder's output.
    overrides: Mapping[str, Any] = {}


#: By `model_type`. RoBERTa, XLM-RoBERTa, MPNet, ELECTRA, ModernBERT and most others need no entry.
FAMILIES = {
    "bert": Family(mlm_head=("cls.predictions",), nsp_head="cls.seq_relationship"),
    "distilbert": Family(
        mlm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")
    ),
    # Their other MLM head takes the embeddings as a second argument.
    "deberta": Family(overrides={"legacy": True}),
    "deberta-v2": Family(overrides={"legacy": True}),
}

#: What wordknit adds to a config, of any architecture.
ADDED_SETTINGS = (
    *("max_tokens", "sentence_embedding", "pair_separators"),
    *("task", "part_lengths", "whole_lengths", "background", "sure_evidence", "strict_tags"),
)

_PLAIN_VALUE = re.compile(r"[\w|+.-]*")
_NOT_OF_THE_MODEL = re.compile(r"_.*|.*_(implementation|checkpointing|weights|file|config|map)")

# Where format 1, which had only BERTs, kept the weights of ERNIE and ZEN.
_FORMAT_1_NAMES = {
    r"encoder\.layer\.(\d+)\.entity_": r"aggregators.\1.entity_",
    r"^bert\.(embeddings|encoder|pooler)\.": r"bert.backbone.\1.",
    r"^(embeddings|encoder|pooler)\.": r"backbone.\1.",
}

# Not kept on a module, because the server's threads run one network at the same time.
_FORWARD_STATE: ContextVar[Any] = ContextVar("forward_state")


class UnsupportedBaseError(ValueError):
    """Says why a model cannot be a base."""


def base_model_type(config: PreTrainedConfig) -> str:
    return config.base_model_type if isinstance(config, FusionConfig) else config.model_type


def family_of(config: PreTrainedConfig) -> Family:
    return FAMILIES.get(base_model_type(config), Family())


def encoder_config_class(model_type: str) -> Any:
    if model_type not in CONFIG_MAPPING:
        raise UnsupportedBaseError(
            f"transformers has no model of the type {model_type!r}, and wordknit runs no code that "
            "comes with a model."
        )
    kind: Any = CONFIG_MAPPING[model_type]
    if kind not in MODEL_FOR_MASKED_LM_MAPPING or kind.sub_configs or kind().is_encoder_decoder:
        raise UnsupportedBaseError(
            f"It is a {model_type} model, not a text encoder that predicts masked tokens. Decoders "
            "and encoder-decoders cannot be a base."
        )
    return kind


def safe_config(values: Mapping[str, Any], fusion_config: Any = None) -> Any:
    """Build a config without the settings that could name code to run or a file to read.

    Some families, such as DeBERTa, read settings that their class does not declare. Those stay if
    they are numbers or single words.
    """
    model_type = values.get("base_model_type", "bert") if fusion_config else values["model_type"]
    family = encoder_config_class(model_type)
    kind = fusion_config or family
    declared = {*kind().to_dict(), *family().to_dict(), *ADDED_SETTINGS}
    declared -= {"model_type", "transformers_version"}

    def is_safe(name: str, value: Any) -> bool:
        is_plain = _PLAIN_VALUE.fullmatch(str(value)) and not _NOT_OF_THE_MODEL.fullmatch(name)
        return name in declared or bool(is_plain and not hasattr(kind, name))

    return kind(**{name: value for name, value in values.items() if is_safe(name, value)})


def base_config(config: PreTrainedConfig) -> Any:
    """Return a new config for the base model of `config`, which may be that model's already."""
    values = config.to_dict() | {"model_type": base_model_type(config)}
    # A feed-forward block that runs in chunks would call ERNIE's hooks once for each.
    values |= {"chunk_size_feed_forward": 0, "return_dict": True, **family_of(config).overrides}
    base = safe_config(values)
    if config._attn_implementation == "eager":  # otherwise the best that the family has
        base._attn_implementation = "eager"
    return base


def new_backbone(config: PreTrainedConfig) -> Any:
    return AutoModel.from_config(base_config(config), dtype=torch.get_default_dtype())


def pretraining_class(config: PreTrainedConfig) -> Any:
    """Return the Auto class that has the base's pretraining heads."""
    return AutoModelForPreTraining if family_of(config).nsp_head else AutoModelForMaskedLM


def heads_of(model: PreTrainedModel) -> dict[str, nn.Module]:
    return {
        name: child
        for name, child in model.named_children()
        if child is not model.base_model and not isinstance(child, nn.CrossEntropyLoss)
    }


def mlm_head_of(model: PreTrainedModel) -> tuple[str, ...]:
    return family_of(model.config).mlm_head or tuple(heads_of(model))


@torch.no_grad()
def check_mlm_head(model: Any, input_ids: Tensor) -> None:
    """The head's modules, one after another, must give what the family's class gives."""
    head = nn.Sequential(*map(model.get_submodule, mlm_head_of(model)))
    tokens, logits = model.base_model(input_ids)[0], model(input_ids)[0]
    with suppress(TypeError, RuntimeError):
        if torch.allclose(head(tokens), logits, atol=1e-4):
            return
    raise UnsupportedBaseError("wordknit cannot take its head for masked tokens apart.")


def layers_of(backbone: PreTrainedModel) -> nn.ModuleList:
    depth = backbone.config.num_hidden_layers
    stacks = {
        name: module
        for name, module in backbone.named_modules()
        if isinstance(module, nn.ModuleList) and len(module) == depth
    }
    outermost = [name for name in stacks if not name.startswith(tuple(f"{s}." for s in stacks))]
    if len(outermost) != 1:
        raise UnsupportedBaseError(
            f"Its {depth} layers share their weights, or are not one stack, so nothing can be "
            "fused into them. Only encoder.architecture=bert can use it."
        )
    return stacks[outermost[0]]


def feed_forward_of(layer: nn.Module, config: PreTrainedConfig) -> tuple[str, str]:
    """Return the names of the linear maps into and out of the layer's feed-forward block.

    A gated block has one map of twice the width, or else two, of which this takes the later.
    """
    if named := family_of(config).feed_forward:
        return named
    linears = [item for item in layer.named_modules() if type(item[1]) is nn.Linear][:-4:-1]
    for outward, down in linears:
        for inward, up in linears:
            is_block = up.in_features == down.out_features == config.hidden_size and up is not down
            if is_block and up.out_features in (down.in_features, 2 * down.in_features):
                return inward, outward
    raise UnsupportedBaseError(
        "Its layers have no feed-forward block that ERNIE could fuse entities into. Try "
        "encoder.architecture=zen or bert."
    )


def residual_blocks_of(layer: nn.Module) -> tuple[str, str] | None:
    """Name the modules that end the attention and the feed-forward block, in a layer like BERT's.

    Each is LayerNorm(dense(x) + residual). RoBERTa, ELECTRA and DeBERTa have such layers too.
    """
    names, modules = ("attention.output", "output"), dict(layer.named_modules())
    parts = [dict(modules[name].named_children()).keys() for name in names if name in modules]
    return names if parts == [{"dense", "LayerNorm", "dropout"}] * 2 else None


def max_tokens_of(backbone: PreTrainedModel) -> int:
    """RoBERTa and MPNet count their positions from after the id of the padding."""
    table = getattr(getattr(backbone, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return int(backbone.config.max_position_embeddings - (0 if padding is None else padding + 1))


def current_name(weight: str) -> str:
    """Return what ERNIE and ZEN call a weight that may have been saved in format 1."""
    for old, new in _FORMAT_1_NAMES.items():
        weight = re.sub(old, new, weight)
    return weight


def forward_state() -> Any:
    """Return what the `run_backbone` under way was given for the hooks."""
    if (state := _FORWARD_STATE.get(None)) is None:
        raise RuntimeError(
            "The layers of ERNIE and ZEN run only within the whole model's forward pass. They "
            "cannot be called alone, or under gradient checkpointing."
        )
    return state


class ZeroInitLinear(nn.Linear):
    """Starts at zero, unless a checkpoint has it. `_init_weights` knows it by this class."""


class WordknitPreTrainedModel(PreTrainedModel):
    base_model_prefix = "bert"  # whatever the family, in ERNIE and ZEN
    _supports_sdpa = True

    def get_backbone(self) -> Any:
        body = self.base_model
        return body.backbone if isinstance(body, FusionModel) else body

    def get_input_embeddings(self) -> Any:
        return self.get_backbone().get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.get_backbone().set_input_embeddings(value)

    def _init_weights(self, module: nn.Module) -> None:
        """Start what a checkpoint lacks. `init` leaves alone the weights that were loaded."""
        super()._init_weights(module)
        if isinstance(module, ZeroInitLinear):
            init.zeros_(module.weight)
        if isinstance(bias := getattr(module, "bias", None), nn.Parameter):
            init.zeros_(bias)  # an MLM head has one outside any linear map


class FusionConfig(PreTrainedConfig):
    """All the base model's settings, beside those of what ERNIE or ZEN adds."""

    base_model_type: str = "bert"
    # The added modules go by these, which not every family has under these names.
    hidden_size: int = 768
    num_hidden_layers: int = 12
    max_position_embeddings: int = 512
    hidden_act: str = "gelu"
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    layer_norm_eps: float = 1e-12
    initializer_range: float = 0.02

    @classmethod
    def from_base(cls, base: PreTrainedConfig, **settings: Any) -> Self:
        unlisted = (*base.attribute_map, "tie_word_embeddings")
        values: dict[str, Any] = base.to_dict()
        values |= {name: getattr(base, name, None) for name in unlisted}
        values["base_model_type"] = values.pop("model_type")
        return cls(**values | settings)


class FusionPreTrainedModel(WordknitPreTrainedModel):
    """ERNIE or ZEN, with or without a head. It reads format 1's names, and writes today's."""

    @classmethod
    def from_pretrained(cls, *arguments: Any, **options: Any) -> Any:
        options["key_mapping"] = _FORMAT_1_NAMES | (options.get("key_mapping") or {})
        return super().from_pretrained(*arguments, **options)

    def save_pretrained(self, *arguments: Any, **options: Any) -> None:
        options["save_original_format"] = False
        super().save_pretrained(*arguments, **options)


class FusionModel(FusionPreTrainedModel):
    """A base model whose layers have hooks."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if not 1 <= config.knowledge_depth <= config.num_hidden_layers:
            raise SettingsError(
                f"encoder.knowledge_layers cannot be {config.knowledge_depth}. It should be from "
                f"1 to {config.num_hidden_layers}, the number of layers in the base model."
            )
        self.backbone = new_backbone(config)

    def run_backbone(
        self,
        state: Any,
        input_ids: Tensor,
        attention_mask: Tensor | None,
        token_type_ids: Tensor | None,
        output_hidden_states: bool | None,
    ) -> Any:
        """Run the base's forward pass, in which the hooks get `state` from `forward_state`."""
        inputs = {"attention_mask": attention_mask, "output_hidden_states": output_hidden_states}
        if has_token_types(self.backbone.config):
            inputs["token_type_ids"] = token_type_ids
        token = _FORWARD_STATE.set(state)
        try:
            return self.backbone(input_ids=input_ids, **inputs)
        finally:
            _FORWARD_STATE.reset(token)
