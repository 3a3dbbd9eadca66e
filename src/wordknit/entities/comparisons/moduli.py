"""Sums of the moduli of complex differences, pair by pair."""

from typing import NamedTuple

import numpy as np

from wordknit.entities.comparisons.base import Block, Comparison, rows_for
from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import (
    LANES,
    Vector,
    fma,
    inverse_square_root,
    load,
    splat,
    square_root,
    store,
    total,
)
from wordknit.kernels.tables import Table, vector_width
from wordknit.nearest import Matrix

_QUERIES_IN_CACHE = 8
_TINY = 1e-30  # gives a gap of zero a gradient of zero


class _Sides(NamedTuple):
    """A row holds its real parts, and from column `half` on its imaginary parts."""

    queries: Table
    candidates: Table
    half: int


class Moduli(Comparison):
    """Scores -Σ |q_i - c_i|, for vectors of real and imaginary parts in turn."""

    def __init__(self, dim: int, block: Block) -> None:
        half = vector_width(dim // 2)
        self._values, self._by = (
            _Sides(rows_for(block.queries, 2 * half), rows_for(block.candidates, 2 * half), half)
            for _ in range(2)
        )
        self._real, self._imaginary = slice(dim // 2), slice(half, half + dim // 2)
        self._cells = block.cells()

    def ask(self, queries: Matrix) -> None:
        self._size = Block(len(queries), 0)
        self._part(queries, self._values.queries)

    def scores(self, candidates: Matrix) -> Table:
        self._size = Block(self._size.queries, len(candidates))
        self._part(candidates, self._values.candidates)
        _score(self._values, self._size, self._cells)
        return self._cells

    def gradients(self, slopes: Table) -> tuple[Matrix, Matrix]:
        size, by = self._size, self._by
        by.queries[:] = by.candidates[:] = 0
        _add_gradients(self._values, size, slopes, by)
        return self._joined(by.queries, size.queries), self._joined(by.candidates, size.candidates)

    def _part(self, vectors: Matrix, table: Table) -> None:
        rows = table[: len(vectors)]
        rows[:, self._real], rows[:, self._imaginary] = vectors[:, 0::2], vectors[:, 1::2]

    def _joined(self, table: Table, count: int) -> Matrix:
        parts = table[:count, self._real], table[:count, self._imaginary]
        return np.stack(parts, axis=-1).reshape(count, -1)


@inlined
def _gap(values: _Sides, query: int, candidate: int) -> Vector:
    return load(values.queries, query) - load(values.candidates, candidate)


@kernel
def _score(values: _Sides, size: Block, cells: Table) -> None:
    stride, half = values.queries.shape[1], values.half
    for first in range(0, size.queries, _QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _QUERIES_IN_CACHE, size.queries)):
                sums = splat(0)
                for column in range(0, half, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    x, y = (
                        _gap(values, query, candidate),
                        _gap(values, query + half, candidate + half),
                    )
                    sums += square_root(fma(x, x, y * y))
                cells[c, q] = -total(sums)


@kernel
def _add_gradients(values: _Sides, size: Block, slopes: Table, by: _Sides) -> None:
    stride, half = values.queries.shape[1], values.half
    for first in range(0, size.queries, _QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _QUERIES_IN_CACHE, size.queries)):
                slope = splat(slopes[c, q])
                for column in range(0, half, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    x, y = (
                        _gap(values, query, candidate),
                        _gap(values, query + half, candidate + half),
                    )
                    scale = slope * inverse_square_root(fma(x, x, fma(y, y, splat(_TINY))))
                    _pass_on(by, query, candidate, scale * x)
                    _pass_on(by, query + half, candidate + half, scale * y)


@inlined
def _pass_on(by: _Sides, query: int, candidate: int, change: Vector) -> None:
    store(by.queries, query, load(by.queries, query) - change)
    store(by.candidates, candidate, load(by.candidates, candidate) + change)
