"""Abbreviations that a document defines, as in "acute renal failure (ARF)".

The letters are found in the words before the bracket, after Schwartz and Hearst (2003).
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from wordknit.text.characters import cuts_a_word

_BRACKETED = re.compile(r"[(（](\w[\w\-]{0,8}\w)[)）;,；，]", re.ASCII)
_MOST_CHARACTERS_PER_LETTER = 25
_MOST_SPACES = 16


class Definition(NamedTuple):
    start: int  # of the words that the abbreviation stands for
    end: int


def bracketed(text: str) -> Iterator[tuple[str, int]]:
    """Yield each abbreviation in brackets, in the singular, and where the words before it end."""
    for bracket in _BRACKETED.finditer(text):
        short = bracket[1]
        if short[:-1].isupper() and len(short) > 2:
            short = short.removesuffix("s")
        if _is_abbreviation(short):
            before = text[max(bracket.start() - _MOST_SPACES, 0) : bracket.start()]
            yield short, bracket.start() - len(before) + len(before.rstrip())


def definitions(text: str) -> dict[str, Definition]:
    """Return each abbreviation whose letters are found, with its first definition."""
    found: dict[str, Definition] = {}
    for short, end in bracketed(text):
        if short not in found:
            before = text[max(end - _MOST_CHARACTERS_PER_LETTER * len(short), 0) : end]
            if length := _length_of_long_form(short, before):
                found[short] = Definition(end - length, end)
    return found


def occurrences(shorts: Iterable[str], text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the span of each use of an abbreviation as whole words, with a plural ending."""
    if not (listed := list(shorts)):
        return
    for number, start, end in AhoCorasick(listed).find_matches_as_indexes(text, overlapping=True):
        stop = end + (text[end : end + 1] == "s")
        if not cuts_a_word(text, start, stop):
            yield start, stop, listed[number]


def _is_abbreviation(word: str) -> bool:
    """A capital must set it apart, and more than one letter's worth if it could be "Rome"."""
    return word != word.lower() and not (word.isalpha() and word.istitle() and len(word) > 3)


def _length_of_long_form(short: str, before: str) -> int | None:
    """Match the letters from the right, in order. The first must start a word."""
    letters, at = [letter for letter in short.lower() if letter.isalnum()], len(before)
    for place in reversed(range(len(letters))):
        at -= 1
        while at >= 0 and (
            before[at].lower() != letters[place] or (place == 0 and _is_inside_word(before, at))
        ):
            at -= 1
        if at < 0:
            return None
    long_form = before[at:]
    most_words = min(len(letters) + 5, 2 * len(letters))
    is_plausible = len(long_form.split()) <= most_words and short not in long_form.split()
    return len(long_form) if is_plausible and len(long_form) > len(short) else None


def _is_inside_word(text: str, at: int) -> bool:
    return at > 0 and text[at - 1].isalnum() and text[at - 1].isascii()
