"""An inverted file: aliases lie in the cells of a k-means, and a term scans the nearest ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from wordknit.kernels.jit import inlined, kernel
from wordknit.linking.lookup.encoder import Texts
from wordknit.linking.lookup.rows import Codes, Floats, dot, prefetch
from wordknit.runtime.threads import work_in_threads

_ALIASES_IN_A_CELL = 128
_MOST_CELLS = 2048
_SAMPLES_FOR_A_CELL = 24
_ITERATIONS = 4
_ROWS_AT_ONCE = 512
_ROWS_AHEAD = 24


class Cells(NamedTuple):
    codes: Codes  # of the centroids
    scales: Floats
    starts: NDArray[np.int64]  # among the aliases, which are sorted by cell
    bonuses: Floats  # added to each alias's cosine, so that a well-known entity gets on the list


def cluster(texts: Texts, threads: int = 1) -> tuple[Codes, Floats, NDArray[np.intp]]:
    """Return the centroids' codes and scales, and the cell of each text."""
    size, generator = len(texts.codes), np.random.default_rng(0)
    count = min(-(-size // _ALIASES_IN_A_CELL), _MOST_CELLS)
    chosen = generator.permutation(size)[: count * _SAMPLES_FOR_A_CELL]
    sample = texts.codes[chosen] * texts.scales[chosen, None]
    centroids = sample[:count].copy()
    with threadpool_limits(1):  # BLAS's own threads would leave the search for maxima to one
        for _ in range(_ITERATIONS):
            np.add.at(centroids, _nearest(centroids, sample, threads), sample)
            centroids /= np.linalg.norm(centroids, axis=1, keepdims=True) + np.float32(1e-6)
        largest = np.abs(centroids).max(axis=1, keepdims=True, initial=1e-6)
        codes = np.rint(127 * centroids / largest)
        scales = 1 / np.linalg.norm(codes, axis=1).clip(min=1)
        cells = _nearest(codes * scales[:, None], texts.codes, threads)
    return codes.astype(np.int8), scales, cells


def _nearest(centroids: Floats, vectors: Floats | Codes, threads: int) -> NDArray[np.intp]:
    cells = np.empty(len(vectors), np.intp)

    def assign(start: int) -> None:
        rows = slice(start, start + _ROWS_AT_ONCE)
        cells[rows] = (vectors[rows].astype(np.float32) @ centroids.T).argmax(axis=1)

    work_in_threads(assign, iter(range(0, len(vectors), _ROWS_AT_ONCE)), threads, lambda: True)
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
    queue = np.empty(len(cells.codes), np.int32)
    found = np.full((len(terms.codes), length), -1, np.int32)
    cosines = np.full(found.shape, -np.inf, np.float32)
    _scan(cells, queue, aliases, entities, allowed, terms, scanned, found, cosines)
    return found


@kernel
def _scan(
    cells: Cells,
    queue: NDArray[np.int32],
    aliases: Texts,
    entities: NDArray[np.int32],
    allowed: NDArray[np.bool_],
    terms: Texts,
    scanned: int,
    found: NDArray[np.int32],
    cosines: Floats,
) -> None:
    for term in range(len(found)):
        if not terms.scales[term]:
            continue
        seen, least = 0, cosines[term, -1]
        # With nearness and cell in one integer, the next cell is a vectorised maximum away.
        for cell in range(len(queue)):
            nearness = dot(terms.codes, term, cells.codes, cell) * cells.scales[cell]
            queue[cell] = int((1.01 + nearness * terms.scales[term]) * 2**18) * _MOST_CELLS + cell
        for _ in range(len(queue)):
            nearest = np.int32(0)
            for place in range(len(queue)):
                nearest = max(nearest, queue[place])
            cell = int(nearest) % _MOST_CELLS
            queue[cell] = 0
            for row in range(cells.starts[cell], cells.starts[cell + 1]):
                if len(allowed) and not allowed[entities[row]]:
                    continue
                seen += 1
                prefetch(aliases.codes, row + _ROWS_AHEAD)
                product = dot(terms.codes, term, aliases.codes, row)
                cosine = product * aliases.scales[row] * terms.scales[term]
                if cosine > 0.999 and aliases.checksums[row] == terms.checksums[term]:
                    cosine = np.float32(2)  # ahead of the same words in another order
                cosine += cells.bonuses[row]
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
