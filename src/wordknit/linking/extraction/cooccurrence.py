"""Edges between names that co-occur in sentences beyond chance, by Dunning's (1993) G² test."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from wordknit.formats.graphs.extracted import Edge
from wordknit.linking.mentions.spans import Mention
from wordknit.text.numbering import Numbering
from wordknit.text.sentences import sentence_starts
from wordknit.text.tokens import FUNCTION_WORDS, tokenize

UNLABELLED = "related_to"

_REACH = 6  # names further apart in a sentence are items of a list
_LONGEST_EXAMPLE = 300
# G² for p = 0.001 and 0.05, by the number of sentences with a name. Fewer can reach neither.
_CRITICAL_VALUES = ((1_000, 10.83), (100, 3.84), (0, 0.0))
_CONNECTION = regex.compile(r"[\p{L}\p{M}\s,，]{1,40}")
_MOST_CONNECTING_WORDS = 4
_STOP_WORDS = frozenset(
    "a an the is are was were be been has have had also who which 是 了 的 一个".split()  # noqa: SIM905
)
_LISTING_WORDS = frozenset("and or but nor well 和 与 及 或 以及 还有".split())  # noqa: SIM905
_RELATION_PREPOSITIONS = frozenset(["in", "at", "from"])
_LEAST_SHARE_OF_A_LABEL = 0.1


class _Columns(NamedTuple):
    """An entry for each two names of each sentence."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    pattern: NDArray[np.int64]  # 0 without connecting words
    document: NDArray[np.int64]
    start: NDArray[np.int64]  # of an example
    stop: NDArray[np.int64]


class _Cooccurrences:
    def __init__(self) -> None:
        self.names, self.patterns = Numbering[str](), Numbering[str]()
        self.patterns[UNLABELLED]  # which makes it number 0
        self.sentences, self.sentences_with = 0, Counter[int]()
        self.rows = array("q")

    def add(self, document: int, text: str, mentions: list[Mention]) -> None:
        edges = [*sentence_starts(text), len(text)] if mentions else []
        for after, run in groupby(mentions, lambda mention: bisect_right(edges, mention.start)):
            mentioned, sentence = list(run), edges[after - 1 : after + 1]
            rows = [self.names[mention.entity] for mention in mentioned]
            self.sentences += 1
            self.sentences_with.update(set(rows))
            gaps = (text[a.end : b.start] for a, b in pairwise(mentioned))
            patterns = [self.patterns[_pattern(between)] for between in gaps]
            met = set()
            for gap in range(1, min(_REACH + 1, len(mentioned))):
                for at, (a, b) in enumerate(zip(rows, rows[gap:], strict=False)):
                    if a != b and (pair := (min(a, b), max(a, b))) not in met:
                        met.add(pair)
                        span = _around(mentioned[at].start, mentioned[at + gap].end, *sentence)
                        self.rows.extend((a, b, patterns[at] * (gap == 1), document, *span))


def find_edges(
    linked: Iterable[tuple[str, list[Mention]]], texts: Iterable[str], min_count: int
) -> list[Edge]:
    """Return the edges, the most frequent first. `texts` are the linked ones again."""
    found = _Cooccurrences()
    for document, (text, mentions) in enumerate(linked):
        found.add(document, text, mentions)
    met = _Columns(*np.frombuffer(found.rows, np.int64).reshape(-1, len(_Columns._fields)).T)
    names, patterns = list(found.names), list(found.patterns)
    keys = np.minimum(met.first, met.second) * len(names) + np.maximum(met.first, met.second)
    _, firsts, pairs, together = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    alone = np.array([found.sentences_with[row] for row in range(len(names))])
    margins = alone[met.first[firsts]], alone[met.second[firsts]]
    g_squared = log_likelihood_ratio(together, *margins, found.sentences)
    least = next(value for size, value in _CRITICAL_VALUES if found.sentences >= size)
    kept = np.flatnonzero(((together >= min_count) & (g_squared >= least))[pairs])
    met, pairs = _Columns(*(column[kept] for column in met)), pairs[kept]
    labels = _labels(met, pairs, together, 2 if min_count < 3 else 3)
    # A pair's example is the shortest co-occurrence that has its commonest label.
    order = np.lexsort([met.stop - met.start, -labels, pairs])
    best = order[np.flatnonzero(np.diff(pairs[order], prepend=-1))]
    best = best[np.argsort(-together[pairs[best]], kind="stable")]
    examples = dict(_examples(texts, met, best))
    return [
        Edge(
            names[met.first[at]],
            patterns[met.pattern[at] if labels[at] else 0],
            names[met.second[at]],
            int(together[pairs[at]]),
            examples[at],
        )
        for at in best.tolist()
    ]


def log_likelihood_ratio(
    together: NDArray[np.intp], first: NDArray[np.intp], second: NDArray[np.intp], total: int
) -> NDArray[np.float64]:
    """Return Dunning's G², negative for names that meet less often than by chance."""
    only_first, only_second = first - together, second - together
    seen = np.array([together, only_first, only_second, total - first - only_second])
    products = [a * b for a in (first, total - first) for b in (second, total - second)]
    expected = np.array(products) / total
    ratios = np.divide(seen, expected, out=np.ones(seen.shape), where=seen > 0)
    size: NDArray[np.float64] = np.abs(2 * (seen * np.log(ratios)).sum(axis=0))
    return np.where(together * total >= first * second, size, -size)


def _labels(
    met: _Columns, pairs: NDArray[np.intp], together: NDArray[np.intp], fewest_pairs: int
) -> NDArray[np.intp]:
    """Count how often each entry's pair has its pattern, or give 0 if that makes no label."""
    size = met.pattern.max(initial=0) + 1
    keys = (pairs * size + met.pattern) * 2 + (met.first < met.second)
    distinct, which, times = np.unique(keys, return_inverse=True, return_counts=True)
    recurs = np.bincount(distinct // 2 % size, minlength=size) >= fewest_pairs
    is_usual = times[which] >= _LEAST_SHARE_OF_A_LABEL * together[pairs]
    return np.where((met.pattern > 0) & recurs[met.pattern] & is_usual, times[which], 0)


def _pattern(between: str) -> str:
    """Return "born_in" for ", who was born in the "."""
    if not _CONNECTION.fullmatch(between) or any(comma in between.strip()[1:] for comma in ",，"):
        return UNLABELLED
    words = [word for word in tokenize(between) if word not in _STOP_WORDS]
    is_relation = not FUNCTION_WORDS.issuperset(words) or " ".join(words) in _RELATION_PREPOSITIONS
    if not is_relation or len(words) > _MOST_CONNECTING_WORDS or _LISTING_WORDS.intersection(words):
        return UNLABELLED
    return ("_" if " " in between else "").join(words)


def _around(start: int, stop: int, first: int, last: int) -> tuple[int, int]:
    """Return the sentence from `first` to `last`, or of a long one the part around the names."""
    if last - first <= _LONGEST_EXAMPLE:
        return first, last
    margin = max(_LONGEST_EXAMPLE - (stop - start), 0) // 2
    return max(first, start - margin), min(last, stop + margin, start + 4 * _LONGEST_EXAMPLE)


def _examples(
    texts: Iterable[str], met: _Columns, chosen: NDArray[np.intp]
) -> Iterator[tuple[int, str]]:
    wanted: dict[int, list[int]] = {}
    for at, document in zip(chosen.tolist(), met.document[chosen].tolist(), strict=True):
        wanted.setdefault(document, []).append(at)
    for document, text in enumerate(texts):
        for at in wanted.get(document, ()):
            yield at, text[met.start[at] : met.stop[at]]
