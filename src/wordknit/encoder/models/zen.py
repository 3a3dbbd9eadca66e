"""ZEN (Diao et al., 2020): an encoder whose tokens add the states of the n-grams that cover them.

After each layer of the base model x ← x + M·g, where the matching matrix M tells which n-grams
cover which tokens. Unlike in the paper, g passes a linear map that starts at zero, so a new ZEN
equals its base.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig
from transformers.models.bert.modeling_bert import BertLayer
from transformers.utils.generic import ModelOutput, can_return_tuple

from wordknit.encoder.models.backbones import (
    FusionConfig,
    FusionModel,
    FusionPreTrainedModel,
    ZeroInitLinear,
    forward_state,
    layers_of,
)
from wordknit.encoder.models.heads import IGNORED, ForPreTraining, PreTrainingOutput
from wordknit.encoder.models.task_heads import ForTask
from wordknit.inference.ngrams import LONGEST_NGRAM, Ngrams, lexicon_of, matched_ngrams
from wordknit.text.phrases import Lexicon

_HEADS = 4


class WordknitZenConfig(FusionConfig):
    model_type = "wordknit-zen"

    ngram_count: int = 0
    ngram_dim: int = 128
    #: The depth of the n-gram encoder. None is half of the base's.
    ngram_layers: int | None = None

    @property
    def knowledge_depth(self) -> int:
        return self.ngram_layers or -(-self.num_hidden_layers // 2)


@dataclass
class ZenOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, tokens, hidden_size)
    pooler_output: Tensor | None = None  # (batch, hidden_size), if the base has a pooler
    hidden_states: tuple[Tensor, ...] | None = None  # the embeddings, then each layer's tokens


class NgramEncoder(nn.Module):
    """A narrow transformer without positions, and a way from it into each layer of the tokens."""

    tokens: Tensor

    def __init__(self, config: WordknitZenConfig) -> None:
        super().__init__()
        count, width = config.ngram_count, config.ngram_dim
        shared = "hidden_act hidden_dropout_prob attention_probs_dropout_prob layer_norm_eps"
        settings = {name: getattr(config, name) for name in shared.split()}
        settings |= {"num_attention_heads": _HEADS, "attn_implementation": "sdpa"}
        narrow = BertConfig(hidden_size=width, intermediate_size=4 * width, **settings)
        self.register_buffer("tokens", torch.zeros(count, LONGEST_NGRAM, dtype=torch.int32))
        self.embeddings = nn.Embedding(count + 1, width)  # the last is for padding
        self.norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.layer = nn.ModuleList(BertLayer(narrow) for _ in range(config.knowledge_depth))
        self.widen = nn.ModuleList(
            ZeroInitLinear(width, config.hidden_size) for _ in range(config.num_hidden_layers)
        )

    def forward(self, ngram_ids: Tensor) -> list[Tensor]:
        """Return g for each token layer: the latest states, at the width of the tokens."""
        states = self.dropout(self.norm(self.embeddings(ngram_ids % len(self.embeddings.weight))))
        # A text without n-grams attends to its padding: fused kernels may give NaN for nothing.
        is_hidden = (ngram_ids < 0) & (ngram_ids >= 0).any(1, keepdim=True)
        bias = is_hidden[:, None, None, :].to(states.dtype) * torch.finfo(states.dtype).min
        widened = []
        for depth, widen in enumerate(self.widen):
            if depth < len(self.layer):
                states = self.layer[depth](states, bias)
            widened.append(widen(states))
        return widened


def _add_ngrams(depth: int, layer: nn.Module, inputs: Any, output: Any) -> Any:
    """A hook after each layer. In some families that returns a tuple, or pads the tokens."""
    matching, ngrams = forward_state()
    tokens = output if torch.is_tensor(output) else output[0]
    if padding := tokens.shape[1] - matching.shape[1]:
        matching = functional.pad(matching, (0, 0, 0, padding))
    tokens = tokens + matching @ ngrams[depth]
    return tokens if torch.is_tensor(output) else (tokens, *output[1:])


class WordknitZenPreTrainedModel(FusionPreTrainedModel):
    config: WordknitZenConfig
    config_class = WordknitZenConfig


class WordknitZenModel(WordknitZenPreTrainedModel, FusionModel):
    """Holds its lexicon, so it takes just what the tokenizer gives."""

    def __init__(self, config: WordknitZenConfig) -> None:
        super().__init__(config)
        self.ngram_encoder = NgramEncoder(config)
        for depth, layer in enumerate(layers_of(self.backbone)):
            layer.register_forward_hook(partial(_add_ngrams, depth))
        self._lexicon: Lexicon | None = None
        self.post_init()

    def set_lexicon(self, ngrams: Ngrams, vectors: Tensor) -> None:
        self.config.ngram_count, self._lexicon = len(ngrams), None
        self.ngram_encoder.tokens = torch.from_numpy(ngrams)
        padded = torch.cat([vectors, vectors.new_zeros(1, vectors.shape[1])])
        self.ngram_encoder.embeddings = nn.Embedding.from_pretrained(padded, freeze=False)

    def match(self, input_ids: Tensor) -> tuple[Tensor, Tensor]:
        self._lexicon = self._lexicon or lexicon_of(self.ngram_encoder.tokens.cpu().numpy())
        ids, spans = map(torch.from_numpy, matched_ngrams(self._lexicon, input_ids.cpu().numpy()))
        return ids.to(input_ids.device), spans.to(input_ids.device)

    @can_return_tuple  # type: ignore[untyped-decorator]
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        ngram_ids: Tensor | None = None,
        ngram_spans: Tensor | None = None,
        output_hidden_states: bool | None = None,
    ) -> ZenOutput:
        """Encode a batch. The n-grams are looked up, unless they are given.

        `ngram_ids` (batch, slots) are -1 in padding, and `ngram_spans` (batch, slots, 2) hold the
        first token of each and its end.
        """
        if ngram_ids is None or ngram_spans is None:
            is_padding = attention_mask == 0 if attention_mask is not None else input_ids < 0
            ngram_ids, ngram_spans = self.match(input_ids.masked_fill(is_padding, -1))
        positions = torch.arange(input_ids.shape[1], device=input_ids.device)[:, None]
        starts, stops = ngram_spans[:, None].unbind(-1)
        matching = (starts <= positions) & (positions < stops) & (ngram_ids[:, None] >= 0)
        state = matching.to(self.dtype), self.ngram_encoder(ngram_ids)
        output = self.run_backbone(
            state, input_ids, attention_mask, token_type_ids, output_hidden_states
        )
        pooled = output.get("pooler_output")
        return ZenOutput(output.last_hidden_state, pooled, output.hidden_states)


class WordknitZenForPreTraining(WordknitZenPreTrainedModel, ForPreTraining):
    body = WordknitZenModel

    def forward(
        self, *, labels: Tensor, next_sentence_label: Tensor, **inputs: Tensor
    ) -> PreTrainingOutput:
        """An n-gram over a token to predict would give it away."""
        ids, spans = self.base_model.match(inputs["input_ids"].masked_fill(labels != IGNORED, -1))
        encoded = self.base_model(ngram_ids=ids, ngram_spans=spans, **inputs)
        return self.text_losses(encoded, labels, next_sentence_label)


class WordknitZenForTask(WordknitZenPreTrainedModel, ForTask):
    body = WordknitZenModel
