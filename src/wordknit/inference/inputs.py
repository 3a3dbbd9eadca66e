"""From raw text to the network's input: subwords, aligned entities, windows and padded batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from wordknit.entities.features.table import FeatureTable
from wordknit.errors import SettingsError, excerpt
from wordknit.inference.network import Arrays, tensors_of
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Mention
from wordknit.settings.encoder import MULTILINGUAL_BASE
from wordknit.text.characters import well_formed
from wordknit.text.sentences import sentence_starts
from wordknit.text.tokens import chinese_words
from wordknit.vectors import Vectors

STARTS_WORD, IN_MENTION, STARTS_MENTION = 1, 2, 4

_WORD_START = "▁"  # SentencePiece's
_MOST_UNKNOWN = 0.2  # of the letters and digits; the Chinese base loses a quarter of Russian
# Not the link's score, which moves with every update and export, and would move the answers too.
_DOUBTFUL_WEIGHT = 0.45
_ENTITY_SUBWORDS = 32  # of its description
_SAMPLED_TEXTS = 500
_SAMPLED_CHARACTERS = 2_000  # of each

#: An input as (id, token type) for each special token, and (None, token type) for each segment.
Template: TypeAlias = list[tuple[int | None, int]]


class Segment(NamedTuple):
    """BERT's segment A or B: subwords without special tokens, and the entities that start there."""

    ids: list[int]
    positions: list[int]
    entities: list[int]  # rows of the entity table
    lengths: list[int]  # of their mentions, in subwords
    weights: list[float]  # 1, or less for a doubtful link
    marks: Sequence[int] = ()  # for masking: each subword's sum of the flags above

    def with_links(self, slots: Iterable[int], move: Callable[[int], int]) -> "Segment":
        """Keep the links in `slots`, and move their first and last subwords."""
        slots = list(slots)
        firsts = [move(self.positions[at]) for at in slots]
        lasts = [move(self.positions[at] + self.lengths[at] - 1) for at in slots]
        return self._replace(
            positions=firsts,
            entities=[self.entities[at] for at in slots],
            lengths=[last - first + 1 for first, last in zip(firsts, lasts, strict=True)],
            weights=[self.weights[at] for at in slots],
        )


@dataclass(frozen=True)
class LinkedText:
    """A text with its subwords and its mentions."""

    text: str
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
        whole = self.whole
        slots = range(bisect_left(whole.positions, start), bisect_left(whole.positions, stop))
        linked = whole.with_links(slots, lambda at: min(at, stop - 1) - start)
        return linked._replace(ids=whole.ids[start:stop], marks=whole.marks[start:stop])

    def windows(self, longest: int, start: int = 0) -> Iterator[Segment]:
        """Cut the text into segments that hold all of it, at sentence ends wherever possible."""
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

    def with_marks(self) -> "LinkedText":
        """A tokenizer takes each Chinese character, or a whole clause, for a word: segment it."""
        is_edge = {
            at: at in (start, end)
            for start, end in chinese_words(self.text)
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


class InputProcessor:
    """Turns text into tensors, with a tokenizer, a linker, and for ERNIE the entity table."""

    def __init__(
        self,
        tokenizer: Any,
        linker: Linker | None = None,
        table: Vectors | None = None,
        config: Any = None,
    ) -> None:
        self.tokenizer, self.linker, self.table = tokenizer, linker, table
        self._takes_doubtful_links = False
        self.ordinary_ids = np.delete(np.arange(len(tokenizer)), tokenizer.all_special_ids)
        # A private copy, because published tokenizers come with truncation switched on.
        self._subwords = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._subwords.no_truncation()
        self._subwords.no_padding()
        self._subwords.encode_special_tokens = True  # "[SEP]" in a user's text is just text
        self.has_types = "token_type_ids" in tokenizer.model_input_names
        self.has_types &= config is None or has_token_types(config)
        self._templates = {1: self._template("a"), 2: self._template("a", "a")}
        self._is_format_1 = hasattr(config, "pair_separators")
        if self._is_format_1:
            # Format 1 trained every model on BERT's layout, whatever its tokenizer's.
            first: Template = [(tokenizer.cls_token_id, 0), (None, 0)]
            separator, self.has_types = tokenizer.sep_token_id, True
            between = [(separator, 0)] * config.pair_separators
            pair = [*first, *between, (None, 1), (separator, 1)]
            self._templates = {1: [*first, (separator, 0)], 2: pair}
        #: The number of special tokens before the first segment.
        self.opening = [token for token, _ in self._templates[1]].index(None)

    def _template(self, first: str, second: str | None = None) -> Template:
        encoding, template = self._subwords.encode(first, second), Template()
        tokens = zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True)
        for segment, run in groupby(tokens, itemgetter(0)):
            items = [(token, token_type) for _, token, token_type in run]
            template += items if segment is None else [(None, items[0][1])]
        return template

    def for_tasks(self) -> "InputProcessor":
        """A task that reads entity features gets doubtful links too, and learns their worth."""
        processor = copy(self)
        processor._takes_doubtful_links = isinstance(self.table, FeatureTable)
        return processor

    def link_many(self, texts: Iterable[str]) -> Iterator[list[Mention]]:
        if not (linker := self.linker):
            return ([] for _ in texts)
        return linker.link_each(((text, None) for text in texts), self._takes_doubtful_links)

    def doubts(self, mention: Mention) -> bool:
        return self.linker is not None and mention.score < self.linker.threshold

    def special_tokens(self, segments: int) -> int:
        return len(self._templates[segments]) - segments

    def are_wordlike(self) -> NDArray[np.bool_]:
        """Tell for each id whether it is text, and neither punctuation nor space."""
        pieces = self._subwords.decode_batch([[token] for token in range(len(self.tokenizer))])
        is_wordlike = np.array([_letters(piece) > 0 or "\ufffd" in piece for piece in pieces])
        is_wordlike[self.tokenizer.all_special_ids] = False
        return is_wordlike

    def _encode(self, text: str) -> Encoding:
        return self._subwords.encode(well_formed(text), add_special_tokens=False)

    def padded_ids(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Return a row with each text's first subwords, filled up with -1."""
        rows = (self._encode(text).ids + [-1] * _ENTITY_SUBWORDS for text in texts)
        return np.array([row[:_ENTITY_SUBWORDS] for row in rows], np.int64)

    def unknown_words(self, text: str) -> list[str]:
        """Return the stretches of `text` that the network sees only as the unknown token."""
        encoding, unknown = self._encode(text), self.tokenizer.unk_token_id
        subwords = zip(encoding.ids, encoding.offsets, strict=True)
        return [text[start:end] for subword, (start, end) in subwords if subword == unknown]

    def unknown_share(self, texts: Sequence[str]) -> float:
        """Count letters, since one unknown token can stand for a whole phrase of Thai."""
        unknown = sum(_letters(word) for text in texts for word in self.unknown_words(text))
        return unknown / max(sum(map(_letters, texts)), 1)

    def read(
        self, text: str, mentions: list[Mention] | None = None, marks_units: bool = False
    ) -> LinkedText:
        """Take the `mentions` from left to right, or else the linker's."""
        encoding = self._encode(text)
        spans, pieces = encoding.offsets, encoding.tokens
        if _WORD_START in pieces and not self._is_format_1:
            # Alone, it gets the offsets of the letter after it, and would take that one's entity.
            for at, ((start, _), (following, _)) in enumerate(pairwise(encoding.offsets)):
                if pieces[at] == _WORD_START and start == following:
                    spans[at] = start, start
        ends = [end for _, end in spans]
        mentions = next(self.link_many([text])) if mentions is None else mentions
        mentions = mentions if spans else []
        positions = [min(bisect_right(ends, mention.start), len(ends) - 1) for mention in mentions]
        rows = [self.table.row(mention.entity) if self.table else 0 for mention in mentions]
        starts = sorted({bisect_right(ends, start) for start in sentence_starts(text)} | {0})
        stops = (bisect_left(spans, mention.end, key=itemgetter(0)) for mention in mentions)
        lengths = [max(stop - first, 1) for first, stop in zip(positions, stops, strict=True)]
        weights = [_DOUBTFUL_WEIGHT if self.doubts(mention) else 1.0 for mention in mentions]
        whole = Segment(encoding.ids, positions, rows, lengths, weights)
        linked = LinkedText(text, whole, mentions, pieces, spans, starts, encoding.word_ids)
        return linked.with_marks() if marks_units else linked

    def pad(self, examples: Sequence[Sequence[Segment]]) -> "Batch":
        """Lay out each example, of one segment or two, as the tokenizer does."""
        length = max(
            self.special_tokens(len(example)) + sum(len(segment.ids) for segment in example)
            for example in examples
        )
        slots = max(sum(len(segment.entities) for segment in example) for example in examples)
        shape = len(examples), length, slots
        batch = Batch.empty(*shape, self)
        for row, example in enumerate(examples):
            at, slot, segments = 0, 0, iter(example)
            for token, token_type in self._templates[len(example)]:
                if token is not None:
                    batch.input_ids[row, at], batch.token_type_ids[row, at] = token, token_type
                    at += 1
                    continue
                ids, positions, entities, lengths, weights, marks = next(segments)
                text, filled = slice(at, at + len(ids)), slice(slot, slot + len(entities))
                batch.input_ids[row, text], batch.token_type_ids[row, text] = ids, token_type
                batch.is_text[row, text] = True
                batch.marks[row, at : at + len(marks)] = marks
                batch.entity_positions[row, filled] = np.add(positions, at)
                batch.entity_rows[row, filled] = entities
                batch.entity_lengths[row, filled], batch.entity_weights[row, filled] = (
                    lengths,
                    weights,
                )
                at, slot = text.stop, filled.stop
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
    entity_lengths: NDArray[np.int64]
    entity_weights: NDArray[np.float32]
    entity_mask: NDArray[np.bool_]
    processor: InputProcessor

    @classmethod
    def empty(cls, size: int, length: int, slots: int, processor: InputProcessor) -> "Batch":
        tokens, entities = (size, length), (size, slots)
        return cls(
            input_ids=np.full(tokens, processor.tokenizer.pad_token_id, np.int64),
            token_type_ids=np.zeros(tokens, np.int64),
            attention_mask=np.zeros(tokens, np.bool_),
            is_text=np.zeros(tokens, np.bool_),
            marks=np.zeros(tokens, np.uint8),
            entity_rows=np.zeros(entities, np.int64),
            entity_positions=np.zeros(entities, np.int64),
            entity_lengths=np.zeros(entities, np.int64),
            entity_weights=np.zeros(entities, np.float32),
            entity_mask=np.zeros(entities, np.bool_),
            processor=processor,
        )

    def tensors(self, table: Vectors | None) -> dict[str, Any]:
        return tensors_of(self.arrays(table))

    def arrays(self, table: Vectors | None) -> Arrays:
        """Return the keyword arguments of a base model, and with a table those of ERNIE."""
        arrays: Arrays = {
            "input_ids": self.input_ids,
            "attention_mask": self.attention_mask.astype(np.int64),
        }
        if self.processor.has_types:
            arrays["token_type_ids"] = self.token_type_ids
        if table is not None:
            arrays["entity_vectors"] = table.matrix[self.entity_rows]
            arrays |= {"entity_positions": self.entity_positions, "entity_mask": self.entity_mask}
        if isinstance(table, FeatureTable):
            arrays["entity_features"] = table.hashed(self.entity_rows)
            arrays["entity_ends"] = self.entity_positions + self.entity_lengths
            arrays["entity_weights"] = self.entity_weights
            if table.word_features:
                words = self.processor.padded_ids(
                    map(table.words, self.entity_rows.ravel().tolist())
                )
                arrays["entity_words"] = words.reshape(*self.entity_rows.shape, _ENTITY_SUBWORDS)
        return arrays


def has_token_types(config: Any) -> bool:
    return getattr(config, "type_vocab_size", 0) > 1


def check_reads(processor: InputProcessor, texts: Sequence[str], complaint: str) -> None:
    """Refuse texts of which too much would become the unknown token."""
    openings = [text[:_SAMPLED_CHARACTERS] for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]]
    if (share := processor.unknown_share(openings)) > _MOST_UNKNOWN:
        unknown = [word for text in openings for word in processor.unknown_words(text)]
        raise SettingsError(
            f"{complaint}: {share:.0%} of the letters are unknown to its tokenizer, as in "
            f"{excerpt(max(unknown, key=_letters))}.\nTrain the encoder with encoder.base set to a "
            f"model for this language. {MULTILINGUAL_BASE} reads most."
        )


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
