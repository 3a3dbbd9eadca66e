"""The word tokeniser: rules for spaced scripts, and jieba for Chinese."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise

import regex

from wordknit.text.characters import HAN, HAN_RUN, WORD_CHARACTER, fold, simplified

PHRASE_JOINER = "_"
LONGEST_PHRASE = 4  # words
FUNCTION_WORDS = frozenset(
    """
    a about after all also am an and any are as at be been before both but by can could did do does
    each for from had has have he her here him his how i if in into is it its may me might more most
    must my no nor not of off on one only or other our out over she should so some such than that
    the their them then there these they this those to too under up upon us very was we were what
    when where which while who whom why will with would yes yet you your
    """.split()  # noqa: SIM905
)

# An apostrophe stays inside a word ("don't") unless it starts a possessive, and a point or comma
# stays between digits ("3.14").
_JOINER = r"(?:'(?!s\b)(?=\p{L})|(?<=\d)[.,](?=\d))"
_TOKEN = regex.compile(
    rf"({HAN}+)|({WORD_CHARACTER}+(?:{_JOINER}{WORD_CHARACTER}+)*)(?:'s\b)?", regex.VERSION1
)


def tokenize(text: str, *, simplify: bool = False) -> list[str]:
    """Return the words of `text` in lower case, without punctuation.

    Chinese is segmented, after turning traditional characters into simplified ones if `simplify`.
    No word spans white space, so tokenising the pieces of `text.split()` gives the same words.
    """
    if text.isalnum() and text.isascii():  # one plain word, as nearly all calls from training are
        return [text.lower()]
    words = []
    for chinese, word in _TOKEN.findall(fold(text)):
        if word:
            words.append(word)
        else:
            words.extend(_segmenter()(simplified(chinese) if simplify else chinese))
    return words


def chinese_words(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each word in the Chinese parts of `text`."""
    for run in HAN_RUN.finditer(text):
        yield from pairwise(accumulate(map(len, _segmenter()(run[0])), initial=run.start()))


@cache
def _segmenter() -> Callable[[str], list[str]]:
    import rjieba  # loads its dictionary, which English text never needs

    cut: Callable[[str], list[str]] = rjieba.cut
    return cut
