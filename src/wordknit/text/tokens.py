"""Cutting text into the words that word training counts."""

import regex

from wordknit.text.characters import HAN, WORD_CHARACTER, fold

# An apostrophe stays inside a word ("don't") unless it starts a possessive, and a point or comma
# stays between digits ("3.14").
_JOINER = r"(?:'(?!s\b)(?=\p{L})|(?<=\d)[.,](?=\d))"
_TOKEN = regex.compile(
    rf"({HAN}+)|({WORD_CHARACTER}+(?:{_JOINER}{WORD_CHARACTER}+)*)(?:'s\b)?", regex.VERSION1
)


def tokenize(text: str) -> list[str]:
    """Return the words of `text` in lower case, without punctuation. Chinese is segmented.

    No word spans white space, so tokenising the pieces of `text.split()` gives the same words.
    """
    folded = fold(text)
    bare = folded.strip('.,;:!?"()[]')
    if bare.isascii() and bare.isalnum():  # one plain word, as nearly all calls from training are
        return [bare]
    words = []
    for chinese, word in _TOKEN.findall(folded):
        if word:
            words.append(word)
        else:
            words.extend(_segment(chinese))
    return words


def _segment(chinese: str) -> list[str]:
    import rjieba  # loads its dictionary, which English text never needs

    words: list[str] = rjieba.cut(chinese)
    return words
