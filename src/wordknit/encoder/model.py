"""A trained encoder: raw text in, vectors out."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import BertPreTrainedModel

from wordknit.encoder.inputs import InputMaker
from wordknit.linking.linker import Mention

_WINDOWS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Encoding:
    pieces: list[str]  # the subwords of the text, without [CLS] and [SEP]
    spans: list[tuple[int, int]] = field(repr=False)  # each piece's characters in the text
    tokens: NDArray[np.float32] = field(repr=False)  # a row for each piece
    mentions: list[Mention]
    entities: NDArray[np.float32] = field(repr=False)  # a row for each mention
    sentence: NDArray[np.float32] = field(repr=False)  # the mean of all tokens, special ones too


class Encoder:
    def __init__(self, network: BertPreTrainedModel, maker: InputMaker) -> None:
        self.network, self.maker = network, maker

    @torch.inference_mode()
    def encode(self, text: str) -> Encoding:
        """Encode all of `text`. What exceeds the model's window is cut into several.

        Without an entity table, a mention's vector is the mean of its tokens'.
        """
        linked = self.maker.read(text)
        room = self.network.config.max_position_embeddings - self.maker.special_tokens(1)
        windows = linked.windows(room)
        tokens, entities, sums, count = [], [], [], 0
        while some := list(islice(windows, _WINDOWS_AT_ONCE)):
            batch = self.maker.pad([[window] for window in some])
            output = self.network(**batch.tensors(self.maker.table))
            states = output.last_hidden_state.numpy()
            tokens.append(states[batch.is_text])
            if self.maker.table is not None:
                entities.append(output.entity_hidden_state.numpy()[batch.entity_mask])
            sums.append(states[batch.attention_mask].sum(axis=0))
            count += int(batch.attention_mask.sum())
        rows = np.concatenate(tokens)
        if self.maker.table is None:
            spans = (linked.subwords_of(own.start, own.end) for own in linked.mentions)
            entities = [
                rows[:0],
                *(rows[first:stop].mean(0, keepdims=True) for first, stop in spans),
            ]
        sentence = np.sum(sums, axis=0) / count
        return Encoding(
            linked.pieces, linked.spans, rows, linked.mentions, np.concatenate(entities), sentence
        )
