"""ERNIE's configuration: BERT's, and the shape of the K-Encoder."""

from typing import Any, Self

from transformers import BertConfig


class WordknitErnieConfig(BertConfig):
    # The Auto classes go by this and by the class's name. Plain "ernie" is Baidu's model to them.
    model_type = "wordknit-ernie"

    entity_dim: int = 100
    entity_attention_heads: int = 4
    #: How many of the top layers are aggregators. None is the upper half.
    knowledge_layers: int | None = None
    #: "residual" keeps BERT's residuals and LayerNorms around the fusion; "paper" has neither.
    fusion: str = "residual"
    #: RoBERTa puts two separators between the texts of a pair.
    pair_separators: int = 1
    #: The kind of task, in a fine-tuned model.
    task: str | None = None

    @classmethod
    def from_bert(cls, bert: BertConfig, **knowledge: Any) -> Self:
        inherited = bert.to_dict()
        for name in ("model_type", "architectures", "auto_map", "transformers_version"):
            inherited.pop(name, None)
        return cls(**inherited | knowledge)

    @property
    def text_layers(self) -> int:
        """The depth of the T-Encoder, below the aggregators."""
        if self.knowledge_layers is None:
            return self.num_hidden_layers // 2
        return self.num_hidden_layers - self.knowledge_layers
