"""The units that names are matched in: whole words, Chinese characters and punctuation marks.

A name's key is its units, folded and cut to stems. Text is looked up in the same form, so a match
starts and ends at the edge of a word, whatever the spacing or letter case.
"""

from itertools import accumulate

import regex

from wordknit.text.characters import WORD_CHARACTER, fold

SEPARATOR = "\0"

_ENDING_LETTERS = "eisy"  # all that set a regular plural apart from its singular
_SPELLINGS = [("ae", "e"), ("oe", "e"), ("our", "or"), ("ulph", "ulf")]
PARAGRAPH_BREAK = r"\n[^\S\n]*+\n"  # a unit that no name has, so that none spans it
_LETTERS = rf"[{WORD_CHARACTER}--_]++"
# Underscores and soft hyphens join a word only from inside it, and a point only between digits.
# The "n't" stays with its word, or "don't" would mention Don.
_WORD = rf"{_LETTERS}(?:(?:[_\u00ad]++|(?<=\d)\.(?=\d)){_LETTERS})*+(?:(?<=[nN])['’][tT]\b)?"
_POSSESSIVE = rf"['’][sS](?!{WORD_CHARACTER})"
_BARE_POSSESSIVE = rf"(?<=[sS])['’](?!{WORD_CHARACTER})"
_HYPHEN = rf"[\-‐‑–](?={WORD_CHARACTER})"
# What follows a word and counts as a space is matched with it, outside the group.
_UNIT = regex.compile(
    rf"(?|({_WORD})((?:{_POSSESSIVE}|{_BARE_POSSESSIVE})?(?:{_HYPHEN})?)"
    rf"|({PARAGRAPH_BREAK}|[^\s\p{{Cc}}\p{{Cf}}])())",
    regex.VERSION1,
)
_IS_POSSESSIVE = regex.compile(_POSSESSIVE, regex.VERSION1)


def units_of(name: str) -> list[str]:
    return name.split() if _is_plain(name) else _UNIT.split(name)[1::3]


def folded(units: list[str]) -> list[str]:
    return fold(SEPARATOR.join(units)).split(SEPARATOR)


def stems_of(units: list[str]) -> list[str]:
    """A word's plural and British spelling share its stem. So do a few other words, so check."""
    joined = SEPARATOR.join([unit.rstrip(_ENDING_LETTERS) for unit in folded(units)])
    for british, american in _SPELLINGS:
        joined = joined.replace(british, american)
    return joined.split(SEPARATOR) if units else []


def match_key(units: list[str]) -> str:
    return SEPARATOR.join(stems_of(units))


def is_possessive(text: str, at: int) -> bool:
    return _IS_POSSESSIVE.match(text, at) is not None


def _is_plain(name: str) -> bool:
    return name.isascii() and name.replace(" ", "").isalnum()


class UnitText:
    """A text as units, each of which knows its place in the original."""

    def __init__(self, text: str) -> None:
        pieces = _UNIT.split(text)  # a gap, a unit and what clings to it, in turn
        self.units: list[str] = pieces[1::3]
        edges = list(accumulate(map(len, pieces)))
        self.starts, self.ends = edges[0:-1:3], edges[1::3]
