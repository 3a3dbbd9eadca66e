"""A trained encoder: raw text in, vectors out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import BertPreTrainedModel

from wordknit.encoder.data.inputs import InputMaker, LinkedText, Segment
from wordknit.linking.mentions.spans import Mention
from wordknit.runtime.batches import batches_of

SUBWORDS_READ_AHEAD = 16_384  # enough for windows to find others of their length
_SUBWORDS_AT_ONCE = 1_024
_MOST_PADDING = 64  # in a batch; about what one more pass through the network costs


@dataclass(frozen=True, eq=False)
class Encoding:
    pieces: list[str]  # the subwords of the text, without [CLS] and [SEP]
    spans: list[tuple[int, int]] = field(repr=False)  # each piece's characters in the text
    tokens: NDArray[np.float32] = field(repr=False)  # a row for each piece
    mentions: list[Mention]
    entities: NDArray[np.float32] = field(repr=False)  # a row for each mention
    sentence: NDArray[np.float32] = field(repr=False)  # the mean of all tokens, special ones too


class _WindowStates(NamedTuple):
    tokens: NDArray[np.float32]
    entities: NDArray[np.float32]  # no rows without an entity table
    total: NDArray[np.float32]  # of all its tokens, special ones too


class Encoder:
    def __init__(self, network: BertPreTrainedModel, maker: InputMaker) -> None:
        self.network, self.maker = network, maker

    def encode(self, text: str) -> Encoding:
        """Encode all of `text`. What exceeds the model's window is cut into several.

        Without an entity table, a mention's vector is the mean of its tokens'.
        """
        return next(self.encode_many([text]))

    def encode_many(self, texts: Iterable[str]) -> Iterator[Encoding]:
        """Yield what `encode` gives for each text, in order, reading only a little ahead."""
        linked, special = map(self.maker.read, texts), self.maker.special_tokens(1)
        for batch in batches_of(linked, lambda own: len(own) + special, SUBWORDS_READ_AHEAD):
            yield from self.encode_linked(batch)

    def encode_linked(self, texts: Sequence[LinkedText]) -> Iterator[Encoding]:
        """Encode what `maker.read` gave, for a caller that picks texts by their length."""
        special = self.maker.special_tokens(1)
        room = self.network.config.max_position_embeddings - special
        by_text = [list(linked.windows(room)) for linked in texts]
        windows = [window for own in by_text for window in own]
        states: dict[int, _WindowStates] = {}
        for batch in batches_by_length([len(window.ids) + special for window in windows]):
            states.update(zip(batch, self._run([windows[at] for at in batch]), strict=True))
        first = 0
        for linked, own in zip(texts, by_text, strict=True):
            yield self._joined(linked, [states.pop(at) for at in range(first, first + len(own))])
            first += len(own)

    # Not on the generators, whose callers would find autograd off between two texts.
    @torch.inference_mode()
    def _run(self, windows: Sequence[Segment]) -> list[_WindowStates]:
        batch = self.maker.pad([[window] for window in windows])
        output = self.network(**batch.tensors(self.maker.table))
        has_table = self.maker.table is not None
        entities = output.entity_hidden_state.numpy() if has_table else None
        return [
            _WindowStates(
                tokens[batch.is_text[row]],
                tokens[:0].copy() if entities is None else entities[row][batch.entity_mask[row]],
                tokens[batch.attention_mask[row]].sum(axis=0),
            )
            for row, tokens in enumerate(output.last_hidden_state.numpy())
        ]

    def _joined(self, linked: LinkedText, windows: Sequence[_WindowStates]) -> Encoding:
        tokens = np.concatenate([window.tokens for window in windows])
        entities = [window.entities for window in windows]
        if self.maker.table is None:
            spans = (linked.subwords_of(own.start, own.end) for own in linked.mentions)
            entities += [tokens[first:stop].mean(0, keepdims=True) for first, stop in spans]
        count = len(tokens) + len(windows) * self.maker.special_tokens(1)
        sentence = np.sum([window.total for window in windows], axis=0) / count
        return Encoding(
            linked.pieces, linked.spans, tokens, linked.mentions, np.concatenate(entities), sentence
        )


def batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Group the indices of like lengths. A batch ends where padding would cost more than a pass."""
    batch: list[int] = []
    filled = 0
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = len(batch) * lengths[at]
        if batch and (padded - filled > _MOST_PADDING or padded + lengths[at] > _SUBWORDS_AT_ONCE):
            yield batch
            batch, filled = [], 0
        batch.append(at)
        filled += lengths[at]
    if batch:
        yield batch
