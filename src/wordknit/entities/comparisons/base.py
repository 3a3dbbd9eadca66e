"""What every comparison offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from wordknit.kernels.matmul import TILE_ROWS
from wordknit.kernels.tables import Table, round_up, zero_table
from wordknit.nearest import Matrix


class Block(NamedTuple):
    """The most queries and candidates that are compared at once."""

    queries: int
    candidates: int

    def cells(self) -> Table:
        """Return a row for each candidate and a column for each query, with room for tiles."""
        return zero_table(round_up(self.candidates, TILE_ROWS), self.queries + TILE_ROWS)


class Comparison(ABC):
    """Keeps its working memory from call to call, so each thread needs its own.

    A score depends on its query and its candidate alone, to the last bit, and not on their places
    in the block. Ranking relies on that to see ties.
    """

    @abstractmethod
    def ask(self, queries: Matrix) -> None: ...

    @abstractmethod
    def scores(self, candidates: Matrix) -> Table:
        """Return `Block.cells` filled in for the queries last asked. Spare cells hold anything."""

    @abstractmethod
    def gradients(self, slopes: Table) -> tuple[Matrix, Matrix]:
        """Turn the derivatives by the last scores into those by the queries and the candidates."""


def rows_for(count: int, dim: int) -> Table:
    return zero_table(round_up(count, TILE_ROWS), dim)
