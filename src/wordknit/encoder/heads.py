"""ERNIE with its three pretraining losses: masked tokens, next sentence and masked entities."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional
from transformers.models.bert.modeling_bert import BertPreTrainingHeads
from transformers.utils.generic import ModelOutput

from wordknit.encoder.aggregators import ZeroStartLinear
from wordknit.encoder.config import WordknitErnieConfig
from wordknit.encoder.network import WordknitErnieModel, WordknitErniePreTrainedModel

IGNORED = -100
LOSSES = ("mlm", "nsp", "entity")


@dataclass
class ErniePreTrainingOutput(ModelOutput):
    loss: Tensor | None = None  # the sum of the three
    mlm_loss: Tensor | None = None
    nsp_loss: Tensor | None = None
    entity_loss: Tensor | None = None
    entity_logits: Tensor | None = None  # (batch, slots, candidates)


class WordknitErnieForPreTraining(WordknitErniePreTrainedModel):
    _tied_weights_keys = {  # noqa: RUF012
        "cls.predictions.decoder.weight": "bert.embeddings.word_embeddings.weight",
        "cls.predictions.decoder.bias": "cls.predictions.bias",
    }

    def __init__(self, config: WordknitErnieConfig) -> None:
        super().__init__(config)
        self.bert = WordknitErnieModel(config)
        self.cls = BertPreTrainingHeads(config)
        # From zero it starts at chance, not confidently wrong.
        self.entity_head = ZeroStartLinear(config.hidden_size, config.entity_dim)
        self.post_init()

    def get_output_embeddings(self) -> nn.Module:
        return self.cls.predictions.decoder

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
    ) -> ErniePreTrainingOutput:
        """Return the losses. `labels` and `next_sentence_label` are as for BERT.

        `entity_candidates` (candidates, entity_dim) are the batch's true entities, and
        `entity_labels` (batch, slots) says which belongs at each of `entity_positions`, also where
        `entity_mask` hides it from the network. A label of -100 is ignored.
        """
        encoded = self.bert(
            input_ids, attention_mask, token_type_ids, entity_vectors, entity_positions, entity_mask
        )
        tokens = encoded.last_hidden_state
        is_masked = labels != IGNORED
        # Scoring the whole vocabulary at the masked positions alone saves most of the head's cost.
        token_logits, next_logits = self.cls(tokens[is_masked], encoded.pooler_output)
        aligned = tokens.take_along_dim(entity_positions[..., None], dim=1)
        entity_logits = self.entity_head(aligned) @ self.bert.entity_scaler(entity_candidates).T
        has_entity = entity_labels != IGNORED
        mlm = _mean_cross_entropy(token_logits, labels[is_masked])
        nsp = _mean_cross_entropy(next_logits, next_sentence_label)
        entity = _mean_cross_entropy(entity_logits[has_entity], entity_labels[has_entity])
        return ErniePreTrainingOutput(mlm + nsp + entity, mlm, nsp, entity, entity_logits)


def _mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Zero rather than NaN for a batch with nothing to predict."""
    return functional.cross_entropy(logits, labels) if len(labels) else logits.sum()
