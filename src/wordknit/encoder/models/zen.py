"""ZEN (Diao et al. 2020): a BERT whose tokens add the states of the n-grams that cover them."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import (
    BertEmbeddings,
    BertEncoder,
    BertLayer,
    BertPooler,
)
from transformers.utils.generic import ModelOutput, can_return_tuple

from wordknit.encoder.data.ngrams import LONGEST, Ngrams, lexicon_of
from wordknit.encoder.models.config import WordknitZenConfig
from wordknit.encoder.models.layers import ExtendedBert, ZeroStartLinear, attention_bias
from wordknit.errors import SettingsError
from wordknit.text.phrases import Lexicon

MOST_NGRAMS = 128  # to an input

_HEADS = 4


@dataclass
class ZenOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, tokens, hidden_size)
    pooler_output: Tensor | None = None  # (batch, hidden_size)
    hidden_states: tuple[Tensor, ...] | None = None  # the embeddings, then each layer's tokens


class NgramEncoder(nn.Module):
    """A narrow transformer without positions, and a way from it into each layer of the tokens."""

    tokens: Tensor

    def __init__(self, config: WordknitZenConfig) -> None:
        super().__init__()
        depth, width = config.ngram_layers or -(-config.num_hidden_layers // 2), config.ngram_dim
        if depth > config.num_hidden_layers:
            raise SettingsError(
                f"encoder.knowledge_layers cannot be {depth}. It should be from 1 to "
                f"{config.num_hidden_layers}, the number of layers in the base model."
            )
        own = deepcopy(config)
        own.hidden_size, own.intermediate_size, own.num_attention_heads = width, 4 * width, _HEADS
        self.register_buffer("tokens", torch.zeros(config.ngram_count, LONGEST, dtype=torch.int32))
        self.embeddings = nn.Embedding(config.ngram_count + 1, width)  # the last is for padding
        self.norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.layer = nn.ModuleList(BertLayer(own) for _ in range(depth))
        self.widen = nn.ModuleList(
            ZeroStartLinear(width, config.hidden_size) for _ in range(config.num_hidden_layers)
        )

    def forward(self, ngram_ids: Tensor) -> list[Tensor]:
        """Return what each token layer gets: the latest states, at the width of the tokens."""
        states = self.dropout(self.norm(self.embeddings(ngram_ids % len(self.embeddings.weight))))
        # A text without n-grams attends to its padding: fused kernels may give NaN for nothing.
        visible = (ngram_ids >= 0) | (ngram_ids < 0).all(1, keepdim=True)
        bias, widened = attention_bias(visible, states.dtype), []
        for depth, widen in enumerate(self.widen):
            if depth < len(self.layer):
                states = self.layer[depth](states, bias)
            widened.append(widen(states))
        return widened


class WordknitZenPreTrainedModel(ExtendedBert):
    config: WordknitZenConfig
    config_class = WordknitZenConfig


class WordknitZenModel(WordknitZenPreTrainedModel):
    """Holds its own lexicon, so it takes just what a BERT takes.

    After each layer x ← x + M·g, where M tells which n-grams cover which tokens. `g` passes a
    linear map that starts at zero, so a new ZEN equals its base model.
    """

    def __init__(self, config: WordknitZenConfig) -> None:
        super().__init__(config)
        self.embeddings = BertEmbeddings(config)
        self.encoder = BertEncoder(config)
        self.ngram_encoder = NgramEncoder(config)
        self.pooler = BertPooler(config)
        self._lexicon: Lexicon | None = None
        self.post_init()

    def set_lexicon(self, ngrams: Ngrams, vectors: Tensor) -> None:
        self.config.ngram_count, self._lexicon = len(ngrams), None
        self.ngram_encoder.tokens = torch.from_numpy(ngrams)
        padded = torch.cat([vectors, vectors.new_zeros(1, vectors.shape[1])])
        self.ngram_encoder.embeddings = nn.Embedding.from_pretrained(padded, freeze=False)

    def match(self, input_ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return `ngram_ids` and `ngram_spans`. No n-gram covers an id below 0.

        Of too many, the longest are kept.
        """
        self._lexicon = self._lexicon or lexicon_of(self.ngram_encoder.tokens.cpu().numpy())
        closed = np.pad(input_ids.cpu().numpy(), [(0, 0), (0, 1)], constant_values=-1)
        starts, stops, numbers = self._lexicon.find(closed.ravel())
        rows, offsets = np.divmod(starts, closed.shape[1])
        order = np.lexsort([starts - stops, rows])
        found = np.column_stack([numbers, offsets, offsets + stops - starts])[order]
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = slots < MOST_NGRAMS
        table = np.tile([-1, 0, 0], (len(closed), slots[kept].max(initial=0) + 1, 1))
        table[rows[kept], slots[kept]] = found[kept]
        matched = torch.from_numpy(table).to(input_ids.device)
        return matched[..., 0], matched[..., 1:]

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
        tokens = self.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
        places = torch.arange(tokens.shape[1], device=tokens.device)[:, None]
        starts, stops = ngram_spans[:, None].unbind(-1)
        cover = ((starts <= places) & (places < stops) & (ngram_ids[:, None] >= 0)).to(tokens.dtype)
        bias, earlier = attention_bias(attention_mask, tokens.dtype), []
        for layer, ngrams in zip(self.encoder.layer, self.ngram_encoder(ngram_ids), strict=True):
            if output_hidden_states:
                earlier.append(tokens)
            tokens = layer(tokens, bias) + cover @ ngrams
        hidden_states = (*earlier, tokens) if output_hidden_states else None
        return ZenOutput(tokens, self.pooler(tokens), hidden_states)
