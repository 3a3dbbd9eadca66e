"""Embedding tables with their sparse optimisers: SGD, and Adagrad (Duchi et al., 2011)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import kernel
from wordknit.kernels.tables import Table, prefetch_row
from wordknit.nearest import Matrix, unit_rows

Rows = NDArray[np.int32]

_TINY = np.float32(1e-10)


class Sgd:
    """Plain gradient descent, optionally keeping the rows at unit length."""

    def __init__(self, table: Table, dim: int, unit_length: bool = False) -> None:
        self.table, self.vectors, self._unit_length = table, table[:, :dim], unit_length
        self.is_frozen: NDArray[np.bool] | None = None  # for each row

    def state(self) -> list[Table]:
        """Return what training changes, without the frozen rows that come first."""
        # The last row is always there, so that no table is empty.
        first = 0 if self.is_frozen is None else np.append(self.is_frozen[:-1], False).argmin()
        return [table[first:] for table in self._tables()]

    def movable(self, rows: Rows | slice = slice(None)) -> NDArray[np.bool] | slice:
        """Return an index that picks those of `rows` that are not frozen."""
        return slice(None) if self.is_frozen is None else ~self.is_frozen[rows]

    def take(self, rows: Rows) -> Matrix:
        return self.table.take(rows, axis=0)[:, : self.vectors.shape[1]]

    def step(self, rows: Rows, gradients: Matrix, rate: float) -> None:
        """A row may be named several times."""
        movable = self.movable(rows)
        self._apply(rows[movable], np.ascontiguousarray(gradients[movable]), np.float32(rate))

    def _tables(self) -> list[Table]:
        return [self.table]

    def _apply(self, rows: Rows, gradients: Matrix, rate: np.float32) -> None:
        _sgd(self.table, rows, gradients, rate)
        if self._unit_length:
            self.vectors[rows] = unit_rows(self.vectors[rows])


class Adagrad(Sgd):
    """Divides each value's gradient by the root of the summed squares of all its gradients."""

    def __init__(self, table: Table, dim: int) -> None:
        super().__init__(table, dim)
        self.squares = np.zeros((len(table), dim), np.float32)

    def _tables(self) -> list[Table]:
        return [self.table, self.squares]

    def _apply(self, rows: Rows, gradients: Matrix, rate: np.float32) -> None:
        _adagrad(self.table, self.squares, rows, gradients, rate)


class Weights(NamedTuple):
    entities: Sgd
    relations: Sgd  # followed by their inverses, if those are learned

    def state(self) -> list[Table]:
        return self.entities.state() + self.relations.state()

    def accumulators(self) -> list[int]:
        """Return where `state` has Adagrad's sums."""
        return [1, 3] if isinstance(self.entities, Adagrad) else []


@kernel
def _sgd(table: Table, rows: Rows, gradients: Matrix, rate: np.float32) -> None:
    for i, row in enumerate(rows):
        vector, gradient = table[row], gradients[i]
        for column in range(len(gradient)):
            vector[column] -= rate * gradient[column]


@kernel
def _adagrad(
    table: Table, squares: Matrix, rows: Rows, gradients: Matrix, rate: np.float32
) -> None:
    for i, row in enumerate(rows):
        prefetch_row(table, row)
        sums, gradient = squares[row], gradients[i]
        for column in range(len(gradient)):
            sums[column] += gradient[column] * gradient[column]
    for i, row in enumerate(rows):
        vector, sums, gradient = table[row], squares[row], gradients[i]
        for column in range(len(gradient)):
            # Another thread may have overwritten this gradient's share of the sum.
            size = np.maximum(np.sqrt(sums[column]), abs(gradient[column])) + _TINY
            vector[column] -= rate * gradient[column] / size
