"""The scorer's features. None names a word or an entity, so they mean the same in any graph."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.mentions.tokens import Shape
from wordknit.linking.mentions.trie import AliasTrie, Tokens
from wordknit.linking.mentions.word_classes import CLASSES
from wordknit.linking.mentions.word_counts import WordCounts, as_table
from wordknit.nearest import Matrix

_PRIOR_OCCURRENCES = 2  # that pull a word's rates towards those of all words
_CLASSES = np.eye(CLASSES, dtype=np.float32)[:, 1:]


class MatchFeatures(NamedTuple):
    """How some words fit their best alias."""

    is_exact: float = 0
    # The alias and its entity. Counts are logarithms.
    is_name: float = 0
    is_learned: float = 0  # from gold links alone
    prior: float = 0
    lacks_capital: float = 0
    adds_capital: float = 0
    entity_links: float = 0  # gold ones
    entity_pass_rate: float = 0  # how often gold links pass over it and its neighbours
    # An exact match
    candidates: float = 0
    is_singular: float = 0
    is_other_form: float = 0
    is_adjective: float = 0
    is_common_word: float = 0
    links: float = 0
    passed_over: float = 0
    # An inexact one
    lookup_score: float = 0
    lookup_rank: float = 0
    is_head: float = 0  # a short form, with the features of the name that ends its long form


#: Of the reranker's features, those that follow `MatchFeatures`. An exact match has zeros.
LOOKUP_FEATURES = (
    *("similarity", "cosine", "exact", "letters", "length", "mentions", "name cosine", "covered"),
    *(
        f"{side} {name}"
        for side in ("term", "alias")
        for name in ("same", "spelling", "meaning", "worst", "numbers", "first", "last", "others")
    ),
)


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


def token_features(tokens: Tokens, words: Matrix, more: list[NDArray[Any]]) -> Matrix:
    """Return a row for each token. `words` is from `word_features`, and `more` has columns."""
    lengths = tokens.ends - tokens.starts
    touches = np.append(False, tokens.starts[1:] == tokens.ends[:-1]) & (lengths > 0)
    columns = [np.log1p(np.minimum(lengths, 20)), tokens.frequencies / 10, touches, *more]
    tables = (_shape_table(), tokens.shapes), (_CLASSES, tokens.classes), (words, tokens.stems)
    blocks = [table.take(rows, axis=0) for table, rows in tables]
    return np.hstack([*blocks, np.array(columns, np.float32).T])


@cache
def _shape_table() -> Matrix:
    shapes = np.arange(2 ** len(Shape))[:, None]
    flags = [flag for flag in Shape if flag not in (Shape.ALONE, Shape.UNSPACED, Shape.LOWER)]
    return ((shapes & flags) > 0).astype(np.float32)
