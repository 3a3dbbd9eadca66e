"""The configurations of ERNIE and ZEN: BERT's, and the shape of what each adds."""

from typing import Any, Self, TypeVar

from transformers import BertConfig

Config = TypeVar("Config", bound=BertConfig)

# What a saved config has beyond the settings of its class.
ADDED_KEYS = (
    "task",
    "pair_separators",
    "part_lengths",
    "whole_lengths",
    "background",
    "sure_evidence",
)


def extended(kind: type[Config], bert: BertConfig, **more: Any) -> Config:
    """All architectures get `pair_separators`: RoBERTa puts two between the texts of a pair."""
    inherited = bert.to_dict()
    for name in ("model_type", "architectures", "auto_map", "transformers_version"):
        inherited.pop(name, None)
    return kind(**inherited | more)


def without_extras(kind: Any, values: dict[str, Any], *wanted: str) -> Any:
    """Keep the settings of the class itself. Others can name a file to read or a kernel to run."""
    known = {*kind().to_dict(), *wanted} - {"model_type", "transformers_version"}
    return kind(**{name: value for name, value in values.items() if name in known})


class WordknitErnieConfig(BertConfig):
    # The Auto classes go by this and by the class's name. Plain "ernie" is Baidu's model to them.
    model_type = "wordknit-ernie"

    entity_dim: int = 100
    entity_attention_heads: int = 4
    #: How many of the top layers are aggregators. None is the upper half.
    knowledge_layers: int | None = None
    #: "residual" keeps BERT's residuals and LayerNorms around the fusion; "paper" has neither.
    fusion: str = "residual"
    pair_separators: int = 1

    @classmethod
    def from_bert(cls, bert: BertConfig, **knowledge: Any) -> Self:
        return extended(cls, bert, **knowledge)

    @property
    def text_layers(self) -> int:
        """The depth of the T-Encoder, below the aggregators."""
        if self.knowledge_layers is None:
            return self.num_hidden_layers // 2
        return self.num_hidden_layers - self.knowledge_layers


class WordknitZenConfig(BertConfig):
    model_type = "wordknit-zen"

    ngram_count: int = 0
    ngram_dim: int = 128
    #: The depth of the n-gram encoder. None is half of the base's.
    ngram_layers: int | None = None
    pair_separators: int = 1
