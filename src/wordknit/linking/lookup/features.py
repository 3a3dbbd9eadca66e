"""What the reranker sees of a term and an entity: cosines, aligned words, and priors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.linking.lookup.bags import LONGEST_WORD, MOST_WORDS
from wordknit.linking.lookup.encoder import Texts, Words
from wordknit.linking.lookup.rows import Floats, dot, prefetch

# The words of each side are aligned with those of the other. The first five are means, weighted by
# the lengths of the words' vectors.
_ALIGNMENT = (
    *("same", "spelling", "prefix", "meaning", "either"),
    *("worst", "numbers", "first", "last", "others"),
)
_OF_AN_ALIAS = (
    *("similarity", "cosine", "exact", "capitals", "letters", "length", "mentions"),
    *(f"{side} {name}" for side in ("term", "alias") for name in _ALIGNMENT),
)
FEATURES = (
    *_OF_AN_ALIAS,
    *("name cosine", "mean cosine", "covered", "aliases", "prior", "all mentions", "term length"),
)
_SAME, _SPELLING, _PREFIX, _MEANING, _EITHER = range(5)
_WORST, _NUMBERS, _FIRST, _LAST, _OTHERS = range(5, len(_ALIGNMENT))
SIMILARITY, _COSINE, EXACT, CAPITALS, _LETTERS, _LENGTH, _MENTIONS, _TERM = range(8)
_ALIAS, _NAME = _TERM + len(_ALIGNMENT), len(_OF_AN_ALIAS)
_MEAN, _COVERED, _ALIASES, _PRIOR, _ALL_MENTIONS, _TERM_LENGTH = range(_NAME + 1, len(FEATURES))

_MARGIN = 0.15  # an entity's aliases are aligned if their cosine is this near its best
_MOST_ALIGNED = 4
_TYPO = 0.7  # a word that is spelt less alike than this is another word
_SLOTS = 256  # letters that are equal modulo this pass for the same in a subsequence


class Entries(NamedTuple):
    """What is known of the aliases beside their text, in the order of the cells."""

    positions: NDArray[np.int32]  # in the list that was indexed
    entities: NDArray[np.int32]
    priors: Floats
    mentions: Floats
    by_entity: NDArray[np.int32]  # rows, with each entity's name first
    starts: NDArray[np.int64]  # of each entity in `by_entity`


class _Scratch(NamedTuple):
    masks: NDArray[np.uint64]  # where a letter occurs in each word of the term, then in all of it
    matches: Floats  # for each side and word, how well the other side matches it
    covered: Floats  # the same for the term's words, over several aliases
    features: Floats
    rows: NDArray[np.int32]  # an entity's nearest aliases
    cosines: Floats


def describe(
    terms: tuple[Texts, Words],
    aliases: tuple[Texts, Words],
    entries: Entries,
    found: NDArray[np.int32],
) -> tuple[Floats, NDArray[np.int32]]:
    """Return the features of each entity that was found for a term, and its best alias's row."""
    features, rows = np.zeros((*found.shape, len(FEATURES)), np.float32), np.zeros_like(found)
    scratch = _Scratch(
        np.empty((MOST_WORDS + 1, _SLOTS), np.uint64),
        np.empty((2, MOST_WORDS, _WORST), np.float32),
        np.empty(MOST_WORDS, np.float32),
        np.empty(len(_OF_AN_ALIAS), np.float32),
        np.empty(_MOST_ALIGNED, np.int32),
        np.empty(_MOST_ALIGNED, np.float32),
    )
    _describe(*terms, *aliases, entries, found, scratch, features, rows)
    return features, rows


@kernel
def _describe(
    terms: Texts,
    term_words: Words,
    aliases: Texts,
    alias_words: Words,
    entries: Entries,
    found: NDArray[np.int32],
    scratch: _Scratch,
    features: Floats,
    rows: NDArray[np.int32],
) -> None:
    for term in range(len(found)):
        asked = terms.words[terms.spans[term, 0] : terms.spans[term, 1]]
        for entity in found[term]:
            for row in entries.by_entity[entries.starts[entity] : entries.starts[entity + 1]]:
                prefetch(aliases.codes, row)
        length = _mark_letters(asked, term_words, scratch.masks)
        for place, entity in enumerate(found[term]):
            if entity < 0:
                break
            out = features[term, place]
            out[_TERM_LENGTH] = np.log(min(length, 40))
            _describe_entity(terms, term, aliases, entries, entity, scratch, out)
            scratch.covered[: len(asked)] = 0
            best, pair = -np.inf, scratch.features
            for rank, row in enumerate(scratch.rows):
                if scratch.cosines[rank] < min(scratch.cosines[0], 1) - _MARGIN:
                    break
                listed = aliases.words[aliases.spans[row, 0] : aliases.spans[row, 1]]
                for word in listed:
                    prefetch(alias_words.codes, word)
                _align(asked, term_words, length, listed, alias_words, scratch)
                pair[_COSINE] = min(scratch.cosines[rank], 1)
                pair[EXACT] = scratch.cosines[rank] > 1.5
                pair[CAPITALS] = aliases.capitals[row] == terms.capitals[term]
                pair[_MENTIONS] = np.log1p(entries.mentions[row])
                words = (pair[_TERM + _EITHER] + pair[_ALIAS + _EITHER]) / 2
                pair[SIMILARITY] = 0.4 * pair[_COSINE] + 0.5 * words + 0.1 * pair[_LETTERS]
                merit = pair[SIMILARITY] + pair[EXACT] + 0.01 * pair[_MENTIONS]
                merit += 0.1 * pair[EXACT] * pair[CAPITALS]
                if merit > best:
                    best, rows[term, place] = merit, row
                    for column in range(len(pair)):
                        out[column] = pair[column]
            total = 0.0
            for position, word in enumerate(asked):
                total += term_words.weights[word]
                out[_COVERED] += term_words.weights[word] * scratch.covered[position]
            out[_COVERED] /= total


@inlined
def _describe_entity(
    terms: Texts,
    term: int,
    aliases: Texts,
    entries: Entries,
    entity: int,
    scratch: _Scratch,
    out: Floats,
) -> None:
    """Sum up all the entity's aliases, and leave the nearest in `scratch`."""
    rows = entries.by_entity[entries.starts[entity] : entries.starts[entity + 1]]
    nearest, cosines = scratch.rows, scratch.cosines
    cosines[:] = -np.inf
    for row in rows:
        cosine = dot(terms.codes, term, aliases.codes, row) * aliases.scales[row]
        cosine *= terms.scales[term]
        if row == rows[0]:
            out[_NAME] = cosine
        out[_MEAN] += cosine / len(rows)
        out[_ALL_MENTIONS] += entries.mentions[row]
        if cosine > 0.999 and aliases.checksums[row] == terms.checksums[term]:
            cosine = np.float32(2)
        place = len(nearest)
        while place and cosines[place - 1] < cosine:
            place -= 1
            if place + 1 < len(nearest):
                nearest[place + 1], cosines[place + 1] = nearest[place], cosines[place]
        if place < len(nearest):
            nearest[place], cosines[place] = row, cosine
    out[_ALIASES] = np.log(min(len(rows), 50))
    out[_PRIOR] = np.log1p(entries.priors[rows[0]])
    out[_ALL_MENTIONS] = np.log1p(out[_ALL_MENTIONS])


@inlined
def _mark_letters(asked: NDArray[np.uint32], words: Words, masks: NDArray[np.uint64]) -> int:
    """Prepare the bit masks of `_advance`, and return the number of the term's letters."""
    masks[: len(asked)] = 0
    masks[-1] = 0
    length = 0
    for position, word in enumerate(asked):
        for at, letter in enumerate(words.letters[words.starts[word] : words.starts[word + 1]]):
            masks[position, letter % _SLOTS] |= np.uint64(1) << np.uint64(at)
            if length < LONGEST_WORD:
                masks[-1, letter % _SLOTS] |= np.uint64(1) << np.uint64(length)
            length += 1
    return length


@inlined
def _align(
    asked: NDArray[np.uint32],
    term_words: Words,
    length: int,
    listed: NDArray[np.uint32],
    alias_words: Words,
    scratch: _Scratch,
) -> None:
    """Match each word with the most similar one on the other side."""
    matches, out = scratch.matches, scratch.features
    matches[0, : len(asked)] = 0
    matches[1, : len(listed)] = 0
    whole, alias_length = ~np.uint64(0), 0
    for column, other in enumerate(listed):
        theirs = alias_words.letters[alias_words.starts[other] : alias_words.starts[other + 1]]
        whole = _advance(whole, scratch.masks[-1], theirs[: max(LONGEST_WORD - alias_length, 0)])
        alias_length += len(theirs)
        for row, word in enumerate(asked):
            ours = term_words.letters[term_words.starts[word] : term_words.starts[word + 1]]
            prefix, size = 0, len(ours) + len(theirs)
            while prefix < min(len(ours), len(theirs)) and ours[prefix] == theirs[prefix]:
                prefix += 1
            same = 2 * prefix == size
            spelling = 1.0 * same
            if size > 4 and not same and not _is_digit(ours[0]):
                common = _zeros(_advance(~np.uint64(0), scratch.masks[row], theirs))
                spelling = max(4 * common / size - 1, 0)  # unrelated words share half their letters
            meaning = dot(term_words.codes, word, alias_words.codes, other)
            meaning *= term_words.scales[word] * alias_words.scales[other]
            values = (
                1.0 * same,
                spelling,
                2 * prefix / size,
                1.0 * meaning,
                max(spelling, meaning),
            )
            for kind, value in enumerate(values):
                matches[0, row, kind] = max(matches[0, row, kind], value)
                matches[1, column, kind] = max(matches[1, column, kind], value)
            scratch.covered[row] = max(scratch.covered[row], matches[0, row, _EITHER])
    _summarise(asked, term_words, matches[0], out[_TERM:_ALIAS])
    _summarise(listed, alias_words, matches[1], out[_ALIAS:])
    out[_LETTERS] = (
        2 * _zeros(whole) / (min(length, LONGEST_WORD) + min(alias_length, LONGEST_WORD))
    )
    out[_LENGTH] = (alias_length - length) / (alias_length + length)


@inlined
def _summarise(text: NDArray[np.uint32], words: Words, matches: Floats, out: Floats) -> None:
    out[:] = 0
    total = np.float32(1e-6)
    for position, word in enumerate(text):
        total += words.weights[word]
        for kind in range(_WORST):
            out[kind] += words.weights[word] * matches[position, kind]
        out[_WORST] = max(out[_WORST], 1 - matches[position, _EITHER])
        if not matches[position, _SAME] and _is_digit(words.letters[words.starts[word]]):
            out[_NUMBERS] = 1
        out[_OTHERS] += matches[position, _SPELLING] < _TYPO
    out[_OTHERS] = np.log1p(out[_OTHERS])
    if len(text):
        out[_FIRST], out[_LAST] = matches[0, _EITHER], matches[len(text) - 1, _EITHER]
    for kind in range(_WORST):
        out[kind] /= total


@inlined
def _is_digit(letter: np.uint32) -> bool:
    return bool(letter <= 57)  # no letter comes before "9"


@inlined
def _advance(state: np.uint64, masks: NDArray[np.uint64], letters: NDArray[np.uint32]) -> np.uint64:
    """Bit-parallel longest common subsequence, whose length is the number of zeros in the state.

    RapidFuzz has the same, but a term needs hundreds of these, and Python can't afford the calls.
    """
    for letter in letters:
        matched = state & masks[letter % _SLOTS]
        state = (state + matched) | (state - matched)
    return state


@inlined
def _zeros(state: np.uint64) -> int:
    count, rest = 0, ~state
    while rest:
        count, rest = count + 1, rest & (rest - np.uint64(1))
    return count
