"""Texts as bags of words, and words as bags of hashed character n-grams."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
import regex
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.text.characters import HAN, HAN_RUN, fold, simplified, well_formed
from wordknit.text.numbering import Bags, Numbering

MOST_WORDS = 32
LONGEST_WORD = 64  # a longer run of letters counts as several words
_LONGEST_TEXT = 1000
_EDGE = 32  # a space stands before and after a word

_ASCII_WORD = re.compile(rf"(?!(?<=')s\b)[a-z]{{1,{LONGEST_WORD}}}|[0-9]{{1,{LONGEST_WORD}}}")
_WORD = regex.compile(
    rf"{HAN}|(?!(?<=')s\b)[[\p{{L}}\p{{M}}]--{HAN}]{{1,{LONGEST_WORD}}}|\p{{N}}{{1,{LONGEST_WORD}}}",
    regex.VERSION1,
)
_ACCENT = re.compile("[\u0300-\u036f]")
_PLURAL_ENDING = re.compile(r"s\b(?<=[a-z]{2}[a-hj-rtv-z]s)")  # not that of "loss" or "sepsis"


def normal_form(text: str) -> str:
    """A term is exactly an alias if they have one normal form."""
    text = text[:_LONGEST_TEXT]
    if text.isascii():
        return " ".join(text.lower().split())
    text = " ".join(fold(well_formed(text)).replace("\0", " ").split())
    return simplified(text) if HAN_RUN.search(text) else text


def words_of(form: str) -> list[str]:
    """Split a normal form into runs of letters, runs of digits and Chinese characters."""
    form = _PLURAL_ENDING.sub("", form)
    if form.isascii():
        return _ASCII_WORD.findall(form)[:MOST_WORDS]
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFD", form)))[:MOST_WORDS]


def word_bags(forms: Iterable[str]) -> tuple[Bags, list[str]]:
    """Return each text's words, as positions in the vocabulary, and the vocabulary."""
    vocabulary = Numbering[str]()
    members, starts = vocabulary.bags(forms, words_of)
    if (sizes := np.diff(starts)).max(initial=0) > MOST_WORDS:
        members = members[np.arange(len(members)) - starts[:-1].repeat(sizes) < MOST_WORDS]
        starts = np.append(0, np.minimum(sizes, MOST_WORDS).cumsum())
    return Bags(members, starts), list(vocabulary)


def letter_bags(words: Sequence[str]) -> Bags:
    letters = np.frombuffer("".join(words).encode("utf-32-le"), "<u4")
    return Bags(letters, np.fromiter(accumulate(map(len, words), initial=0), np.int64))


def ngram_bags(letters: Bags) -> Bags:
    """Hash each word whole, and its 3-grams and 4-grams: twice as many hashes as letters."""
    starts = 2 * (letters.starts - letters.starts[0])
    hashes = np.empty(starts[-1], np.uint32)
    _hash_ngrams(letters.members, letters.starts, hashes)
    return Bags(hashes, starts)


@kernel
def _hash_ngrams(
    letters: NDArray[np.uint32], starts: NDArray[np.int64], hashes: NDArray[np.uint32]
) -> None:
    filled = 0
    for word in range(len(starts) - 1):
        first, last = starts[word], starts[word + 1]
        hashes[filled] = _hash(letters, first, last, first, last) + 1  # unlike an n-gram
        filled += 1
        for size in range(3, 5):
            for start in range(first - 1, last + 2 - size):
                hashes[filled] = _hash(letters, first, last, start, start + size)
                filled += 1


@inlined
def _hash(letters: NDArray[np.uint32], first: int, last: int, start: int, end: int) -> np.uint64:
    """Hash `letters[start:end]`, which may reach beyond the word from `first` to `last`."""
    bits = np.uint64(0)
    for at in range(start, end):
        bits = mixed(bits, letters[at] if first <= at < last else np.uint32(_EDGE))
    return bits >> np.uint64(32)


@inlined
def mixed(bits: np.uint64, letter: np.uint32) -> np.uint64:
    """Take one more letter into a hash, whose upper half is the better."""
    return (bits ^ (bits >> np.uint64(29)) ^ np.uint64(letter)) * np.uint64(0x9E3779B97F4A7C15)
