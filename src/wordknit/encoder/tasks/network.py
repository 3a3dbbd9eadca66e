"""An encoder with a task's head."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertModel, BertPreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from wordknit.encoder.layers import ExtendedBert
from wordknit.encoder.network import WordknitErnieModel, WordknitErniePreTrainedModel
from wordknit.encoder.zen import WordknitZenModel, WordknitZenPreTrainedModel
from wordknit.examples import Kind

_DROPOUT = 0.1
_WITHOUT_ENTITIES = (
    "This batch has no entities, so the model answers without its graph. "
    "Make batches with wordknit.encoder.Collator, not with a tokenizer or a pipeline."
)


class ForTask(ExtendedBert):
    """One linear layer over the token and any entity outputs, as `config.task` picks them."""

    body: ClassVar[type[BertPreTrainedModel]]
    accepts_loss_kwargs = False  # or Trainer would pass more than the inputs

    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        config.task = getattr(config, "task", "text")  # for a new head on an exported encoder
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

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        anchors: Tensor | None = None,
        anchor_slots: Tensor | None = None,
        labels: Tensor | None = None,
        **inputs: Tensor,
    ) -> SequenceClassifierOutput:
        """Return a row of logits for each text or, in tagging, for each anchor of each.

        `anchors` (batch, spans) are the tokens to read, and `anchor_slots` their entities. Both
        are -1 where there is none. Without anchors, the head reads the means of both outputs.
        """
        if self.body is WordknitErnieModel and "entity_vectors" not in inputs:
            warnings.warn(_WITHOUT_ENTITIES, stacklevel=1)
        output = self.bert(input_ids, attention_mask=attention_mask, **inputs)
        tokens, entities = output.last_hidden_state, output.get("entity_hidden_state")
        if anchors is not None and anchor_slots is not None:
            parts = [tokens.take_along_dim(anchors.clamp(min=0)[..., None], dim=1)]
            if entities is not None:
                or_zeros = functional.pad(entities, (0, 0, 1, 0))
                parts.append(or_zeros.take_along_dim(anchor_slots[..., None] + 1, dim=1))
        elif self.config.task in ("text", "pair"):
            parts = [_mean(tokens, attention_mask)]
            if entities is not None:
                parts.append(_mean(entities, inputs.get("entity_mask")))
        else:
            raise ValueError("This task reads spans. Make its batch with a Collator.")
        read = torch.cat(parts, dim=-1)
        rows = read if self.config.task == "tagging" else read.flatten(1)
        logits = self.task_head(self.dropout(rows)).float()
        loss: Any = None
        if labels is not None:
            targets = labels if self.has_several_labels else labels.flatten()
            loss = self.loss(logits.flatten(0, -2), targets)
        return SequenceClassifierOutput(loss, logits, output.get("hidden_states"))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """`targets` has a 1 for each row's labels, or else the number of its one label."""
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


def _mean(rows: Tensor, mask: Tensor | None) -> Tensor:
    mask = rows.new_ones(rows.shape[:2]) if mask is None else mask
    return (rows * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
