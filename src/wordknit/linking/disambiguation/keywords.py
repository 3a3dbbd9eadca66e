"""Keywords: the words that the graph has for an entity, to be found around a mention of it.

They are the words of its names, of its relations' names and of its neighbours' names, weighted by
tf-idf. So "novel" or "Steinbeck" tells the book from the film, with no corpus.
"""

from array import array
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph
from wordknit.linking.disambiguation.segments import cells_of
from wordknit.text.memo import Memo
from wordknit.text.tokens import FUNCTION_WORDS, tokenize

NO_KEYWORD = -1

_MOST_KEYWORDS = 64
_STEM = 6  # letters, so that "director" meets "directed"
_ENTITIES_AT_ONCE = 50_000


def keyword_of(word: str) -> int:
    """Return a hash of the word's stem, which saves keeping a vocabulary."""
    return NO_KEYWORD if word in FUNCTION_WORDS else crc32(word.rstrip("eisy")[:_STEM].encode())


class Keywords(NamedTuple):
    """Entity i has the hashes, in order, and the weights from `edges[i]` up to `edges[i + 1]`."""

    edges: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    weights: NDArray[np.float16]

    @classmethod
    def build(cls, graph: Graph) -> Self:
        size, rows = len(graph.entities), {key: row for row, key in enumerate(graph.entities)}
        texts = chain(
            enumerate(map(graph.name, chain(graph.entities, graph.relations))),
            ((size + len(graph.relations) + rows[key], alias) for key, alias in graph.aliases),
        )
        hashes, bags = _bags_of_words(texts, 2 * size + len(graph.relations))
        idf = np.log((size + 1) / np.maximum(bags[:size].sum(axis=0), 1)) / np.log(size + 1)
        sources = _sources(graph)
        blocks = [
            _heaviest(sources[first : first + _ENTITIES_AT_ONCE] @ bags, idf)
            for first in range(0, size, _ENTITIES_AT_ONCE)
        ]
        sizes, columns, weights = map(np.concatenate, zip(*blocks, strict=True))
        return cls(np.append(0, np.cumsum(sizes)), hashes[columns], weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*store.read_fields(folder, "keyword", cls._fields))

    def save(self, folder: Path) -> None:
        store.write_fields(folder, "keyword", self)

    def overlap(
        self, windows: NDArray[np.int64], mentions: NDArray[np.intp], entities: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Sum the weights of each entity's keywords that are in `windows[mention]`."""
        distinct, numbers = np.unique(entities, return_inverse=True)
        owners, cells = cells_of(self.edges[distinct], self.edges[distinct + 1])
        if not len(cells):
            return np.zeros(len(entities))
        keys = owners << 32 | self.hashes[cells]
        windows = np.sort(windows)
        is_new = np.diff(windows, prepend=NO_KEYWORD) > 0  # a word counts once
        candidates, places = np.nonzero(is_new[mentions])
        sought = numbers[candidates] << 32 | windows[mentions[candidates], places]
        at = np.minimum(np.searchsorted(keys, sought), len(keys) - 1)
        is_found = keys[at] == sought
        sums = np.bincount(candidates[is_found], self.weights[cells[at[is_found]]], len(entities))
        return np.asarray(sums, np.float64)


def _bags_of_words(texts: Iterable[tuple[int, str]], size: int) -> tuple[NDArray[np.uint32], Any]:
    """Return the distinct keywords in order, and a matrix of those in each row's texts."""
    hashes_of = Memo(_keywords_in).__getitem__
    rows, lengths, hashes = array("i"), array("i"), array("I")
    for row, text in texts:
        before = len(hashes)
        hashes.extend(chain.from_iterable(map(hashes_of, text.split())))
        rows.append(row)
        lengths.append(len(hashes) - before)
    distinct, columns = np.unique(np.asarray(hashes), return_inverse=True)
    return distinct, _incidence(np.repeat(rows, lengths), columns, (size, len(distinct)))


def _keywords_in(piece: str) -> tuple[int, ...]:
    return tuple({*map(keyword_of, tokenize(piece))} - {NO_KEYWORD})


def _sources(graph: Graph) -> Any:
    """Return which bags make up each entity's: those of names, then relations, then aliases."""
    size, relations = len(graph.entities), len(graph.relations)
    heads, kinds, tails = graph.rows.T
    own = np.arange(size, dtype=np.int32)
    owners = [own, heads, tails, heads, tails, own]
    bags = [own, tails, heads, size + kinds, size + kinds, size + relations + own]
    return _incidence(np.concatenate(owners), np.concatenate(bags), (size, 2 * size + relations))


def _incidence(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array  # slow to import, and linking does without it

    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.float32)


def _heaviest(counts: Any, idf: NDArray[np.float32]) -> tuple[NDArray[Any], ...]:
    """Return each row's number of keywords, and their columns and weights."""
    counts.sort_indices()
    sizes = np.diff(counts.indptr)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    # The 1 keeps an entity of few words from owing everything to one of them.
    weights = weights / (1 + np.sqrt(np.bincount(owners, weights**2)))[owners]
    order = np.argsort(owners - weights, kind="stable")  # a weight is under 1
    kept = np.sort(order[np.arange(len(order)) - counts.indptr[owners] < _MOST_KEYWORDS])
    return np.minimum(sizes, _MOST_KEYWORDS), counts.indices[kept], weights[kept].astype(np.float16)
