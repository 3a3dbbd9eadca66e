"""Phrase (collocation) detection by count and normalised PMI (Bouma 2009).

Tokens are numbers, so they can be words, subwords or characters. A negative number is a boundary
that no phrase crosses. The n-grams of one length are a sorted array of keys, each made of the index
of its first n - 1 tokens among the shorter n-grams, and of its last token.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tokens: TypeAlias = NDArray[np.int32]
_Numbers: TypeAlias = NDArray[np.int64]

_TOKEN_BITS = 32
# Past this many n-grams of one length the rarest are forgotten, so some counts may come out low.
_MOST_CANDIDATES = 1 << 23


class Phrase(NamedTuple):
    tokens: tuple[int, ...]
    occurrences: int
    score: float  # 0 if it is as frequent as chance has it, 1 if its parts never occur apart


class Matches(NamedTuple):
    starts: _Numbers
    stops: _Numbers
    phrases: _Numbers  # indices in the lexicon


def mine_phrases(
    blocks: Callable[[], Iterable[Tokens]],
    token_counts: _Numbers,
    *,
    longest: int,
    min_count: int,
    threshold: float,
    gathered: Callable[[_Numbers], list[_Numbers]] | None = None,
) -> list[Phrase]:
    """Return the n-grams that reach `min_count` and `threshold`, the shortest first.

    `blocks` is called once for each length. The score is the normalised PMI of an n-gram's two
    parts, log(p(ab) / (p(a) p(b))) / -log p(ab), at the split where it is lowest. Where each
    of several processes has some of the blocks, `gathered` returns an array from all of them.
    """
    total = token_counts.sum()
    levels: list[_Numbers] = []
    counts = [token_counts]
    grams = np.arange(len(token_counts))[:, None]
    phrases: list[Phrase] = []

    def shares(parts: _Numbers) -> NDArray[np.float64]:
        share: NDArray[np.float64] = counts[parts.shape[1] - 1][_indices(levels, parts)] / total
        return share

    for length in range(2, longest + 1):
        is_frequent = counts[-1] >= min_count
        keys, found = _count_keys(_candidates(levels, is_frequent, block) for block in blocks())
        if gathered:
            keys, found = _merged(list(zip(gathered(keys), gathered(found), strict=True)))
        keys, found = keys[found >= min_count], found[found >= min_count]
        if len(keys) == 0:
            break
        levels.append(keys)
        counts.append(found)
        grams = np.column_stack([grams[keys >> _TOKEN_BITS], keys % (1 << _TOKEN_BITS)])
        apart = [shares(grams[:, :cut]) * shares(grams[:, cut:]) for cut in range(1, length)]
        scores = np.log(found / total / np.max(apart, axis=0)) / -np.log(found / total)
        good = scores >= threshold
        phrases += map(
            Phrase, map(tuple, grams[good].tolist()), found[good].tolist(), scores[good].tolist()
        )
    return phrases


class Lexicon:
    """Finds every occurrence of some phrases of two or more tokens, overlapping ones too."""

    def __init__(self, phrases: Sequence[Sequence[int]]) -> None:
        self._levels: list[_Numbers] = []
        self._phrases: list[_Numbers] = []  # for each key; -1 where it only starts longer ones
        lengths = np.array([len(phrase) for phrase in phrases], np.int64)
        for length in range(2, lengths.max(initial=0) + 1):
            reaching = np.flatnonzero(lengths >= length)
            grams = np.array([phrases[number][:length] for number in reaching.tolist()], np.int64)
            keys = _keys(_indices(self._levels, grams[:, :-1]), grams[:, -1])
            level, indices = np.unique(keys, return_inverse=True)
            ending, numbers = lengths[reaching] == length, np.full(len(level), -1)
            numbers[indices[ending]] = reaching[ending]
            self._levels.append(level)
            self._phrases.append(numbers)

    def find(self, tokens: Tokens) -> Matches:
        """Return the matches from left to right, and at one start the longest first."""
        found = [np.empty((3, 0), np.int64)]
        _, *longer = _occurrences(self._levels, tokens)
        for length, (starts, indices) in enumerate(longer, 2):
            numbers = self._phrases[length - 2][indices]
            found.append(np.stack([starts, starts + length, numbers])[:, numbers >= 0])
        starts, stops, numbers = np.concatenate(found, axis=1)
        order = np.lexsort([-stops, starts])
        return Matches(starts[order], stops[order], numbers[order])


def _keys(prefixes: _Numbers, last_tokens: _Numbers | Tokens) -> _Numbers:
    return prefixes << _TOKEN_BITS | last_tokens  # negative after a boundary, like no known key


def _indices(levels: list[_Numbers], grams: _Numbers) -> _Numbers:
    """Return where known n-grams, one to a row, stand among those of their length."""
    indices = grams[:, 0]
    for keys, tokens in zip(levels, grams.T[1:], strict=False):
        indices = np.searchsorted(keys, _keys(indices, tokens))
    return indices


def _occurrences(levels: list[_Numbers], tokens: Tokens) -> Iterator[tuple[_Numbers, _Numbers]]:
    """For single tokens and then each level, yield where its n-grams start, and which they are."""
    closed = np.append(tokens, -1)
    starts = np.flatnonzero(tokens >= 0)
    indices = tokens[starts].astype(np.int64)
    yield starts, indices
    for length, keys in enumerate(levels, 1):
        wanted = _keys(indices, closed[starts + length])
        indices = np.searchsorted(keys[:-1], wanted)
        known = keys[indices] == wanted
        starts, indices = starts[known], indices[known]
        yield starts, indices


def _candidates(levels: list[_Numbers], is_frequent: NDArray[np.bool_], tokens: Tokens) -> _Numbers:
    """Return the next longer n-grams. One can be frequent only if both of its ends are."""
    *_, (starts, indices) = _occurrences(levels, tokens)
    starts, indices = starts[is_frequent[indices]], indices[is_frequent[indices]]
    followed = np.flatnonzero(np.diff(starts) == 1)
    return _keys(indices[followed], tokens[starts[followed] + len(levels) + 1])


def _count_keys(batches: Iterable[_Numbers]) -> tuple[_Numbers, _Numbers]:
    """Return the distinct keys in order, and how often each occurs."""
    tallies = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    for batch in batches:
        tallies.append(np.unique(batch, return_counts=True))
        if sum(len(keys) for keys, _ in tallies[1:]) > len(tallies[0][0]):
            tallies = [_merged(tallies)]
    return _merged(tallies)


def _merged(tallies: list[tuple[_Numbers, _Numbers]]) -> tuple[_Numbers, _Numbers]:
    keys, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")  # quick on runs that are sorted already
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    keys, counts = keys[firsts], np.add.reduceat(counts[order], firsts)
    if len(keys) > _MOST_CANDIDATES:
        common = counts > np.median(counts)
        keys, counts = keys[common], counts[common]
    return keys, counts
