"""Whole rows as values, for kernels whose rows are so short that a loop's bookkeeping would count.

A row is a NumPy record, so its width is part of its type, and a kernel is compiled for each width.
The loops below then unroll, and a row from `zero_row` stays in registers as far as they reach.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined
from wordknit.kernels.simd import LANES, Vector, fma, load, prefetch, splat, store
from wordknit.kernels.tables import LINE_FLOATS, Table, vector_width

Row: TypeAlias = Any
Rows: TypeAlias = NDArray[np.void]

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def rows_of(table: Table, dim: int) -> Rows:
    """View a table as a vector of rows."""
    values = np.float32, (vector_width(dim),)
    row = np.dtype({"names": ["values"], "formats": [values], "itemsize": 4 * table.shape[1]})
    return table.reshape(-1).view(row)


@_intrinsic
def width_of(_: Any, row: Any) -> Any:
    [width] = row.typeof("values").shape
    return types.intp(row), lambda *_: cgutils.intp_t(width)


@_intrinsic
def zero_row(_: Any, rows: Any) -> Any:
    """Return a row like those of `rows`, on the stack. The same call's next turn overwrites it."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        kind = ir.ArrayType(ir.VectorType(ir.FloatType(), LANES), rows.dtype.size // (4 * LANES))
        place = cgutils.alloca_once(builder, kind)
        cgutils.memset(builder, place, cgutils.intp_t(rows.dtype.size), 0)
        return builder.bitcast(place, context.get_value_type(rows.dtype))

    return rows.dtype(rows), emit


@inlined
def row_at(rows: Rows, at: int) -> Row:
    return rows[np.uint64(at)]  # unsigned, to spare the test for a negative index


@inlined
def item(numbers: NDArray[Any], at: int) -> int:
    return np.int64(numbers[np.uint64(at)])  # type: ignore[return-value]


@inlined
def listed(rows: Rows, numbers: NDArray[Any], at: int) -> Row:
    """Return `rows[numbers[at]]`."""
    return row_at(rows, item(numbers, at))


@inlined
def fetch_listed(rows: Rows, numbers: NDArray[Any], at: int) -> None:
    """Start bringing that row into the cache. `at` may lie past the end."""
    row = listed(rows, numbers, min(at, len(numbers) - 1))
    for column in range(0, width_of(row), LINE_FLOATS):
        prefetch(row, column)


@inlined
def copy(target: Row, source: Row) -> None:
    for column in range(0, width_of(target), LANES):
        store(target, column, load(source, column))


@inlined
def add(target: Row, source: Row) -> None:
    for column in range(0, width_of(target), LANES):
        store(target, column, load(target, column) + load(source, column))


@inlined
def add_scaled(target: Row, factor: Vector, source: Row) -> None:
    for column in range(0, width_of(target), LANES):
        store(target, column, fma(factor, load(source, column), load(target, column)))


@inlined
def average(mean: Row, rows: Rows, numbers: NDArray[Any], start: int, stop: int) -> None:
    """Turn a row of zeros into the mean of `rows[numbers[start:stop]]`."""
    for at in range(start, stop):
        add(mean, listed(rows, numbers, at))
    share = splat(np.float32(1) / np.float32(stop - start))
    for column in range(0, width_of(mean), LANES):
        store(mean, column, share * load(mean, column))


@inlined
def products(a: Row, b: Row) -> Vector:
    """Return a vector whose lanes add up to a · b."""
    summed = load(a, 0) * load(b, 0)
    for column in range(LANES, width_of(a), LANES):
        summed = fma(load(a, column), load(b, column), summed)
    return summed
