"""A text's vector is the sum of its words', and a word's the sum of its n-grams', as in fastText.

An n-gram starts as random signs times its IDF, so that cosines approximate those of TF-IDF. One
that few entities share stays that way, and needs no row in the table.
"""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.random import random_bits
from wordknit.linking.lookup.bags import letter_bags, ngram_bags, normal_form, word_bags
from wordknit.linking.lookup.rows import DIM, Codes, Floats, add_row, add_signs, dot
from wordknit.linking.mentions.surface_forms import LONGEST_ABBREVIATION
from wordknit.text.numbering import Bags

_WORDS_AT_ONCE = 16_384


class Encoder(NamedTuple):
    hashes: NDArray[np.uint32]  # of the n-grams that have a row, in order
    codes: Codes
    scales: Floats  # a row is its codes times its scale, where a rare n-gram's signs are ±1


class Words(NamedTuple):
    letters: NDArray[np.uint32]
    starts: NDArray[np.int64]  # in `letters`
    codes: Codes
    scales: Floats  # which give the codes a length of one
    weights: Floats  # the vectors' true lengths


class Texts(NamedTuple):
    words: NDArray[np.uint32]  # rows of `Words`
    spans: NDArray[np.int64]  # each text's start and end in `words`
    codes: Codes
    scales: Floats
    checksums: NDArray[np.uint32]  # of the normal forms
    capitals: NDArray[np.bool_]  # whether it is written as an abbreviation: "CO", but not "Co"


def encode(encoder: Encoder, texts: Iterable[str]) -> tuple[Texts, Words]:
    checksums, capitals = array("I"), bytearray()

    def forms() -> Iterator[str]:
        for text in texts:
            form = normal_form(text)
            checksums.append(crc32(form.encode()))
            is_short = len(form) <= LONGEST_ABBREVIATION
            capitals.append(is_short and any(map(str.isupper, text.strip()[1:])))
            yield form

    bags, vocabulary = word_bags(forms())
    letters = letter_bags(vocabulary)
    words = Words(*letters, *_blank(len(vocabulary)), np.empty(len(vocabulary), np.float32))
    total = np.empty((1, DIM), np.float32)
    for first in range(0, len(vocabulary), _WORDS_AT_ONCE):
        some = Bags(letters.members, letters.starts[first : first + _WORDS_AT_ONCE + 1])
        _encode_words(encoder, ngram_bags(some), first, words, total)
    spans = np.column_stack([bags.starts[:-1], bags.starts[1:]])
    marks = np.asarray(checksums), np.frombuffer(capitals, bool)
    encoded = Texts(bags.members, spans, *_blank(len(spans)), *marks)
    _encode_texts(words, encoded, total)
    return encoded, words


def reordered(texts: Texts, words: Words, order: NDArray[np.intp]) -> Texts:
    """The codes are overwritten. They are quick to work out again, and large to copy."""
    moved = {field: getattr(texts, field)[order] for field in ("spans", "checksums", "capitals")}
    _encode_texts(words, texts := texts._replace(**moved), np.empty((1, DIM), np.float32))
    return texts


def _blank(rows: int) -> tuple[Codes, Floats]:
    return np.empty((rows, DIM), np.int8), np.empty(rows, np.float32)


@kernel
def _encode_words(encoder: Encoder, ngrams: Bags, first: int, words: Words, total: Floats) -> None:
    for bag in range(len(ngrams.starts) - 1):
        total[:] = 0
        for ngram in ngrams.members[ngrams.starts[bag] : ngrams.starts[bag + 1]]:
            row = position_of(encoder.hashes, ngram)
            if row < 0:
                add_untrained(total, 0, ngram)
            else:
                add_row(total, 0, encoder.codes, row, encoder.scales[row])
        words.weights[first + bag] = quantize(total, words.codes, words.scales, first + bag)


@kernel
def _encode_texts(words: Words, texts: Texts, total: Floats) -> None:
    for text in range(len(texts.spans)):
        total[:] = 0
        for word in texts.words[texts.spans[text, 0] : texts.spans[text, 1]]:
            add_row(total, 0, words.codes, word, words.scales[word] * words.weights[word])
        quantize(total, texts.codes, texts.scales, text)


@inlined
def position_of(hashes: NDArray[np.uint32], ngram: np.uint32) -> int:
    """Return -1 if it is absent. This binary search has no branch to mispredict."""
    row, size = 0, len(hashes)
    while size > 1:
        half = size // 2
        row += half * (hashes[row + half] <= ngram)
        size -= half
    return row if size and hashes[row] == ngram else -1


@inlined
def add_untrained(vectors: Floats, row: int, ngram: np.uint32) -> None:
    add_signs(vectors, row, random_bits(np.uint64(ngram), 1), random_bits(np.uint64(ngram), 2))


@inlined
def quantize(total: Floats, codes: Codes, scales: Floats, row: int) -> float:
    """Store the direction of `total` in a row, and return its length."""
    largest = np.float32(1e-6)
    for value in total[0]:
        largest = max(largest, abs(value))
    factor = np.float32(127) / largest
    for column in range(codes.shape[1]):
        codes[row, column] = np.int32(np.rint(total[0, column] * factor))
    length = np.sqrt(dot(codes, row, codes, row))
    scales[row] = 1 / length if length else 0
    return length / factor  # type: ignore[no-any-return]
