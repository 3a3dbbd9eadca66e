"""Sentence segmentation by rule, and splitting long text into pieces that fit in memory."""

from collections.abc import Iterator

import regex

_CLOSERS = r"""["'”’)\]）」』》]*+"""
_ABBREVIATION = r"\b(?:\p{L}|Dr|Mr|Mrs|Ms|Prof|St|Mt|Jr|Sr|Fig|No|vs|al|cf)\."
_SENTENCE_END = regex.compile(
    rf"""
      [。！？]++ {_CLOSERS} \s*+
    | [.!?] (?<!{_ABBREVIATION}) {_CLOSERS} (?: [^\S\n]*+ \n \s*+ | \s++ (?!\p{{Ll}}) )
    | (?<=\p{{Han}}) [!?]++ \s*+
    | \n [^\S\n]*+ \n \s*+
    """,
    regex.VERBOSE,
)
_LAST_BREAK = regex.compile(r"[\s。，]", regex.REVERSE)


def sentence_starts(text: str) -> list[int]:
    """Return the offset at which each sentence starts. The first is 0."""
    return [0, *(end.end() for end in _SENTENCE_END.finditer(text) if end.end() < len(text))]


def next_sentence_start(text: str, offset: int) -> int:
    """Return where the first sentence after `offset` starts, or the length of the text."""
    end = _SENTENCE_END.search(text, offset)
    return end.end() if end else len(text)


def pieces(text: str, longest: int) -> Iterator[str]:
    """Cut `text` into pieces of at most `longest` characters, between words wherever it can."""
    start = 0
    while len(text) - start > longest:
        last_break = _LAST_BREAK.search(text, start, start + longest)
        stop = last_break.end() if last_break else start + longest
        yield text[start:stop]
        start = stop
    yield text[start:]
