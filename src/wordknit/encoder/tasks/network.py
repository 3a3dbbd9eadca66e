"""An encoder with a task's head."""

from collections.abc import Sequence
from copy import deepcopy
from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertModel, BertPreTrainedModel

from wordknit.encoder.layers import ExtendedBert
from wordknit.encoder.network import WordknitErnieModel, WordknitErniePreTrainedModel
from wordknit.encoder.zen import WordknitZenModel, WordknitZenPreTrainedModel
from wordknit.examples import Kind

_DROPOUT = 0.1


class ForTask(ExtendedBert):
    """One linear layer over the token and any entity outputs, as `config.task` picks them."""

    body: ClassVar[type[BertPreTrainedModel]]

    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        self.bert = self.body(config)
        width = config.hidden_size + getattr(config, "entity_dim", 0)
        width *= 2 if config.task == "relation" else 1
        self.dropout = nn.Dropout(_DROPOUT)
        # Called `classifier`, it would load into the stock class, which reads other outputs.
        self.task_head = nn.Linear(width, len(self.labels))
        self.post_init()

    @classmethod
    def on(
        cls, encoder: BertPreTrainedModel, kind: Kind, labels: Sequence[str], has_several: bool
    ) -> Self:
        """Put a new head on a copy of `encoder`."""
        config = deepcopy(encoder.config)
        config.task, config.id2label = kind, dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
        config.problem_type = (
            "multi_label_classification" if has_several else "single_label_classification"
        )
        network = cls(config)
        network.bert.load_state_dict(encoder.state_dict())
        return network

    @property
    def labels(self) -> list[str]:
        names: dict[int, str] = self.config.id2label  # type: ignore[assignment]
        return [names[number] for number in range(len(names))]

    @property
    def has_several_labels(self) -> bool:
        return self.config.problem_type == "multi_label_classification"

    def forward(self, anchors: Tensor, anchor_slots: Tensor, **inputs: Tensor) -> Tensor:
        """Return a row of logits for each text or, in tagging, for each anchor.

        `anchors` (batch, spans) are the tokens to read, and `anchor_slots` their entities. Both
        are -1 where there is none. Without anchors, the head reads the means of both outputs.
        """
        output = self.bert(**inputs)
        tokens, entities = output.last_hidden_state, output.get("entity_hidden_state")
        if anchors.shape[1]:
            parts = [tokens.take_along_dim(anchors.clamp(min=0)[..., None], dim=1)]
            if entities is not None:
                or_zeros = functional.pad(entities, (0, 0, 1, 0))
                parts.append(or_zeros.take_along_dim(anchor_slots[..., None] + 1, dim=1))
        else:
            parts = [_mean(tokens, inputs["attention_mask"])]
            if entities is not None:
                parts.append(_mean(entities, inputs["entity_mask"]))
        read = torch.cat(parts, dim=-1)
        rows = read[anchors >= 0] if self.config.task == "tagging" else read.flatten(1)
        logits: Tensor = self.task_head(self.dropout(rows))
        return logits.float()

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """`targets` has a 1 for each row's labels."""
        if self.has_several_labels:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
            return losses / len(logits)
        return functional.cross_entropy(logits, targets)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.has_several_labels else logits.softmax(dim=-1)


class WordknitErnieForTask(WordknitErniePreTrainedModel, ForTask):
    body = WordknitErnieModel


class WordknitZenForTask(WordknitZenPreTrainedModel, ForTask):
    body = WordknitZenModel


class WordknitBertForTask(ForTask):
    config: BertConfig
    config_class = BertConfig
    body = BertModel


def _mean(rows: Tensor, mask: Tensor) -> Tensor:
    return (rows * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
