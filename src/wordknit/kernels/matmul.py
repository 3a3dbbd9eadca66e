"""Matrix products for kernels, on blocks small enough to need no repacking.

BLAS cannot be called between a kernel's other steps, and for a narrow batch it would spend much of
its time copying the large operand.
"""

from typing import NamedTuple

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import LANES, Vector, fma, load, load_splat, splat, store
from wordknit.kernels.tables import Table

TILE_ROWS = 6


class Shape(NamedTuple):
    """The operands must have room for the padding."""

    rows: int  # padded to a multiple of TILE_ROWS
    depth: int
    columns: int  # padded to whole vectors


@kernel
def multiply(result: Table, a: Table, b: Table, shape: Shape, add: bool) -> None:
    """Set `result` to a · b, or add that to it."""
    _multiply(result, a, a.shape[1], 1, b, shape, add)


@kernel
def multiply_transposed(result: Table, a: Table, b: Table, shape: Shape, add: bool) -> None:
    """Set `result` to aᵀ · b, or add that to it."""
    _multiply(result, a, 1, a.shape[1], b, shape, add)


@inlined
def _multiply(
    result: Table, a: Table, row_step: int, depth_step: int, b: Table, shape: Shape, add: bool
) -> None:
    """Keep six rows by two vectors of the result in registers."""
    b_stride, stride = b.shape[1], result.shape[1]
    for row in range(0, shape.rows, TILE_ROWS):
        for column in range(0, shape.columns, 2 * LANES):
            gap = LANES if column + LANES < shape.columns else 0  # an odd vector is done twice
            at = row * stride + column
            left0, right0 = _start(result, at, gap, add)
            left1, right1 = _start(result, at + stride, gap, add)
            left2, right2 = _start(result, at + 2 * stride, gap, add)
            left3, right3 = _start(result, at + 3 * stride, gap, add)
            left4, right4 = _start(result, at + 4 * stride, gap, add)
            left5, right5 = _start(result, at + 5 * stride, gap, add)
            for k in range(shape.depth):
                left, right = load(b, k * b_stride + column), load(b, k * b_stride + column + gap)
                cell = row * row_step + k * depth_step
                factor = load_splat(a, cell)
                left0, right0 = fma(factor, left, left0), fma(factor, right, right0)
                factor = load_splat(a, cell + row_step)
                left1, right1 = fma(factor, left, left1), fma(factor, right, right1)
                factor = load_splat(a, cell + 2 * row_step)
                left2, right2 = fma(factor, left, left2), fma(factor, right, right2)
                factor = load_splat(a, cell + 3 * row_step)
                left3, right3 = fma(factor, left, left3), fma(factor, right, right3)
                factor = load_splat(a, cell + 4 * row_step)
                left4, right4 = fma(factor, left, left4), fma(factor, right, right4)
                factor = load_splat(a, cell + 5 * row_step)
                left5, right5 = fma(factor, left, left5), fma(factor, right, right5)
            _finish(result, at, gap, left0, right0)
            _finish(result, at + stride, gap, left1, right1)
            _finish(result, at + 2 * stride, gap, left2, right2)
            _finish(result, at + 3 * stride, gap, left3, right3)
            _finish(result, at + 4 * stride, gap, left4, right4)
            _finish(result, at + 5 * stride, gap, left5, right5)


@inlined
def _start(result: Table, at: int, gap: int, add: bool) -> tuple[Vector, Vector]:
    return (load(result, at), load(result, at + gap)) if add else (splat(0), splat(0))


@inlined
def _finish(result: Table, at: int, gap: int, left: Vector, right: Vector) -> None:
    store(result, at, left)
    store(result, at + gap, right)
