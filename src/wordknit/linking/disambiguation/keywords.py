"""Keywords: the words that the graph has for an entity, to be found around a mention of it.

They are the words of its names, of its relations' names and of its neighbours' names, weighted by
tf-idf. So "novel" or "Steinbeck" tells the book from the film, with no corpus.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph, entity_names, entity_rows, relation_names
from wordknit.linking.disambiguation.segments import cells_of, incidence
from wordknit.text.numbering import Numbering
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
    def build(cls, graph: Graph, threads: int = 1) -> Self:
        size, (hashes, bags) = len(graph.entities), _bags_of_words(graph)
        idf = np.log((size + 1) / np.maximum(bags[:size].sum(axis=0), 1)) / np.log(size + 1)
        sources = _sources(graph)

        def block(first: int) -> tuple[NDArray[Any], ...]:
            return _heaviest(sources[first : first + _ENTITIES_AT_ONCE] @ bags, idf, hashes)

        with ThreadPoolExecutor(threads) as pool:
            blocks = list(pool.map(block, range(0, size, _ENTITIES_AT_ONCE)))
        sizes, kept, weights = map(np.concatenate, zip(*blocks, strict=True))
        return cls(np.append(0, np.cumsum(sizes)), kept, weights)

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


def _bags_of_words(graph: Graph) -> tuple[NDArray[np.uint32], Any]:
    """Return the distinct keywords in order, and which are in each name, then in the aliases."""
    names, numbers = entity_names(graph) + relation_names(graph), Numbering[int]()
    members, starts = numbers.bags(chain(names, (text for _, text in graph.aliases)), _keywords_in)
    rows = entity_rows(graph) if graph.aliases else {}
    of_aliases = np.array([len(names) + rows[key] for key, _ in graph.aliases], np.int64)
    owners = np.append(np.arange(len(names)), of_aliases).repeat(np.diff(starts))
    hashes, columns = np.unique(np.fromiter(numbers, np.uint32), return_inverse=True)
    shape = len(names) + len(graph.entities), len(hashes)
    return hashes, incidence([(owners, columns[members])], shape)


def _keywords_in(piece: str) -> tuple[int, ...]:
    return tuple({*map(keyword_of, tokenize(piece))} - {NO_KEYWORD})


def _sources(graph: Graph) -> Any:
    """Return which bags make up each entity's: those of names, then relations, then aliases."""
    size, relations = len(graph.entities), len(graph.relations)
    heads, kinds, tails = graph.rows.T
    own = np.arange(size, dtype=np.int32)
    pairs = [(own, own), (heads, tails), (tails, heads), (own, size + relations + own)]
    pairs += [(heads, size + kinds), (tails, size + kinds)]
    return incidence(pairs, (size, 2 * size + relations))


def _heaviest(
    counts: Any, idf: NDArray[np.float32], hashes: NDArray[np.uint32]
) -> tuple[NDArray[Any], ...]:
    """Return each row's number of keywords, and their hashes and weights."""
    counts.sort_indices()
    sizes = np.diff(counts.indptr)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    # The 1 keeps an entity of few words from owing everything to one of them.
    weights = weights / (1 + np.sqrt(np.bincount(owners, weights**2)))[owners]
    is_kept = (sizes <= _MOST_KEYWORDS)[owners]
    crowded = np.flatnonzero(~is_kept)
    order = crowded[np.argsort(owners[crowded] - weights[crowded], kind="stable")]  # each under 1
    is_kept[order] = crowded - counts.indptr[owners[crowded]] < _MOST_KEYWORDS
    kept = hashes[counts.indices[is_kept]], weights[is_kept].astype(np.float16)
    return np.minimum(sizes, _MOST_KEYWORDS), *kept
