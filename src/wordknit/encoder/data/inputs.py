"""From raw text to the network's input: subwords, aligned entities, windows and padded batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Mention
from wordknit.text.characters import well_formed
from wordknit.text.sentences import sentence_starts
from wordknit.text.tokens import chinese_words
from wordknit.vectors import Vectors

STARTS_WORD, IN_MENTION, STARTS_MENTION = 1, 2, 4


class Segment(NamedTuple):
    """A run of subwords, without special tokens, and the entities whose mentions start in it."""

    ids: list[int]
    positions: list[int]
    entities: list[int]  # rows of the entity table
    marks: Sequence[int] = ()  # for masking: each subword's sum of the flags above


@dataclass(frozen=True)
class LinkedText:
    whole: Segment
    mentions: list[Mention]
    pieces: list[str]
    spans: list[tuple[int, int]]
    sentence_starts: list[int]  # in subwords
    words: list[int | None]  # the number of each subword's word

    def __len__(self) -> int:
        return len(self.whole.ids)

    def subwords_of(self, start: int, end: int) -> tuple[int, int]:
        """Return the subwords that some characters lie in, or the nearest if they have none."""
        first = bisect_right(self.spans, start, key=itemgetter(1))
        first = max(min(first, len(self) - 1), 0)
        stop = bisect_left(self.spans, end, key=itemgetter(0))
        return first, min(max(stop, first + 1), len(self))

    def segment(self, start: int, stop: int) -> Segment:
        ids, positions, entities, marks = self.whole
        own = slice(bisect_left(positions, start), bisect_left(positions, stop))
        moved = [at - start for at in positions[own]]
        return Segment(ids[start:stop], moved, entities[own], marks[start:stop])

    def windows(self, longest: int) -> Iterator[Segment]:
        """Cut the text into segments that hold all of it, at sentence ends wherever possible."""
        start = 0
        while len(self) - start > longest:
            stop = self.cut_before(start + longest, after=start)
            yield self.segment(start, stop)
            start = stop
        yield self.segment(start, len(self))

    def sentences(self, longest: int) -> Iterator[Segment]:
        """Yield each sentence, or about equal shares of one that is too long."""
        for start, end in pairwise([*self.sentence_starts, len(self)]):
            while start < end:
                shares = -(-(end - start) // longest)
                limit = start - (start - end) // shares
                stop = end if limit == end else self.cut_before(limit, after=start)
                yield self.segment(start, stop)
                start = stop

    def cut_before(self, limit: int, after: int) -> int:
        """Return the last start of a sentence, or failing that of a word, in (after, limit]."""
        sentence = self.sentence_starts[bisect_right(self.sentence_starts, limit) - 1]
        if sentence > after:
            return sentence
        words = (at for at in range(limit, after, -1) if self.words[at] != self.words[at - 1])
        return next(words, limit)

    def with_marks(self, text: str) -> "LinkedText":
        """A tokenizer takes each Chinese character, or a whole clause, for a word: segment it."""
        is_edge = {
            at: at in (start, end)
            for start, end in chinese_words(text)
            for at in range(start, end + 1)
        }
        marks = np.full(len(self), STARTS_WORD, np.uint8)
        for at, ((before, _), (start, _)) in enumerate(pairwise(self.spans), 1):
            marks[at] = start > before and is_edge.get(start, self.words[at] != self.words[at - 1])
        for mention in self.mentions:
            first, stop = self.subwords_of(mention.start, mention.end)
            marks[first:stop] |= IN_MENTION
            marks[first] |= STARTS_MENTION
        return replace(self, whole=self.whole._replace(marks=marks.tolist()))


class InputMaker:
    """Holds what turns text into tensors: a tokenizer, a linker, and for ERNIE the entity table."""

    def __init__(
        self, tokenizer: Any, linker: Linker | None, table: Vectors | None, pair_separators: int = 1
    ) -> None:
        self.tokenizer, self.linker, self.table = tokenizer, linker, table
        self._separators = pair_separators
        self.ordinary_ids = np.delete(np.arange(len(tokenizer)), tokenizer.all_special_ids)
        # A private copy, because published tokenizers come with truncation switched on.
        self._subwords = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._subwords.no_truncation()
        self._subwords.no_padding()
        self._subwords.encode_special_tokens = True  # "[SEP]" in a user's text is just text

    def link(self, text: str) -> list[Mention]:
        return self.linker.link(text) if self.linker else []

    def special_tokens(self, segments: int) -> int:
        return 2 + self._separators * (segments - 1)

    def are_wordlike(self) -> NDArray[np.bool_]:
        """Tell for each id whether it is text, and neither punctuation nor space."""
        pieces = self._subwords.decode_batch([[own] for own in range(len(self.tokenizer))])
        is_wordlike = np.array([any(map(str.isalnum, own)) or "\ufffd" in own for own in pieces])
        is_wordlike[self.tokenizer.all_special_ids] = False
        return is_wordlike

    def _encode(self, text: str) -> Encoding:
        return self._subwords.encode(well_formed(text), add_special_tokens=False)

    def unknown_words(self, text: str) -> list[str]:
        """Return the stretches of `text` that the network sees only as the unknown token."""
        encoding, unknown = self._encode(text), self.tokenizer.unk_token_id
        subwords = zip(encoding.ids, encoding.offsets, strict=True)
        return [text[start:end] for subword, (start, end) in subwords if subword == unknown]

    def unknown_share(self, texts: Sequence[str]) -> float:
        """Count letters, since one unknown token can stand for a whole phrase of Thai."""
        unknown = sum(letters(word) for text in texts for word in self.unknown_words(text))
        return unknown / max(sum(map(letters, texts)), 1)

    def read(
        self, text: str, mentions: list[Mention] | None = None, marks_units: bool = False
    ) -> LinkedText:
        """Take the `mentions` from left to right, or else the linker's."""
        encoding = self._encode(text)
        spans = encoding.offsets
        ends = [end for _, end in spans]
        mentions = (self.link(text) if mentions is None else mentions) if spans else []
        positions = [min(bisect_right(ends, mention.start), len(ends) - 1) for mention in mentions]
        rows = [self.table.row(mention.entity) if self.table else 0 for mention in mentions]
        starts = sorted({bisect_right(ends, start) for start in sentence_starts(text)} | {0})
        whole = Segment(encoding.ids, positions, rows)
        linked = LinkedText(whole, mentions, encoding.tokens, spans, starts, encoding.word_ids)
        return linked.with_marks(text) if marks_units else linked

    def pad(self, examples: Sequence[Sequence[Segment]]) -> "Batch":
        """Lay out each example, of one segment or two, as [CLS] first [SEP] second [SEP]."""
        length = max(
            self.special_tokens(len(example)) + sum(len(segment.ids) for segment in example)
            for example in examples
        )
        slots = max(sum(len(segment.entities) for segment in example) for example in examples)
        batch = Batch.empty(len(examples), length, slots, self.tokenizer.pad_token_id)
        batch.input_ids[:, 0] = self.tokenizer.cls_token_id
        for row, example in enumerate(examples):
            at, slot = 1, 0
            for token_type, (ids, positions, entities, marks) in enumerate(example):
                stop, own_slots = at + len(ids), slice(slot, slot + len(entities))
                ending = 1 if token_type == len(example) - 1 else self._separators
                batch.input_ids[row, at : stop + ending] = (
                    ids + [self.tokenizer.sep_token_id] * ending
                )
                batch.token_type_ids[row, at : stop + ending] = token_type
                batch.is_text[row, at:stop] = True
                batch.marks[row, at : at + len(marks)] = marks
                batch.entity_positions[row, own_slots] = np.add(positions, at)
                batch.entity_rows[row, own_slots] = entities
                at, slot = stop + ending, own_slots.stop
            batch.attention_mask[row, :at] = True
            batch.entity_mask[row, :slot] = True
        return batch


@dataclass(frozen=True)
class Batch:
    input_ids: NDArray[np.int64]
    token_type_ids: NDArray[np.int64]
    attention_mask: NDArray[np.bool_]
    is_text: NDArray[np.bool_]  # false for special tokens and padding
    marks: NDArray[np.uint8]
    entity_rows: NDArray[np.int64]
    entity_positions: NDArray[np.int64]
    entity_mask: NDArray[np.bool_]

    @classmethod
    def empty(cls, size: int, length: int, slots: int, pad_id: int) -> "Batch":
        tokens, entities = (size, length), (size, slots)
        return cls(
            input_ids=np.full(tokens, pad_id, np.int64),
            token_type_ids=np.zeros(tokens, np.int64),
            attention_mask=np.zeros(tokens, np.bool_),
            is_text=np.zeros(tokens, np.bool_),
            marks=np.zeros(tokens, np.uint8),
            entity_rows=np.zeros(entities, np.int64),
            entity_positions=np.zeros(entities, np.int64),
            entity_mask=np.zeros(entities, np.bool_),
        )

    def tensors(self, table: Vectors | None) -> dict[str, Tensor]:
        """Return the keyword arguments of a BERT, and with a table those of ERNIE."""
        arrays: dict[str, NDArray[Any]] = {
            "input_ids": self.input_ids,
            "attention_mask": self.attention_mask,
            "token_type_ids": self.token_type_ids,
        }
        if table is not None:
            arrays["entity_vectors"] = table.matrix[self.entity_rows]
            arrays |= {"entity_positions": self.entity_positions, "entity_mask": self.entity_mask}
        return {name: torch.from_numpy(own) for name, own in arrays.items()}


def letters(text: str) -> int:
    return sum(map(str.isalnum, text))
