"""The units that names are matched in: whole words, Chinese characters and punctuation marks.

Names and text are both written out as folded units between separators. A match of the one in the
other therefore starts and ends at the edge of a word, whatever the spacing or letter case.
"""

from itertools import accumulate

import regex

from wordknit.text.characters import WORD_CHARACTER, fold

SEPARATOR = "\0"

_PARAGRAPH_BREAK = r"\n[^\S\n]*+\n"  # a unit that no name has, so that none spans it
_LETTERS = rf"[{WORD_CHARACTER}--_]++"
# Underscores and soft hyphens join a word only from inside it, and a point only between digits.
# The "n't" stays with its word, or "don't" would mention Don.
_WORD = rf"{_LETTERS}(?:(?:[_\u00ad]++|(?<=\d)\.(?=\d)){_LETTERS})*+(?:(?<=[nN])['’][tT]\b)?"
_UNIT = regex.compile(rf"({_WORD}|{_PARAGRAPH_BREAK}|[^\s\p{{Cc}}\p{{Cf}}])", regex.VERSION1)


def units_of(name: str) -> list[str]:
    return _UNIT.findall(name)


def match_key(units: list[str]) -> str:
    return fold(SEPARATOR.join(["", *units, ""]))


class UnitText:
    """A text as units, each of which knows its place in the original."""

    def __init__(self, text: str) -> None:
        gaps_and_units = _UNIT.split(text)
        self.units: list[str] = gaps_and_units[1::2]
        self._edges = list(accumulate(map(len, gaps_and_units)))

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """Return the characters that the units from `first` up to `stop` cover."""
        return self._edges[2 * first], self._edges[2 * stop - 1]
