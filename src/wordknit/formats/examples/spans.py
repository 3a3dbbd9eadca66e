"""The ways in which files and people point at a part of a text. A fault raises ValueError."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any

from wordknit.errors import excerpt
from wordknit.examples import Example, Span
from wordknit.text.characters import cuts_a_word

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
