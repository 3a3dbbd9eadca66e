"""Abbreviation detection (Schwartz and Hearst 2003): "acute renal failure (ARF)" defines ARF.

So does "ARF (acute renal failure)".
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick
from rapidfuzz.distance import LCSseq

from wordknit.linking.mentions.spans import Mention, leftmost_longest, without_overlaps
from wordknit.text.characters import cuts_a_word, is_chinese
from wordknit.text.frequency import zipf

_BRACKETED = re.compile(
    r"[(（\[] ?((?:\d,)*\w[\w\-]{0,8}\w|(?<= \()[A-Z]) ?[)）\];,:；，]", re.ASCII
)
_SPELT_OUT = re.compile(r"[(（](\w[\w'’\- ]{6,100}\w)[)）]")
_SHORT_FORM = re.compile(r"(?<![\w\-])(\w[\w\-]{0,8}\w) ?$", re.ASCII)
_WORD = re.compile(r"(?<![\w'’])\w+")
_MOST_CHARACTERS_PER_LETTER = 25
_MOST_SPACES = 16
_EVERYDAY = 4  # on the Zipf scale: after "theophylline (the)", not every "the" is a drug
_CODE_PROBABILITY = 0.6  # that a code in brackets stands for a name whose letters it lacks


class Abbreviations(NamedTuple):
    """What a text's brackets say."""

    long_forms: dict[str, tuple[int, int]]  # the span of the first, for each that has one
    codes: dict[str, int]  # for each of the others, where the words before its bracket end
    asides: list[tuple[int, int]]  # the brackets that hold only a short form, after its long form
    uses: list[tuple[int, int, str]]  # of all of them

    def spelt_out(self, text: str, start: int, end: int) -> str:
        """Return a span's words without asides, and with long forms in place of short ones."""
        parts = []
        inside = slice(bisect_left(self.uses, (start,)), bisect_left(self.uses, (end,)))
        for first, stop, short in self.uses[inside]:
            if short in self.long_forms and start <= first and stop <= end:
                is_aside = first > start and stop < end and text[first - 1] in "(（["
                parts += [
                    text[start:first],
                    "" if is_aside else text[slice(*self.long_forms[short])],
                ]
                start = stop
        return "".join(parts) + text[start:end]


_NONE = Abbreviations({}, {}, [], [])


def find_abbreviations(text: str) -> Abbreviations:
    if "(" not in text and "[" not in text and "（" not in text:
        return _NONE
    long_forms: dict[str, tuple[int, int]] = {}
    codes, asides = dict[str, int](), []
    for bracket in _BRACKETED.finditer(text):
        short = bracket[1]
        if short[:-1].isupper() and len(short) > 2:
            short = short.removesuffix("s")
        gap = text[max(bracket.start() - _MOST_SPACES, 0) : bracket.start()]
        end = bracket.start() - len(gap) + len(gap.rstrip())
        before = text[max(end - _MOST_CHARACTERS_PER_LETTER * len(short), 0) : end]
        if length := _length_of_long_form(short, before):
            long_forms.setdefault(short, (end - length, end))
            asides += [bracket.span()] * (bracket[0][-1] in ")）]")
        elif len(short) > 1 and _is_abbreviation(short):
            codes.setdefault(short, end)
    for bracket in _SPELT_OUT.finditer(text):
        named = _SHORT_FORM.search(text, max(bracket.start() - 14, 0), bracket.start())
        if named and _length_of_long_form(named[1], bracket[1]) == len(bracket[1]):
            long_forms.setdefault(named[1], bracket.span(1))
    codes = {short: end for short, end in codes.items() if short not in long_forms}
    return Abbreviations(long_forms, codes, asides, sorted(_occurrences(long_forms | codes, text)))


def resolve_abbreviations(
    mentions: list[Mention],
    text: str,
    defined: Abbreviations,
    threshold: float,
    overridden: Mapping[tuple[int, int], object],
) -> list[Mention]:
    """Link each short form as its long form is linked. `overridden` has None for a blocked span."""
    if not defined.uses:
        return mentions
    meanings: dict[str, Mention | None] = {**_meanings(mentions, text, defined, threshold)}
    blocked = {end for (_, end), match in overridden.items() if match is None}
    meanings |= {short: None for short, (_, end) in defined.long_forms.items() if end in blocked}
    uses = {
        (start, end): meanings[short]
        for start, end, short in defined.uses
        if short in meanings and (start, end) not in overridden
    }
    kept = [mention for mention in mentions if mention[:2] not in uses]
    kept += [Mention(start, end, *long[2:]) for (start, end), long in uses.items() if long]
    return without_overlaps(sorted(kept, key=leftmost_longest))


def _meanings(
    mentions: list[Mention], text: str, defined: Abbreviations, threshold: float
) -> dict[str, Mention]:
    ending_at = {mention.end: mention for mention in mentions}
    names = {text[mention.start : mention.end] for mention in mentions}
    # After "maternal phenylketonuria (PKU)", a link of its own to phenylketonuria is the better.
    meanings = {
        short: long
        for short, (start, end) in defined.long_forms.items()
        if len(short) > 1  # a letter has other uses, so the scorer judges each
        and (long := ending_at.get(end))
        and (long.start == start or (long.start < start and short not in names))
    }
    # Codes, as in "tacrolimus (FK506)". Letters alone may be a country or a ward, unless they
    # follow a name that has none.
    codes = {
        short: long._replace(score=score)
        for short, end in defined.codes.items()
        if (long := ending_at.get(end))
        and (not short.isalpha() or is_chinese(text[end - 1]))
        and (score := long.score * _CODE_PROBABILITY) >= threshold
    }
    if codes:
        counts = Counter(short for *_, short in defined.uses if short not in names)
        meanings |= {short: long for short, long in codes.items() if counts[short] > 1}
    return meanings


def _occurrences(shorts: Iterable[str], text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the span of each use of an abbreviation as whole words, with a plural ending."""
    if not (listed := list(shorts)):
        return
    for number, start, end in AhoCorasick(listed).find_matches_as_indexes(text, overlapping=True):
        stop = end + (text[end : end + 1] == "s" and end - start > 1)
        if not cuts_a_word(text, start, stop):
            yield start, stop, listed[number]


def _is_abbreviation(word: str) -> bool:
    """A capital must set it apart, and more than one letter's worth if it could be "Rome"."""
    return word != word.lower() and not (word.isalpha() and word.istitle() and len(word) > 3)


def _length_of_long_form(short: str, before: str) -> int | None:
    """It is a word that the short form clips, or words with its letters, at best as initials."""
    if not _is_abbreviation(short):
        word = before.rpartition(" ")[2]
        is_clipped = word.lower().startswith(short.lower()) and 3 <= len(short) <= len(word) - 3
        return len(word) if is_clipped and word.isalpha() and zipf(short) < _EVERYDAY else None
    letters = [letter for letter in short.lower() if letter.isalnum()]
    words = list(_WORD.finditer(before))[-len(letters) :]
    # In any order, since "myotonic dystrophy (DM)" has that of Latin.
    if sorted(word[0][0].lower() for word in words) == sorted(letters):
        return len(before) - words[0].start()
    if len(letters) < 2 or not words:
        return None
    length = _length_with_letters(short, letters, before)
    if not length and len(letters) > 2 and short.isalpha():  # "cyclosporine (CSA)" has one to spare
        word = before[words[-1].start() :].lower()
        if word.isalpha() and word[0] == letters[0] and len(word) > 2 * len(letters):
            return len(word) * (LCSseq.similarity(letters, word) == len(letters) - 1)
    return length


def _length_with_letters(short: str, letters: list[str], before: str) -> int | None:
    """Match the letters from the right, in order. The first must start a word."""
    at = len(before)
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
