"""Float32 tables laid out for SIMD: each row starts on a cache line and is padded with zeros."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined
from wordknit.kernels.simd import LANES, Vector, load, prefetch, store

Table: TypeAlias = NDArray[np.float32]

_LARGEST_VALUE = 1e11
_LINE_BYTES = 64
LINE_FLOATS = _LINE_BYTES // 4


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def vector_width(dim: int) -> int:
    """Return how many columns a kernel works on: `dim`, padded to whole vectors."""
    return round_up(dim, LANES)


def zero_table(rows: int, dim: int) -> Table:
    stride = round_up(dim, LINE_FLOATS)
    memory = np.zeros(rows * stride + LINE_FLOATS, np.float32)
    skip = -memory.ctypes.data % _LINE_BYTES // memory.itemsize
    return memory[skip : skip + rows * stride].reshape(rows, stride)


def uniform_table(
    rows: int, dim: int, bound: float, generator: np.random.Generator, spare: int = 0
) -> Table:
    """Return a table drawn uniformly from ±bound, and then `spare` rows of zeros."""
    table = (whole := zero_table(rows + spare, dim))[:rows]
    generator.random(out=table, dtype=np.float32)
    table -= 0.5
    table *= 2 * bound
    table[:, dim:] = 0
    return whole


def is_bounded(table: Any) -> bool:
    """Tell whether an array or a tensor holds numbers whose products cannot overflow."""
    return bool(table.min() > -_LARGEST_VALUE and table.max() < _LARGEST_VALUE)


@inlined
def prefetch_row(table: Table, row: int) -> None:
    stride = table.shape[1]
    for column in range(0, stride, LINE_FLOATS):
        prefetch(table, row * stride + column)


@inlined
def add_to(table: Table, offset: int, change: Vector) -> None:
    store(table, offset, load(table, offset) + change)
