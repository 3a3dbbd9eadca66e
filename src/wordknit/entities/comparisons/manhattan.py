"""L1 distances, pair by pair: no matrix product gives them."""

from typing import NamedTuple

import numpy as np

from wordknit.entities.comparisons.base import Block, Comparison, rows_for
from wordknit.entities.comparisons.dot import Dot
from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import LANES, Vector, absolute, fma, load, sign, splat, store, total
from wordknit.kernels.tables import Table, add_to
from wordknit.nearest import Matrix

_QUERIES_IN_CACHE = 16


class _Sides(NamedTuple):
    queries: Table
    normals: Table
    candidates: Table
    dim: int


class Manhattan(Comparison):
    """Scores -‖q - c‖₁. If `projected`, c becomes c - (w · c) w, as it does in `Euclidean`."""

    def __init__(self, dim: int, block: Block, projected: bool = False) -> None:
        counts = block.queries, block.queries, block.candidates
        self._values, self._by = (
            _Sides._make([*(rows_for(count, dim) for count in counts), dim]) for _ in range(2)
        )
        self._dim, self._cells = dim, block.cells()
        self._normals = Dot(dim, block) if projected else None

    def ask(self, queries: Matrix) -> None:
        count, dim = len(queries), self._dim
        self._size = Block(count, 0)
        self._values.queries[:count, :dim] = queries[:, :dim]
        if self._normals:
            self._values.normals[:count, :dim] = queries[:, dim:]
            self._normals.ask(queries[:, dim:])

    def scores(self, candidates: Matrix) -> Table:
        self._size = Block(self._size.queries, len(candidates))
        self._values.candidates[: len(candidates), : self._dim] = candidates
        self._heights = self._normals.scores(candidates) if self._normals else None
        _score(self._values, self._heights, self._size, self._cells)
        return self._cells

    def gradients(self, slopes: Table) -> tuple[Matrix, Matrix]:
        (queries, candidates), dim, by = self._size, self._dim, self._by
        by.queries[:] = by.normals[:] = by.candidates[:] = 0
        _add_gradients(self._values, self._heights, self._size, slopes, by)
        by_queries, by_candidates = by.queries[:queries, :dim], by.candidates[:candidates, :dim]
        if self._normals is None or self._heights is None:
            return by_queries, by_candidates
        by_normals, through_heights = self._normals.gradients(self._heights)
        by_normals += by.normals[:queries, :dim]
        return np.hstack([by_queries, by_normals]), by_candidates + through_heights


@inlined
def _gap(values: _Sides, height: Vector | None, query: int, candidate: int) -> Vector:
    gap = load(values.queries, query) - load(values.candidates, candidate)
    return gap if height is None else fma(height, load(values.normals, query), gap)


@kernel
def _score(values: _Sides, heights: Table | None, size: Block, cells: Table) -> None:
    stride = values.queries.shape[1]
    for first in range(0, size.queries, _QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _QUERIES_IN_CACHE, size.queries)):
                height, sums = None if heights is None else splat(heights[c, q]), splat(0)
                for column in range(0, values.dim, LANES):
                    sums += absolute(_gap(values, height, q * stride + column, c * stride + column))
                cells[c, q] = -total(sums)


@kernel
def _add_gradients(
    values: _Sides, heights: Table | None, size: Block, slopes: Table, by: _Sides
) -> None:
    """Also replace each height by the derivative by it."""
    stride, zero = values.queries.shape[1], splat(0)
    for first in range(0, size.queries, _QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _QUERIES_IN_CACHE, size.queries)):
                height = None if heights is None else splat(heights[c, q])
                slope, by_height = splat(-slopes[c, q]), zero
                for column in range(0, values.dim, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    by_gap = slope * sign(_gap(values, height, query, candidate))
                    add_to(by.queries, query, by_gap)
                    store(by.candidates, candidate, load(by.candidates, candidate) - by_gap)
                    if heights is not None:
                        add_to(by.normals, query, height * by_gap)
                        by_height = fma(by_gap, load(values.normals, query), by_height)
                if heights is not None:
                    heights[c, q] = total(by_height)
