"""A trained encoder: raw text in, vectors out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, tee
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.inference.inputs import InputProcessor, LinkedText, Segment
from wordknit.inference.network import run_network
from wordknit.inference.sentence_embedding import SentenceEmbedding
from wordknit.linking.mentions.spans import Mention
from wordknit.runtime.batches import batches_of

SUBWORDS_READ_AHEAD = 16_384  # enough for windows to find others of their length
_SUBWORDS_AT_ONCE = 1_024
_MOST_PADDING = 64  # in a batch; about what one more pass through the network costs


@dataclass(frozen=True, eq=False)
class Encoding:
    pieces: list[str]  # the subwords of the text, without special tokens
    spans: list[tuple[int, int]] = field(repr=False)  # each piece's characters in the text
    tokens: NDArray[np.float32] = field(repr=False)  # a row for each piece
    mentions: list[Mention]
    entities: NDArray[np.float32] = field(repr=False)  # a row for each mention
    sentence: NDArray[np.float32] = field(repr=False)  # pooled as by the base; else the mean


class _WindowStates(NamedTuple):
    tokens: NDArray[np.float32]
    entities: NDArray[np.float32]  # no rows without an entity table
    whole: NDArray[np.float32]  # the tokens with the special ones


class Encoder:
    def __init__(self, network: Any, processor: InputProcessor) -> None:
        self.network, self.processor = network, processor
        self._embedding = SentenceEmbedding.of(network.config)

    def encode(self, text: str) -> Encoding:
        """Encode all of `text`. What exceeds the model's window is cut into several.

        Without an entity table, a mention's vector is the mean of its tokens'.
        """
        return next(self.encode_many([text]))

    def encode_many(self, texts: Iterable[str]) -> Iterator[Encoding]:
        """Yield what `encode` gives for each text, in order, reading only a little ahead."""
        (texts, ahead), special = tee(texts), self.processor.special_tokens(1)
        linked = map(self.processor.read, texts, self.processor.link_many(ahead))
        for batch in batches_of(linked, lambda text: len(text) + special, SUBWORDS_READ_AHEAD):
            yield from self.encode_linked(batch)

    def encode_linked(self, texts: Sequence[LinkedText]) -> Iterator[Encoding]:
        """Encode what `processor.read` gave, for a caller that picks texts by their length."""
        room = self.network.config.max_tokens - self.processor.special_tokens(1)
        plain = self._states([list(linked.windows(room)) for linked in texts])
        for_pooling, prompt_tokens = plain, 0
        if prompt := self._embedding.prompt:
            # A pass apart, so that the tokens stay what tasks and exports make of the text.
            for_pooling = self._states([self._prompted(linked, room) for linked in texts])
            prompt_tokens = self.processor.opening + len(self.processor.read(prompt, []))
        for linked, states, pooled in zip(texts, plain, for_pooling, strict=True):
            sentence = self._embedding.pool([window.whole for window in pooled], prompt_tokens)
            yield self._joined(linked, states, sentence)

    def _prompted(self, linked: LinkedText, room: int) -> list[Segment]:
        """Return the text's windows, with the prompt before each."""
        prompt = self._embedding.prompt
        mentions = [
            mention._replace(start=mention.start + len(prompt), end=mention.end + len(prompt))
            for mention in linked.mentions
        ]
        joint = self.processor.read(prompt + linked.text, mentions)
        count = min(sum(end <= len(prompt) for _, end in joint.spans), room // 2)
        return [
            window.with_links(range(len(window.entities)), lambda at: at + count)._replace(
                ids=joint.whole.ids[:count] + window.ids
            )
            for window in joint.windows(room - count, start=count)
        ]

    def _states(self, by_text: Sequence[Sequence[Segment]]) -> list[list[_WindowStates]]:
        windows, special = list(chain.from_iterable(by_text)), self.processor.special_tokens(1)
        states: dict[int, _WindowStates] = {}
        for batch in batches_by_length([len(window.ids) + special for window in windows]):
            states.update(zip(batch, self._run([windows[at] for at in batch]), strict=True))
        numbers = iter(range(len(windows)))
        return [[states[next(numbers)] for _ in text] for text in by_text]

    def _run(self, windows: Sequence[Segment]) -> list[_WindowStates]:
        batch = self.processor.pad([[window] for window in windows])
        table = self.processor.table
        names = ["last_hidden_state", *["entity_hidden_state"] * (table is not None)]
        states, *entities = run_network(self.network, batch.arrays(table), *names)
        return [
            _WindowStates(
                tokens[batch.is_text[row]],
                entities[0][row][batch.entity_mask[row]] if entities else tokens[:0].copy(),
                tokens[batch.attention_mask[row]],
            )
            for row, tokens in enumerate(states)
        ]

    def _joined(
        self, linked: LinkedText, windows: Sequence[_WindowStates], sentence: NDArray[np.float32]
    ) -> Encoding:
        tokens = np.concatenate([window.tokens for window in windows])
        entities = [window.entities for window in windows]
        if self.processor.table is None:
            spans = (linked.subwords_of(mention.start, mention.end) for mention in linked.mentions)
            entities += [tokens[first:stop].mean(0, keepdims=True) for first, stop in spans]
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
