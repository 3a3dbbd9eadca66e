"""The head for a task that all architectures share: classifying texts, pairs, spans or words."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from wordknit.encoder.models.heads import ModelWithHead
from wordknit.examples import Kind
from wordknit.inference.inputs import has_token_types
from wordknit.inference.network import groups_by_length
from wordknit.inference.pooling import Pooling

SUBWORDS_IN_A_PASS = 4_096  # of a batch with long texts

_DROPOUT = 0.1
_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids")


class ForTask(ModelWithHead):
    """One linear layer over the token and any entity outputs, as `config.task` picks them."""

    accepts_loss_kwargs = False  # or Trainer would pass more than the inputs

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config)
        if not hasattr(config, "task"):  # a new head on an exported encoder
            config.task, config.part_lengths = "text", [config.max_position_embeddings]
        width = config.hidden_size + getattr(config, "entity_dim", 0)
        width *= 2 if config.task == "relation" else 1
        self.dropout = nn.Dropout(_DROPOUT)
        # Called `classifier`, it would load into the stock class, which reads other outputs.
        self.task_head = nn.Linear(width, len(self.labels))
        self.add_heads()
        self.post_init()

    @classmethod
    def on(
        cls,
        encoder: PreTrainedModel,
        kind: Kind,
        labels: Sequence[str],
        has_several: bool,
        **more: Any,
    ) -> Self:
        """Put a new head on a copy of `encoder`. The keywords join its config."""
        config = deepcopy(encoder.config)
        config.update(more)
        config.task, config.id2label = kind, dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
        config.problem_type = (
            "multi_label_classification" if has_several else "single_label_classification"
        )
        network = cls(config)
        network.base_model.load_state_dict(encoder.state_dict())
        return network

    @property
    def labels(self) -> list[str]:
        return Pooling.of(self.config).labels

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
        part_counts: Tensor | None = None,
        is_sentence: Tensor | None = None,
        labels: Tensor | None = None,
        **inputs: Any,
    ) -> SequenceClassifierOutput:
        """Return a row of logits for each text or, in tagging, for each anchor of each.

        `anchors` (batch, spans) are the tokens to read, and `anchor_slots` their entities. Both
        are -1 where there is none. Without anchors, the head reads the means of both outputs.
        With `part_counts` (texts), each text takes so many rows of the batch, and `is_sentence`
        (batch) marks the rows that repeat a sentence of another.
        """
        inputs |= {"input_ids": input_ids, "attention_mask": attention_mask}
        inputs |= {"anchors": anchors, "anchor_slots": anchor_slots}
        if part_counts is None or is_sentence is None:
            logits, hidden_states = self.read(inputs)
        else:
            counts, hidden_states = part_counts.tolist(), None
            rows = self._read_in_passes(inputs)
            texts = zip(rows.split(counts), is_sentence.split(counts), strict=True)
            logits = torch.cat([self.pooled(*text) for text in texts])
        loss: Any = None
        if labels is not None:
            targets = labels if self.has_several_labels else labels.flatten()
            loss = self.loss(logits.flatten(0, -2), targets)
        return SequenceClassifierOutput(loss, logits, hidden_states)

    def _read_in_passes(self, inputs: dict[str, Any]) -> Tensor:
        """Hold the activations of one pass at a time. Going back computes them again."""
        by_row = {name: value for name, value in inputs.items() if torch.is_tensor(value)}
        lengths = inputs["attention_mask"].sum(dim=1).tolist()
        groups, logits = list(groups_by_length(lengths, SUBWORDS_IN_A_PASS)), []
        read: Any = self.read
        if len(groups) > 1 and torch.is_grad_enabled():
            read = partial(checkpoint, self.read, use_reentrant=False)
        for group in groups:
            some = {
                name: tensor[group, : lengths[group[-1]]] if name in _BY_TOKEN else tensor[group]
                for name, tensor in by_row.items()
            }
            logits.append(read(some)[0])
        return torch.cat(logits)[torch.tensor([row for group in groups for row in group]).argsort()]

    def read(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """Return the logits of each row, and any hidden states that were asked for."""
        inputs = dict(inputs)
        anchors, anchor_slots = inputs.pop("anchors", None), inputs.pop("anchor_slots", None)
        if not has_token_types(self.config):  # format 1 gave them to every base
            inputs.pop("token_type_ids", None)
        output = self.base_model(**inputs)
        tokens, entities = output.last_hidden_state, output.get("entity_hidden_state")
        if anchors is not None and anchor_slots is not None:
            parts = [rows_at(tokens, anchors)]
            if entities is not None:
                parts.append(rows_at(entities, anchor_slots))
        elif self.config.task in ("text", "pair"):
            parts = [_mean(tokens, inputs["attention_mask"])]
            if entities is not None:
                parts.append(_mean(entities, inputs.get("entity_mask")))
        else:
            raise ValueError("This task reads spans. Make its batch with a Collator.")
        read = torch.cat(parts, dim=-1)
        rows = read if self.config.task == "tagging" else read.flatten(1)
        return self.task_head(self.dropout(rows)).float(), output.get("hidden_states")

    def pooled(self, logits: Tensor, is_sentence: Tensor) -> Any:
        """The maximum gets the gradient of log-sum-exp, to reach a part that is not yet best."""
        if len(logits) == 1:
            return logits
        pooling, flags = Pooling.of(self.config), is_sentence.cpu().numpy()
        row = pooling.pooled(logits.detach().cpu().numpy(), flags, may_vote=not self.training)
        smooth = pooling.evidence(logits).logsumexp(dim=0)
        return logits.new_tensor(row) + (smooth - smooth.detach())

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """`targets` has a 1 for each row's labels, or else the number of its one label."""
        if self.has_several_labels:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
            return losses / len(logits)
        return functional.cross_entropy(logits, targets)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.has_several_labels else logits.softmax(dim=-1)


def rows_at(rows: Tensor, places: Tensor) -> Tensor:
    """Pick (batch, n) places of (batch, rows, width). A place of -1 gives zeros."""
    texts = torch.arange(rows.shape[0], device=rows.device)[:, None]
    return functional.pad(rows, (0, 0, 1, 0))[texts, places + 1]


def _mean(rows: Tensor, mask: Tensor | None) -> Tensor:
    mask = rows.new_ones(rows.shape[:2]) if mask is None else mask
    return (rows * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
