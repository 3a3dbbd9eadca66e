"""The pretraining losses: masked tokens, next sentence and, for ERNIE, masked entities."""

from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertModel, BertPreTrainedModel
from transformers.models.bert.modeling_bert import BertPreTrainingHeads
from transformers.utils.generic import ModelOutput

from wordknit.encoder.models.config import WordknitErnieConfig
from wordknit.encoder.models.ernie import WordknitErnieModel, WordknitErniePreTrainedModel
from wordknit.encoder.models.layers import ExtendedBert, ZeroStartLinear
from wordknit.encoder.models.zen import WordknitZenModel, WordknitZenPreTrainedModel

IGNORED = -100


@dataclass
class PreTrainingOutput(ModelOutput):
    loss: Tensor | None = None  # the sum of the others
    mlm_loss: Tensor | None = None
    nsp_loss: Tensor | None = None
    entity_loss: Tensor | None = None
    entity_logits: Tensor | None = None  # (batch, slots, candidates)


class ForPreTraining(ExtendedBert):
    body: ClassVar[type[BertPreTrainedModel]]
    losses: ClassVar[tuple[str, ...]] = ("mlm", "nsp")
    _tied_weights_keys = {  # noqa: RUF012
        "cls.predictions.decoder.weight": "bert.embeddings.word_embeddings.weight",
        "cls.predictions.decoder.bias": "cls.predictions.bias",
    }

    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        self.bert: Any = self.body(config)
        self.cls = BertPreTrainingHeads(config)
        if isinstance(config, WordknitErnieConfig):
            # From zero it starts at chance, not confidently wrong.
            self.entity_head = ZeroStartLinear(config.hidden_size, config.entity_dim)
        self.post_init()

    def get_output_embeddings(self) -> nn.Module:
        return self.cls.predictions.decoder

    def set_output_embeddings(self, new_embeddings: nn.Linear) -> None:
        self.cls.predictions.decoder = new_embeddings
        self.cls.predictions.bias = new_embeddings.bias

    def _text_losses(
        self, encoded: Any, labels: Tensor, next_sentence_label: Tensor
    ) -> PreTrainingOutput:
        is_masked = labels != IGNORED
        # Scoring the whole vocabulary at the masked positions alone saves most of the head's cost.
        tokens = encoded.last_hidden_state[is_masked]
        token_logits, next_logits = self.cls(tokens, encoded.pooler_output)
        mlm = _mean_cross_entropy(token_logits, labels[is_masked])
        nsp = _mean_cross_entropy(next_logits, next_sentence_label)
        return PreTrainingOutput(mlm + nsp, mlm, nsp)


class BertForPreTraining(ForPreTraining):
    """It has the name and the weights of the class in `transformers`, so its checkpoint is one."""

    config: BertConfig
    config_class = BertConfig
    body = BertModel

    def forward(
        self, *, labels: Tensor, next_sentence_label: Tensor, **inputs: Tensor
    ) -> PreTrainingOutput:
        return self._text_losses(self.bert(**inputs), labels, next_sentence_label)


class WordknitZenForPreTraining(WordknitZenPreTrainedModel, ForPreTraining):
    body = WordknitZenModel

    def forward(
        self, *, input_ids: Tensor, labels: Tensor, next_sentence_label: Tensor, **inputs: Tensor
    ) -> PreTrainingOutput:
        """The arguments are BERT's. An n-gram over a token to predict would give it away."""
        ids, spans = self.bert.match(input_ids.masked_fill(labels != IGNORED, -1))
        encoded = self.bert(input_ids, ngram_ids=ids, ngram_spans=spans, **inputs)
        return self._text_losses(encoded, labels, next_sentence_label)


class WordknitErnieForPreTraining(WordknitErniePreTrainedModel, ForPreTraining):
    body = WordknitErnieModel
    losses = ("mlm", "nsp", "entity")

    def forward(
        self,
        *,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        entity_vectors: Tensor,
        entity_positions: Tensor,
        entity_mask: Tensor,
        labels: Tensor,
        next_sentence_label: Tensor,
        entity_candidates: Tensor,
        entity_labels: Tensor,
    ) -> PreTrainingOutput:
        """Return the losses. `labels` and `next_sentence_label` are as for BERT.

        `entity_candidates` (candidates, entity_dim) are the batch's true entities, and
        `entity_labels` (batch, slots) says which belongs at each of `entity_positions`, also where
        `entity_mask` hides it from the network. A label of -100 is ignored.
        """
        encoded = self.bert(
            input_ids, attention_mask, token_type_ids, entity_vectors, entity_positions, entity_mask
        )
        text = self._text_losses(encoded, labels, next_sentence_label)
        aligned = encoded.last_hidden_state.take_along_dim(entity_positions[..., None], dim=1)
        logits = self.entity_head(aligned) @ self.bert.entity_scaler(entity_candidates).T
        has_entity = entity_labels != IGNORED
        entity = _mean_cross_entropy(logits[has_entity], entity_labels[has_entity])
        return PreTrainingOutput(
            text["loss"] + entity, text.mlm_loss, text.nsp_loss, entity, logits
        )


def _mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Zero rather than NaN for a batch with nothing to predict."""
    return functional.cross_entropy(logits, labels) if len(labels) else logits.sum()
