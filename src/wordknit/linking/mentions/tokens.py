"""The tokens that aliases are matched in: words, marks, and the letters of unspaced scripts.

An alias's key is its tokens, folded and stemmed. Text is looked up in the same form, so a match
starts and ends at the edge of a word, whatever the spacing or letter case.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate

import regex

from wordknit.text.characters import HAN_RUN, WORD_CHARACTER, fold, simplified
from wordknit.text.memo import Memo
from wordknit.text.tokens import FUNCTION_WORDS

SEPARATOR = "\0"

_BEFORE_A_WORD = " \t\"'“‘([*_"
_ENDING_LETTERS = "eisy"  # all that set a regular plural apart from its singular
_SPELLINGS = [("ae", "e"), ("oe", "e"), ("our", "or"), ("ulph", "ulf")]
PARAGRAPH_BREAK = r"\n[^\S\n]*+\n"  # a token that no name has, so that none spans it
_UNSPACED = r"[\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_KATAKANA = r"[\p{Katakana}ーｰ]"  # a run of it is a word
_LETTERS = rf"[{WORD_CHARACTER}--_--{_UNSPACED}--{_KATAKANA}]++"
# Underscores and soft hyphens join a word only from inside it, and a point only between digits.
# The "n't" stays with its word, or "don't" would mention Don.
_WORD = rf"{_LETTERS}(?:(?:[_\u00ad]++|(?<=\d)\.(?=\d)){_LETTERS})*+(?:(?<=[nN])['’][tT]\b)?"
_POSSESSIVE = rf"['’][sS](?!{WORD_CHARACTER})"
_BARE_POSSESSIVE = rf"(?<=[sS])['’](?!{WORD_CHARACTER})"
_HYPHEN = rf"[\-‐‑–](?={WORD_CHARACTER})"
# What follows a word and counts as a space is matched with it, outside the group.
_TOKEN = regex.compile(
    rf"(?|({_WORD})((?:{_POSSESSIVE}|{_BARE_POSSESSIVE})?(?:{_HYPHEN})?)"
    rf"|({PARAGRAPH_BREAK}|(?:{_KATAKANA}[\p{{M}}ﾞﾟ]*+)++|{_UNSPACED}\p{{M}}*+|[^\s\p{{Cc}}\p{{Cf}}])())",
    regex.VERSION1,
)
_IS_POSSESSIVE = regex.compile(_POSSESSIVE, regex.VERSION1)
_IS_UNSPACED = regex.compile(rf"\p{{Han}}|{_UNSPACED}|{_KATAKANA}")
_simplified = lru_cache(20_000)(simplified)


class Shape(IntEnum):
    """The bits that say what a token looks like. `IntFlag` would be far slower to combine."""

    ALONE = 1 << 0  # it may be a name by itself
    FUNCTION_WORD = 1 << 1
    LOWER = 1 << 2
    TITLE = 1 << 3
    UPPER = 1 << 4  # a capital after the first letter
    DIGIT = 1 << 5
    UNSPACED = 1 << 6
    PUNCTUATION = 1 << 7
    STOP = 1 << 8  # so a capital after it says nothing
    BRACKET = 1 << 9
    HYPHEN = 1 << 10  # joins it to the next


def shape_of(token: str) -> int:
    if token.isascii() and token.isalpha() and token.islower():
        return Shape.LOWER | Shape.FUNCTION_WORD * (token in FUNCTION_WORDS)
    if not any(map(str.isalnum, token)):
        kind = Shape.STOP * (token in ".!?:¶。！？") | Shape.BRACKET * (token in "()[];（）")
        return Shape.PUNCTUATION | kind
    if token.islower():
        case: int = Shape.LOWER
    elif token[1:] != token[1:].lower():
        case = Shape.UPPER
    else:
        case = Shape.TITLE * token[0].isupper()
    return (
        case
        | Shape.FUNCTION_WORD * (case != Shape.UPPER and token.lower() in FUNCTION_WORDS)
        | Shape.DIGIT * any(map(str.isdigit, token))
        | Shape.UNSPACED * bool(_IS_UNSPACED.match(token))
    )


def tokens_of(name: str) -> list[str]:
    is_plain = name.isascii() and name.replace(" ", "").isalnum()
    return name.split() if is_plain else _TOKEN.split(name)[1::3]


def tokens_with_ends(piece: str) -> Iterable[tuple[str, int]]:
    if piece.isascii() and piece.isalnum():
        return [(piece, len(piece))]
    return [(found[1], found.end(1)) for found in _TOKEN.finditer(piece)]


def folded(tokens: list[str]) -> list[str]:
    """Traditional Chinese characters become simplified ones, each by itself."""
    joined = fold(SEPARATOR.join(tokens))
    if not joined.isascii():
        joined = HAN_RUN.sub(lambda found: _simplified(found[0]), joined)
    return joined.split(SEPARATOR)


def stems_of(tokens: list[str]) -> list[str]:
    """A word's plural and British spelling share its stem. So do a few other words, so check."""
    return list(map(_stems.__getitem__, tokens))


def _stem(token: str) -> str:
    stem = (token.lower() if token.isascii() else folded([token])[0]).rstrip(_ENDING_LETTERS)
    for british, american in _SPELLINGS:
        stem = stem.replace(british, american)
    return stem


_stems = Memo(_stem)


def match_key(name: str) -> str:
    return SEPARATOR.join(map(_stems.__getitem__, tokens_of(name)))


def is_possessive(text: str, at: int) -> bool:
    return _IS_POSSESSIVE.match(text, at) is not None


def opens_a_sentence(text: str, start: int) -> bool:
    """Tell whether a capital at `start` may be there for that reason alone."""
    return text[max(start - 4, 0) : start].rstrip(_BEFORE_A_WORD)[-1:] in ".!?:\n"


class TokenizedText:
    """A text as tokens, each of which knows its place in the original."""

    def __init__(self, text: str) -> None:
        pieces = _TOKEN.split(text)  # a gap, a token and what clings to it, in turn
        self.tokens: list[str] = pieces[1::3]
        edges = list(accumulate(map(len, pieces)))
        self.starts, self.ends = edges[0:-1:3], edges[1::3]
