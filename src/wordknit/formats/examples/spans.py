"""The ways in which files and people point at a part of a text. A fault raises ValueError."""

import re
from collections.abc import Sequence
from itertools import accumulate

from wordknit.errors import excerpt
from wordknit.examples import Example, Span
from wordknit.text.characters import cuts_a_word

_MARK = re.compile(
    r"\[\[(?!\[)(?P<plain>[^\n]{1,500}?)\]\](?!\])|<e([12])>(?P<own>.{1,500}?)</e\2>"
)


def unmarked(example: Example) -> Example:
    """Turn [[Bob Dylan]], or <e1>Bob Dylan</e1>, into a span. The head comes first, or is e1."""
    pieces, spans, at, length = [], [], 0, 0
    for mark in _MARK.finditer(example.text):
        before, words = example.text[at : mark.start()], mark["plain"] or mark["own"]
        pieces += [before, words]
        at, length = mark.end(), length + len(before) + len(words)
        spans.append((mark[2] or "", Span(length - len(words), length)))
    text = "".join([*pieces, example.text[at:]])
    return example._replace(text=text, spans=tuple(span for _, span in sorted(spans)))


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


def of_name(text: str, name: str, taken: Span | None = None) -> Span:
    """Find the first place where the text has these words, other than within `taken`."""
    places = [Span(*own.span()) for own in re.finditer(re.escape(name), text, re.IGNORECASE)]
    if not (name and places):
        raise ValueError(f"the text lacks the mention {excerpt(name)}")

    def doubts(span: Span) -> tuple[bool, bool]:
        is_taken = bool(taken and taken.start <= span.start < taken.end)
        return is_taken, cuts_a_word(text, span.start, span.end)

    return min(places, key=doubts)
