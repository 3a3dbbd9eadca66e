"""Abbreviation detection (Schwartz and Hearst 2003): "acute renal failure (ARF)" defines ARF.

So does "ARF (acute renal failure)".
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from ahocorasick_rs import AhoCorasick

from wordknit.linking.mentions.spans import Mention, leftmost_longest, without_overlaps
from wordknit.text.characters import cuts_a_word, is_chinese

_BRACKETED = re.compile(r"[(（](\w[\w\-]{0,8}\w)[)）;,；，]", re.ASCII)
_SPELT_OUT = re.compile(r"[(（](\w[\w'’\- ]{6,100}\w)[)）]")
_SHORT_FORM = re.compile(r"(?<![\w\-])(\w[\w\-]{0,8}\w) ?$", re.ASCII)
_MOST_CHARACTERS_PER_LETTER = 25
_MOST_SPACES = 16
_SHORTEST_SURE_ABBREVIATION = 5  # a shorter one that is also a name is seldom the same thing
_CODE_PROBABILITY = 0.6  # that a code in brackets stands for a name whose letters it lacks


def resolve_abbreviations(
    mentions: list[Mention], text: str, threshold: float, overridden: Container[tuple[int, int]]
) -> list[Mention]:
    """Link each short form that the text defines as its long form is linked, or not at all."""
    if not (meanings := _meanings(mentions, text, threshold)):
        return mentions
    uses = {
        (start, end): meanings[short]
        for start, end, short in _occurrences(meanings, text)
        if (start, end) not in overridden
    }
    kept = [mention for mention in mentions if mention[:2] not in uses]
    kept += [long._replace(start=start, end=end) for (start, end), long in uses.items() if long]
    return without_overlaps(sorted(kept, key=leftmost_longest))


def find_long_forms(text: str) -> dict[str, tuple[int, int]]:
    """Return each short form whose letters are found, with the span of its first long form."""
    found: dict[str, tuple[int, int]] = {}
    for short, end in _short_forms(text):
        if short not in found:
            before = text[max(end - _MOST_CHARACTERS_PER_LETTER * len(short), 0) : end]
            if length := _length_of_long_form(short, before):
                found[short] = end - length, end
    for bracket in _SPELT_OUT.finditer(text):
        if (named := _SHORT_FORM.search(text, max(bracket.start() - 14, 0), bracket.start())) and (
            _is_abbreviation(short := named[1])
            and _length_of_long_form(short, bracket[1]) == len(bracket[1])
        ):
            found.setdefault(short, bracket.span(1))
    return found


def _meanings(mentions: list[Mention], text: str, threshold: float) -> dict[str, Mention | None]:
    if "(" not in text and "（" not in text:
        return {}
    brackets = list(_short_forms(text))
    ending_at, defined = {mention.end: mention for mention in mentions}, find_long_forms(text)
    meanings: dict[str, Mention | None] = {}
    for short, (start, end) in defined.items():
        if (long := ending_at.get(end)) and long.start <= start:
            meanings[short] = long
        elif len(short) < _SHORTEST_SURE_ABBREVIATION:
            meanings[short] = None
    # Codes, as in "tacrolimus (FK506)". Letters alone may be a country or a ward, unless they
    # follow a name that has none.
    codes = {
        short: long._replace(score=score)
        for short, end in reversed(brackets)
        if (long := ending_at.get(end))
        and (not short.isalpha() or is_chinese(text[end - 1]))
        and (score := long.score * _CODE_PROBABILITY) >= threshold
    }
    if undefined := codes.keys() - defined.keys():
        names = {text[mention.start : mention.end] for mention in mentions}
        counts = Counter(short for *_, short in _occurrences(undefined - names, text))
        meanings |= {short: codes[short] for short, count in counts.items() if count > 1}
    return meanings


def _short_forms(text: str) -> Iterator[tuple[str, int]]:
    """Yield each short form in brackets, in the singular, and where the words before it end."""
    for bracket in _BRACKETED.finditer(text):
        short = bracket[1]
        if short[:-1].isupper() and len(short) > 2:
            short = short.removesuffix("s")
        if _is_abbreviation(short):
            before = text[max(bracket.start() - _MOST_SPACES, 0) : bracket.start()]
            yield short, bracket.start() - len(before) + len(before.rstrip())


def _occurrences(shorts: Iterable[str], text: str) -> Iterator[tuple[int, int, str]]:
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
