"""L2 distances as matrix products: ‖q - c‖² is (-2q, ‖q‖², 1) · (c, 1, ‖c‖²)."""

import numpy as np

from wordknit.entities.comparisons.base import Block, Comparison
from wordknit.entities.comparisons.dot import Dot
from wordknit.kernels.jit import kernel
from wordknit.kernels.simd import LANES, fma, load, select_less, splat, square_root, store
from wordknit.kernels.tables import Table
from wordknit.nearest import Matrix, row_dots


class Euclidean(Comparison):
    """Scores -‖q - c‖.

    If `projected`, each query is followed by a unit normal w, and lies on w's hyperplane. A
    candidate is projected there first, which takes (w · c)² from its squared distance.
    """

    def __init__(self, dim: int, block: Block, projected: bool = False) -> None:
        self._dim, self._squares = dim, Dot(dim + 2, block)
        self._normals = Dot(dim, block) if projected else None
        self._ones = np.ones((max(block), 1), np.float32)

    def ask(self, queries: Matrix) -> None:
        self._points = points = queries[:, : self._dim]
        self._squares.ask(-2 * points, row_dots(points, points), self._ones[: len(points)])
        if self._normals:
            self._normals.ask(queries[:, self._dim :])

    def scores(self, candidates: Matrix) -> Table:
        ones, lengths = self._ones[: len(candidates)], row_dots(candidates, candidates)
        self._candidates, self._cells = candidates, self._squares.scores(candidates, ones, lengths)
        self._heights = self._normals.scores(candidates) if self._normals else None
        _to_scores(self._cells, self._heights, self._squares.size)
        return self._cells

    def gradients(self, slopes: Table) -> tuple[Matrix, Matrix]:
        dim = self._dim
        _to_slopes(self._cells, self._heights, slopes, self._squares.size)
        by_left, by_right = self._squares.gradients(self._cells)
        by_queries = 2 * (by_left[:, dim, None] * self._points - by_left[:, :dim])
        by_candidates = 2 * by_right[:, dim + 1, None] * self._candidates
        by_candidates += by_right[:, :dim]
        if self._normals is None or self._heights is None:
            return by_queries, by_candidates
        by_normals, through_heights = self._normals.gradients(self._heights)
        return np.hstack([by_queries, by_normals]), by_candidates + through_heights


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
def _to_slopes(scores: Table, heights: Table | None, slopes: Table, size: Block) -> None:
    """Replace the scores by the derivatives by ‖q - c‖², and the heights by those by w · c."""
    zero = splat(0)
    for candidate in range(size.candidates):
        first = candidate * scores.shape[1]
        for cell in range(first, first + size.queries, LANES):
            score = load(scores, cell)
            slope = select_less(score, zero, load(slopes, cell) / (score + score), zero)
            store(scores, cell, slope)
            if heights is not None:
                store(heights, cell, splat(-2) * slope * load(heights, cell))
