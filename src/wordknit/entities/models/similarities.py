"""The CPU's kernels that score a block of queries against a block of candidates, with gradients.

The dot product and the L2 distance are matrix products. The other two go pair by pair.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from wordknit.entities.models.base import Interaction
from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.matmul import TILE_ROWS, Shape, multiply, multiply_transposed
from wordknit.kernels.simd import (
    LANES,
    Vector,
    absolute,
    fma,
    inverse_square_root,
    load,
    select_less,
    sign,
    splat,
    square_root,
    store,
    total,
)
from wordknit.kernels.tables import Table, add_to, round_up, vector_width, zero_table
from wordknit.nearest import Matrix, row_dots

_L1_QUERIES_IN_CACHE, _COMPLEX_QUERIES_IN_CACHE = 16, 8
_TINY = 1e-30  # gives a gap of zero a gradient of zero


class Block(NamedTuple):
    """The most queries and candidates that are compared at once."""

    queries: int
    candidates: int

    def cells(self) -> Table:
        """Return a row for each candidate and a column for each query, with room for tiles."""
        return zero_table(round_up(self.candidates, TILE_ROWS), self.queries + TILE_ROWS)


class SimilarityKernel(ABC):
    """Keeps its working memory from call to call, so threads cannot share one.

    A score depends on its query and its candidate alone, to the last bit, and not on their places
    in the block. Ranking relies on that to see ties.
    """

    @abstractmethod
    def set_queries(self, queries: Matrix) -> None: ...

    @abstractmethod
    def scores(self, candidates: Matrix) -> Table:
        """Return `Block.cells` filled in for the queries last set. Spare cells hold anything."""

    @abstractmethod
    def gradients(self, grad: Table) -> tuple[Matrix, Matrix]:
        """Turn the gradient of the last scores into those of the queries and the candidates."""


def similarity_kernel(model: Interaction, block: Block) -> SimilarityKernel:
    if model.similarity in ("dot", "moduli"):
        return (Dot if model.similarity == "dot" else Moduli)(model.dim, block)
    distance = Euclidean if model.similarity == "euclidean" else Manhattan
    return distance(model.dim, block, projected=model.projects_tails)


def _tables(dim: int, *rows: int) -> list[Table]:
    return [zero_table(round_up(count, TILE_ROWS), dim) for count in rows]


class Dot(SimilarityKernel):
    """Scores q · c. Vectors may be given in several pieces, which are laid side by side."""

    def __init__(self, dim: int, block: Block) -> None:
        self._dim, self._cells = dim, block.cells()
        self._queries, self._candidates = _tables(dim, *block)
        self._grad_queries, self._grad_candidates = _tables(dim, *block)
        self._query_columns = zero_table(dim, self._cells.shape[1])
        self.size = Block(0, 0)

    def set_queries(self, *queries: Matrix) -> None:
        self.size = Block(len(queries[0]), 0)
        self._query_columns[:, : self.size.queries] = _laid_out(queries, self._queries).T

    def scores(self, *candidates: Matrix) -> Table:
        self.size = Block(self.size.queries, len(_laid_out(candidates, self._candidates)))
        shape = Shape(self.size.candidates, self._dim, self.size.queries)
        multiply(self._cells, self._candidates, self._query_columns, shape, False)
        return self._cells

    def gradients(self, grad: Table) -> tuple[Matrix, Matrix]:
        (queries, candidates), dim = self.size, self._dim
        shape = Shape(queries, candidates, dim)
        multiply_transposed(self._grad_queries, grad, self._candidates, shape, False)
        multiply(self._grad_candidates, grad, self._queries, Shape(candidates, queries, dim), False)
        return self._grad_queries[:queries, :dim], self._grad_candidates[:candidates, :dim]


def _laid_out(pieces: tuple[Matrix, ...], table: Table) -> Matrix:
    rows, column = table[: len(pieces[0])], 0
    for piece in pieces:
        rows[:, column : column + piece.shape[1]] = piece
        column += piece.shape[1]
    return rows[:, :column]


class Euclidean(SimilarityKernel):
    """Scores -‖q - c‖, whose square is (-2q, ‖q‖², 1) · (c, 1, ‖c‖²).

    If `projected`, each query is followed by a unit normal w, and lies on w's hyperplane. A
    candidate is projected there first, which takes (w · c)² from its squared distance.
    """

    def __init__(self, dim: int, block: Block, projected: bool = False) -> None:
        self._dim, self._squares = dim, Dot(dim + 2, block)
        self._normals = Dot(dim, block) if projected else None
        self._ones = np.ones((max(block), 1), np.float32)

    def set_queries(self, queries: Matrix) -> None:
        self._points = points = queries[:, : self._dim]
        self._squares.set_queries(-2 * points, row_dots(points, points), self._ones[: len(points)])
        if self._normals:
            self._normals.set_queries(queries[:, self._dim :])

    def scores(self, candidates: Matrix) -> Table:
        ones, lengths = self._ones[: len(candidates)], row_dots(candidates, candidates)
        self._candidates, self._cells = candidates, self._squares.scores(candidates, ones, lengths)
        self._heights = self._normals.scores(candidates) if self._normals else None
        _to_scores(self._cells, self._heights, self._squares.size)
        return self._cells

    def gradients(self, grad: Table) -> tuple[Matrix, Matrix]:
        dim = self._dim
        _to_gradients(self._cells, self._heights, grad, self._squares.size)
        grad_left, grad_right = self._squares.gradients(self._cells)
        grad_queries = 2 * (grad_left[:, dim, None] * self._points - grad_left[:, :dim])
        grad_candidates = 2 * grad_right[:, dim + 1, None] * self._candidates
        grad_candidates += grad_right[:, :dim]
        if self._normals is None or self._heights is None:
            return grad_queries, grad_candidates
        grad_normals, via_heights = self._normals.gradients(self._heights)
        return np.hstack([grad_queries, grad_normals]), grad_candidates + via_heights


@kernel
def _to_scores(squares: Table, heights: Table | None, size: Block) -> None:
    zero = splat(0)
    for candidate in range(size.candidates):
        first = candidate * squares.shape[1]
        for cell in range(first, first + size.queries, LANES):
            square = load(squares, cell)
            if heights is not None:
                square = fma(zero - load(heights, cell), load(heights, cell), square)
            # Rounding can leave it under zero. A NaN stays one.
            store(squares, cell, zero - square_root(select_less(square, zero, zero, square)))


@kernel
def _to_gradients(scores: Table, heights: Table | None, grad: Table, size: Block) -> None:
    """Replace the scores with the gradient of ‖q - c‖², and the heights with that of w · c."""
    zero = splat(0)
    for candidate in range(size.candidates):
        first = candidate * scores.shape[1]
        for cell in range(first, first + size.queries, LANES):
            score = load(scores, cell)
            slope = select_less(score, zero, load(grad, cell) / (score + score), zero)
            store(scores, cell, slope)
            if heights is not None:
                store(heights, cell, splat(-2) * slope * load(heights, cell))


class _L1Tables(NamedTuple):
    queries: Table
    normals: Table
    candidates: Table
    dim: int


class Manhattan(SimilarityKernel):
    """Scores -‖q - c‖₁. If `projected`, c becomes c - (w · c) w, as it does in `Euclidean`."""

    def __init__(self, dim: int, block: Block, projected: bool = False) -> None:
        rows = block.queries, block.queries, block.candidates
        self._values, self._grads = (_L1Tables._make([*_tables(dim, *rows), dim]) for _ in range(2))
        self._dim, self._cells = dim, block.cells()
        self._normals = Dot(dim, block) if projected else None

    def set_queries(self, queries: Matrix) -> None:
        count, dim = len(queries), self._dim
        self._size = Block(count, 0)
        self._values.queries[:count, :dim] = queries[:, :dim]
        if self._normals:
            self._values.normals[:count, :dim] = queries[:, dim:]
            self._normals.set_queries(queries[:, dim:])

    def scores(self, candidates: Matrix) -> Table:
        self._size = Block(self._size.queries, len(candidates))
        self._values.candidates[: len(candidates), : self._dim] = candidates
        self._heights = self._normals.scores(candidates) if self._normals else None
        _l1_scores(self._values, self._heights, self._size, self._cells)
        return self._cells

    def gradients(self, grad: Table) -> tuple[Matrix, Matrix]:
        (queries, candidates), dim, grads = self._size, self._dim, self._grads
        grads.queries[:] = grads.normals[:] = grads.candidates[:] = 0
        _l1_gradients(self._values, self._heights, self._size, grad, grads)
        grad_queries = grads.queries[:queries, :dim]
        grad_candidates = grads.candidates[:candidates, :dim]
        if self._normals is None or self._heights is None:
            return grad_queries, grad_candidates
        grad_normals, via_heights = self._normals.gradients(self._heights)
        grad_normals += grads.normals[:queries, :dim]
        return np.hstack([grad_queries, grad_normals]), grad_candidates + via_heights


@inlined
def _l1_gap(values: _L1Tables, height: Vector | None, query: int, candidate: int) -> Vector:
    gap = load(values.queries, query) - load(values.candidates, candidate)
    return gap if height is None else fma(height, load(values.normals, query), gap)


@kernel
def _l1_scores(values: _L1Tables, heights: Table | None, size: Block, cells: Table) -> None:
    stride = values.queries.shape[1]
    for first in range(0, size.queries, _L1_QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _L1_QUERIES_IN_CACHE, size.queries)):
                height, sums = None if heights is None else splat(heights[c, q]), splat(0)
                for column in range(0, values.dim, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    sums += absolute(_l1_gap(values, height, query, candidate))
                cells[c, q] = -total(sums)


@kernel
def _l1_gradients(
    values: _L1Tables, heights: Table | None, size: Block, grad: Table, grads: _L1Tables
) -> None:
    """Also replace each height with its gradient."""
    stride, zero = values.queries.shape[1], splat(0)
    for first in range(0, size.queries, _L1_QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _L1_QUERIES_IN_CACHE, size.queries)):
                height = None if heights is None else splat(heights[c, q])
                slope, grad_height = splat(-grad[c, q]), zero
                for column in range(0, values.dim, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    grad_gap = slope * sign(_l1_gap(values, height, query, candidate))
                    add_to(grads.queries, query, grad_gap)
                    store(grads.candidates, candidate, load(grads.candidates, candidate) - grad_gap)
                    if heights is not None:
                        add_to(grads.normals, query, height * grad_gap)
                        grad_height = fma(grad_gap, load(values.normals, query), grad_height)
                if heights is not None:
                    heights[c, q] = total(grad_height)


class _Parts(NamedTuple):
    """A row holds its real parts, and from column `half` on its imaginary parts."""

    queries: Table
    candidates: Table
    half: int


class Moduli(SimilarityKernel):
    """Scores -Σ |q_i - c_i|, for vectors of real and imaginary parts in turn."""

    def __init__(self, dim: int, block: Block) -> None:
        half = vector_width(dim // 2)
        self._values = _Parts._make([*_tables(2 * half, *block), half])
        self._grads = _Parts._make([*_tables(2 * half, *block), half])
        self._real, self._imaginary = slice(dim // 2), slice(half, half + dim // 2)
        self._cells = block.cells()

    def set_queries(self, queries: Matrix) -> None:
        self._size = Block(len(queries), 0)
        self._split(queries, self._values.queries)

    def scores(self, candidates: Matrix) -> Table:
        self._size = Block(self._size.queries, len(candidates))
        self._split(candidates, self._values.candidates)
        _moduli_scores(self._values, self._size, self._cells)
        return self._cells

    def gradients(self, grad: Table) -> tuple[Matrix, Matrix]:
        (queries, candidates), grads = self._size, self._grads
        grads.queries[:] = grads.candidates[:] = 0
        _moduli_gradients(self._values, self._size, grad, grads)
        return self._join(grads.queries[:queries]), self._join(grads.candidates[:candidates])

    def _split(self, vectors: Matrix, table: Table) -> None:
        rows = table[: len(vectors)]
        rows[:, self._real], rows[:, self._imaginary] = vectors[:, 0::2], vectors[:, 1::2]

    def _join(self, rows: Table) -> Matrix:
        return np.dstack([rows[:, self._real], rows[:, self._imaginary]]).reshape(len(rows), -1)


@inlined
def _gap(values: _Parts, query: int, candidate: int) -> Vector:
    return load(values.queries, query) - load(values.candidates, candidate)


@kernel
def _moduli_scores(values: _Parts, size: Block, cells: Table) -> None:
    stride, half = values.queries.shape[1], values.half
    for first in range(0, size.queries, _COMPLEX_QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _COMPLEX_QUERIES_IN_CACHE, size.queries)):
                sums = splat(0)
                for column in range(0, half, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    x = _gap(values, query, candidate)
                    y = _gap(values, query + half, candidate + half)
                    sums += square_root(fma(x, x, y * y))
                cells[c, q] = -total(sums)


@kernel
def _moduli_gradients(values: _Parts, size: Block, grad: Table, grads: _Parts) -> None:
    stride, half = values.queries.shape[1], values.half
    for first in range(0, size.queries, _COMPLEX_QUERIES_IN_CACHE):
        for c in range(size.candidates):
            for q in range(first, min(first + _COMPLEX_QUERIES_IN_CACHE, size.queries)):
                slope = splat(grad[c, q])
                for column in range(0, half, LANES):
                    query, candidate = q * stride + column, c * stride + column
                    x = _gap(values, query, candidate)
                    y = _gap(values, query + half, candidate + half)
                    scale = slope * inverse_square_root(fma(x, x, fma(y, y, splat(_TINY))))
                    _backpropagate(grads, query, candidate, scale * x)
                    _backpropagate(grads, query + half, candidate + half, scale * y)


@inlined
def _backpropagate(grads: _Parts, query: int, candidate: int, change: Vector) -> None:
    store(grads.queries, query, load(grads.queries, query) - change)
    store(grads.candidates, candidate, load(grads.candidates, candidate) + change)
