"""The ways in which files and people point at a part of a text. A fault raises ValueError."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any

import regex

from wordknit.errors import excerpt
from wordknit.examples import Example, Span
from wordknit.formats.findings import findings
from wordknit.formats.names import tidy
from wordknit.text.characters import WORD_CHARACTER, cuts_a_word

_WORD = regex.compile(rf"{WORD_CHARACTER}+|\S", regex.VERSION1)
_LABEL_KEYS = ("label", "labels", "type")
_MARK = re.compile(
    r"\[\[(?!\[)(?P<plain>[^\n]{1,500}?)\]\](?!\])|<e([12])>(?P<tagged>.{1,500}?)</e\2>"
)


def unmarked(example: Example) -> Example:
    """Turn [[Bob Dylan]], or <e1>Bob Dylan</e1>, into a span. The head comes first, or is e1."""
    marks = [
        (mark, "plain" if mark["plain"] else "tagged") for mark in _MARK.finditer(example.text)
    ]
    signs = [
        edges
        for mark, words in marks
        for edges in [(mark.start(), mark.start(words)), (mark.end(words), mark.end())]
    ]
    starts, passed = [start for start, _ in signs], [0, *accumulate(b - a for a, b in signs)]

    def moved(span: Span) -> Span:
        start, end = (at - passed[bisect_left(starts, at)] for at in span[:2])
        return Span(max(start, 0), end, span.entity)

    in_order = sorted(marks, key=lambda pair: pair[0][2] or "")
    return example._replace(
        text=_MARK.sub(lambda mark: mark["plain"] or mark["tagged"], example.text),
        spans=tuple(moved(Span(*mark.span(words))) for mark, words in in_order),
        mentions=example.mentions and tuple(map(moved, example.mentions)),
    )


def joined(words: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """Return the words as a text, and the place of each."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return " ".join(words), tuple(
        Span(start, start + len(word)) for start, word in zip(starts, words, strict=False)
    )


def words_in(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Return what a tagger labels in raw text: words, punctuation marks and Chinese characters."""
    return [Span(*word.span()) for word in _WORD.finditer(text, start, end)]


def tagged(text: str, spans: Sequence[tuple[int, int, str]]) -> Example:
    """Give each word its IOB2 tag. A span's edge parts a word, and the longer of two spans wins."""
    is_taken, kept = bytearray(len(text)), []
    for start, end, label in sorted(set(spans), key=lambda span: (span[0] - span[1], span)):
        if 1 in is_taken[start:end]:
            findings().skipped["spans that overlap a longer one"] += 1
        else:
            is_taken[start:end] = b"\1" * (end - start)
            kept.append((start, end, label))
    words, tags, done = list[Span](), list[str](), 0
    for start, end, label in [*sorted(kept), (len(text), len(text), "")]:
        outside, inside = words_in(text, done, start), words_in(text, start, end)
        tags += ["O"] * len(outside) + [f"{'BI'[at > 0]}-{label}" for at in range(len(inside))]
        words += outside + inside
        done = end
    return Example(text, tuple(tags), tuple(words))


def are_labelled_spans(value: object) -> bool:
    listed = _listed_spans(value)
    return bool(listed) and _span_fields(listed[0]) is not None


def labelled_spans(value: object, text: str, words: Sequence[Span]) -> list[tuple[int, int, str]]:
    """Read [start, end, label] or an object of those. With `words`, the offsets count these."""
    if value and not _listed_spans(value) and value != {"entities": []}:
        raise ValueError(f"expected a list of spans, not {excerpt(str(value))}")
    spans = []
    for item in _listed_spans(value):
        if not (fields := _span_fields(item)):
            raise ValueError(f"expected a start, an end and a label, not {excerpt(str(item))}")
        if words:
            start, end, _ = of_words(words, int(fields["start"]), int(fields["end"]))
        else:
            start, end = character_span(_in_characters(fields, text), text)
        spans += [(start, end, tidy(label)) for label in fields["labels"]]
    return spans


def _listed_spans(value: object) -> list[Any]:
    listed = value.get("entities") if isinstance(value, dict) else value  # as spaCy wraps them
    return listed if isinstance(listed, list) else []


def _span_fields(item: object) -> dict[str, Any] | None:
    if isinstance(item, list) and len(item) == 3:
        item = dict(zip(("start", "end", "label"), item, strict=True))
    fields = {key.removesuffix("_offset"): value for key, value in fields_of(item).items()}
    label = next((fields[key] for key in _LABEL_KEYS if fields.get(key)), None)
    labels = label if isinstance(label, list) else [label]
    are_numbers = all(
        str(fields.get(edge)).removesuffix(".0").isdecimal() for edge in ("start", "end")
    )
    is_whole = are_numbers and all(isinstance(label, str) and label.strip() for label in labels)
    return fields | {"labels": labels} if is_whole else None


def _in_characters(span: dict[str, Any], text: str) -> dict[str, Any]:
    """A browser counts an emoji as two. Where a span has its words, they show which was done."""
    start, end = (int(str(span[edge]).removesuffix(".0")) for edge in ("start", "end"))
    if text.isascii() or span.get("text") in (None, text[start:end]):
        return span
    units = text.encode("utf-16-le")
    start, end = (len(units[: 2 * at].decode("utf-16-le", "ignore")) for at in (start, end))
    return {"start": start, "end": end} if text[start:end] == span["text"] else span


def of_words(words: Sequence[Span], first: int, stop: int) -> Span:
    if not 0 <= first < stop <= len(words):
        raise ValueError(f"{first} to {stop} is no span of these {len(words):,} tokens")
    return Span(words[first].start, words[stop - 1].end)


def of_name(text: str, name: str) -> list[Span]:
    """Return the first few places with these words: whole words first, then in this letter case."""
    places = [Span(*hit.span()) for hit in re.finditer(re.escape(name), text, re.IGNORECASE)]
    if not (name and places):
        raise ValueError(f"the text lacks the mention {excerpt(name)}")

    def doubts(span: Span) -> tuple[bool, bool]:
        return cuts_a_word(text, span.start, span.end), text[span.start : span.end] != name

    return sorted(places, key=doubts)[:10]


def apart(heads: Sequence[Span], tails: Sequence[Span]) -> tuple[Span, Span]:
    """Return the first head and tail that don't overlap, if any."""
    pairs = list(product(heads, tails))
    return next(((a, b) for a, b in pairs if a.end <= b.start or b.end <= a.start), pairs[0])


def fields_of(record: object, *needed: str) -> dict[str, Any]:
    """Return a record with its keys in lower case."""
    found = record.items() if isinstance(record, dict) else ()
    fields = {key.strip().lower(): value for key, value in found}
    if missing := [key for key in needed if key not in fields]:
        raise ValueError(f"{excerpt(str(record))} lacks {' and '.join(map(repr, missing))}")
    return fields


def character_span(mention: dict[str, Any], text: str) -> tuple[int, int]:
    edges = [str(mention[key]).removesuffix(".0") for key in ("start", "end")]
    start, end = (int(edge) if edge.isdecimal() and len(edge) < 20 else -1 for edge in edges)
    if not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise ValueError(
            f"{excerpt(' to '.join(edges))} is no span of words in this text of {len(text):,} "
            "characters. Spans count characters from 0, and leave out the end"
        )
    words = text[start:end]
    return end - len(words.lstrip()), start + len(words.rstrip())
