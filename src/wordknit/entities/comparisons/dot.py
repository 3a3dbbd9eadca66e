"""Dot products: one matrix product forwards, and two backwards."""

from wordknit.entities.comparisons.base import Block, Comparison, rows_for
from wordknit.kernels.matmul import Shape, multiply, multiply_transposed
from wordknit.kernels.tables import Table, zero_table
from wordknit.nearest import Matrix


class Dot(Comparison):
    """Vectors may be given in several pieces, which are laid side by side."""

    def __init__(self, dim: int, block: Block) -> None:
        self._dim, self._cells = dim, block.cells()
        self._queries, self._by_queries = (rows_for(block.queries, dim) for _ in range(2))
        self._candidates, self._by_candidates = (rows_for(block.candidates, dim) for _ in range(2))
        self._query_columns = zero_table(dim, self._cells.shape[1])
        self.size = Block(0, 0)

    def ask(self, *queries: Matrix) -> None:
        self.size = Block(len(queries[0]), 0)
        self._query_columns[:, : self.size.queries] = _laid_out(queries, self._queries).T

    def scores(self, *candidates: Matrix) -> Table:
        self.size = Block(self.size.queries, len(_laid_out(candidates, self._candidates)))
        shape = Shape(self.size.candidates, self._dim, self.size.queries)
        multiply(self._cells, self._candidates, self._query_columns, shape, False)
        return self._cells

    def gradients(self, slopes: Table) -> tuple[Matrix, Matrix]:
        (queries, candidates), dim = self.size, self._dim
        shape = Shape(queries, candidates, dim)
        multiply_transposed(self._by_queries, slopes, self._candidates, shape, False)
        multiply(self._by_candidates, slopes, self._queries, Shape(candidates, queries, dim), False)
        return self._by_queries[:queries, :dim], self._by_candidates[:candidates, :dim]


def _laid_out(pieces: tuple[Matrix, ...], table: Table) -> Matrix:
    rows, column = table[: len(pieces[0])], 0
    for piece in pieces:
        rows[:, column : column + piece.shape[1]] = piece
        column += piece.shape[1]
    return rows[:, :column]
