"""An inverted file: aliases lie in the cells of a spherical k-means, and a term scans the nearest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.linking.lookup.encoder import Codes, Floats, Texts, dot

_ALIASES_IN_A_CELL = 128
_MOST_CELLS = 2048
_SAMPLES_FOR_A_CELL = 24
_ITERATIONS = 4
_ROWS_AT_ONCE = 2048


class Cells(NamedTuple):
    centroids: Floats
    starts: NDArray[np.int64]  # among the aliases, which are sorted by cell


def cluster(texts: Texts) -> tuple[Floats, NDArray[np.intp]]:
    """Return the centroids, and the cell of each text."""
    size, generator = len(texts.codes), np.random.default_rng(0)
    count = min(-(-size // _ALIASES_IN_A_CELL), _MOST_CELLS)
    chosen = generator.permutation(size)[: count * _SAMPLES_FOR_A_CELL]
    sample = texts.codes[chosen] * texts.scales[chosen, None]
    centroids = sample[:count].copy()
    for _ in range(_ITERATIONS):
        np.add.at(centroids, _nearest(centroids, sample), sample)
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True) + np.float32(1e-6)
    return centroids, _nearest(centroids, texts.codes)


def _nearest(centroids: Floats, vectors: Floats | Codes) -> NDArray[np.intp]:
    cells = np.empty(len(vectors), np.intp)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        cells[rows] = (vectors[rows].astype(np.float32) @ centroids.T).argmax(axis=1)
    return cells


def shortlist(
    cells: Cells,
    aliases: Texts,
    entities: NDArray[np.int32],
    allowed: NDArray[np.bool_],
    terms: Texts,
    length: int,
    scanned: int,
) -> NDArray[np.int32]:
    """Return each term's entities by their nearest alias, padded with -1.

    Cells are scanned until `scanned` aliases of allowed entities are seen and the list is full.
    """
    order = np.argsort(-terms.codes.astype(np.float32) @ cells.centroids.T)
    found = np.full((len(order), length), -1, np.int32)
    cosines = np.full(found.shape, -np.inf, np.float32)
    _scan(cells.starts, order, aliases, entities, allowed, terms, scanned, found, cosines)
    return found


@kernel
def _scan(
    starts: NDArray[np.int64],
    order: NDArray[np.intp],
    aliases: Texts,
    entities: NDArray[np.int32],
    allowed: NDArray[np.bool_],
    terms: Texts,
    scanned: int,
    found: NDArray[np.int32],
    cosines: Floats,
) -> None:
    for term in range(len(order)):
        if not terms.scales[term]:
            continue
        seen, least = 0, cosines[term, -1]
        for cell in order[term]:
            for row in range(starts[cell], starts[cell + 1]):
                if len(allowed) and not allowed[entities[row]]:
                    continue
                seen += 1
                product = dot(terms.codes, term, aliases.codes, row)
                cosine = product * aliases.scales[row] * terms.scales[term]
                if cosine > 0.999 and aliases.checksums[row, 0] == terms.checksums[term, 0]:
                    cosine = np.float32(2)  # ahead of the same words in another order
                if cosine > least:
                    _insert(found[term], cosines[term], entities[row], cosine)
                    least = cosines[term, -1]
            if seen >= scanned and found[term, -1] >= 0:
                break


@inlined
def _insert(found: NDArray[np.int32], cosines: Floats, entity: int, cosine: np.float32) -> None:
    """Keep the list sorted, with each entity once."""
    place = 0
    while place < len(found) - 1 and found[place] != entity and found[place] >= 0:
        place += 1
    if cosine <= cosines[place]:
        return
    while place and cosines[place - 1] < cosine:
        found[place], cosines[place] = found[place - 1], cosines[place - 1]
        place -= 1
    found[place], cosines[place] = entity, cosine
