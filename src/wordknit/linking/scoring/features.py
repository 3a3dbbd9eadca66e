"""The scorer's features. None names a word or an entity, so they mean the same in any graph."""

from functools import cache
from math import log1p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.mentions.tokens import Shape
from wordknit.linking.mentions.trie import AliasTrie, Tokens
from wordknit.linking.mentions.word_counts import WordCounts, as_table
from wordknit.nearest import Matrix, Rows

_PRIOR_OCCURRENCES = 2  # that pull a word's rates towards those of all words


class MatchFeatures(NamedTuple):
    """How some words fit their best alias. A span that is yet to be looked up has zeros."""

    is_exact: float = 0
    is_inexact: float = 0
    # The alias and its entity. Counts are logarithms.
    is_name: float = 0
    is_learned: float = 0  # from gold links alone
    prior: float = 0
    # An exact match
    candidates: float = 0
    is_singular: float = 0
    is_other_form: float = 0
    is_adjective: float = 0
    lacks_capital: float = 0
    adds_capital: float = 0
    is_common_word: float = 0
    # An inexact one
    lookup_score: float = 0
    similarity: float = 0
    spelling: float = 0
    extra_words: float = 0
    missing_words: float = 0
    same_first_word: float = 0
    same_last_word: float = 0
    entity_is_inside: float = 0  # an exact match within the span has the same entity
    entity_is_elsewhere: float = 0
    # Gold links
    links: float = 0
    passed_over: float = 0
    entity_links: float = 0
    entity_pass_rate: float = 0  # how often it and its neighbours are passed over


def keyphraseness(match: MatchFeatures) -> Any:
    """Return links over occurrences (Mihalcea and Csomai, 2007). The fields may be arrays.

    One more occurrence is added, which is a link unless the entity or the word speaks against it.
    """
    links, passed_over = np.expm1(match.links), np.expm1(match.passed_over)
    expected = (1 - match.entity_pass_rate) * (1 - match.is_common_word)
    return (links + expected) / (links + passed_over + 1)


def word_features(trie: AliasTrie, corpus: WordCounts, gold: WordCounts) -> Matrix:
    """Return a row for each stem of the trie, and a last one for all other words."""
    columns = [np.log1p(trie.usage()), *(_rates(as_table(one, trie)) for one in (corpus, gold))]
    return np.hstack(columns, dtype=np.float32)


def _rates(counts: NDArray[np.int32]) -> Matrix:
    """Return how often a word was seen, and the log ratio of each role's rate to all words'."""
    counted = np.flatnonzero(counts[:, 0])
    rates, (seen, roles) = np.zeros(counts.shape, np.float32), np.split(counts[counted], [1], 1)
    usual = (roles.sum(0) + 1) / (seen.sum() + 2)
    rates[counted, :1] = np.log1p(seen)
    shares = (roles + _PRIOR_OCCURRENCES * usual) / (seen + _PRIOR_OCCURRENCES)
    rates[counted, 1:] = np.log(shares / (1 - shares) * (1 - usual) / usual).clip(-4, 4)
    return rates


class SpanFeatures:
    """Of the spans of one text: their first and last tokens, the mean of all, and those beside."""

    def __init__(self, tokens: Tokens, words: Matrix, aliases: int) -> None:
        lengths = np.log1p(np.minimum(tokens.ends - tokens.starts, 20))
        touches = np.append(False, tokens.starts[1:] - tokens.ends[:-1] == 0)
        columns = [_shape_table()[tokens.shapes], words[tokens.stems]]
        extra = np.stack([lengths, tokens.frequencies / 10, touches], axis=1)
        self._tokens = np.hstack([*columns, extra], dtype=np.float32)
        self._sums = np.cumsum(self._tokens, axis=0, dtype=np.float64)
        # Only a small graph stands out. The size of a large one would give away which it is.
        self._text = [min(log1p(aliases), 9), not tokens.have(Shape.TITLE | Shape.UPPER).any()]
        # Equal spans get equal sums of these, whatever their order or letter case.
        self._digests = np.cumsum((tokens.stems + np.int64(2)) * 0x9E3779B1 % 0x7FFFFFFF)

    def repeats(self, firsts: Rows, lasts: Rows) -> Matrix:
        digests = self._digests[lasts] - self._digests[firsts - 1]
        ordered = np.sort(digests)
        counts = ordered.searchsorted(digests, "right") - ordered.searchsorted(digests)
        repeats: Matrix = np.log(np.minimum(counts, 8), dtype=np.float32)
        return repeats

    def rows(self, firsts: Rows, lasts: Rows, spans: Matrix, matches: Matrix) -> Matrix:
        """`spans` has further columns, and `matches` those of `MatchFeatures`."""
        sizes = (lasts - firsts + 1)[:, None]
        means = (self._sums[lasts] - self._sums[firsts - 1]) / sizes
        edges = [self._tokens[at] for at in (firsts - 1, firsts, lasts, lasts + 1)]
        text = np.broadcast_to(np.array(self._text, np.float32), (len(firsts), len(self._text)))
        length = [sizes == 1, np.log(np.minimum(sizes, 8))]
        return np.hstack([*edges, means, *length, text, spans, matches], dtype=np.float32)


@cache
def _shape_table() -> Matrix:
    shapes = np.arange(2 ** len(Shape))[:, None]
    flags = [flag for flag in Shape if flag not in (Shape.ALONE, Shape.UNSPACED, Shape.LOWER)]
    return ((shapes & flags) > 0).astype(np.float32)
