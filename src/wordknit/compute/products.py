"""A matrix product for kernels, on blocks small enough to need no repacking.

BLAS cannot be called between a kernel's other steps, and for a narrow batch it would spend much of
its time copying the large operand.
"""

from typing import NamedTuple

from wordknit.compute.jit import inlined, kernel
from wordknit.compute.simd import LANES, Vector, fma, load, load_splat, splat, store
from wordknit.compute.tables import Table


class Shape(NamedTuple):
    rows: int
    depth: int
    columns: int  # filled up to whole vectors


@kernel
def multiply(result: Table, a: Table, b: Table, shape: Shape, transpose_a: bool, add: bool) -> None:
    """Set `result` to a · b or aᵀ · b, or add that to it. Six rows by two vectors at a time."""
    rows, depth, columns = shape
    row_step, depth_step = (1, a.shape[1]) if transpose_a else (a.shape[1], 1)
    b_stride, stride = b.shape[1], result.shape[1]
    for row in range(0, rows, 6):
        # Past an edge the last row or vector is worked out again, and stored twice.
        row0, row1, row2 = row, min(row + 1, rows - 1), min(row + 2, rows - 1)
        row3, row4, row5 = min(row + 3, rows - 1), min(row + 4, rows - 1), min(row + 5, rows - 1)
        for left in range(0, columns, 2 * LANES):
            right = left + LANES if left + LANES < columns else left
            left0, right0 = _start(result, row0 * stride, left, right, add)
            left1, right1 = _start(result, row1 * stride, left, right, add)
            left2, right2 = _start(result, row2 * stride, left, right, add)
            left3, right3 = _start(result, row3 * stride, left, right, add)
            left4, right4 = _start(result, row4 * stride, left, right, add)
            left5, right5 = _start(result, row5 * stride, left, right, add)
            for k in range(depth):
                b_left, b_right = load(b, k * b_stride + left), load(b, k * b_stride + right)
                factor = load_splat(a, row0 * row_step + k * depth_step)
                left0, right0 = fma(factor, b_left, left0), fma(factor, b_right, right0)
                factor = load_splat(a, row1 * row_step + k * depth_step)
                left1, right1 = fma(factor, b_left, left1), fma(factor, b_right, right1)
                factor = load_splat(a, row2 * row_step + k * depth_step)
                left2, right2 = fma(factor, b_left, left2), fma(factor, b_right, right2)
                factor = load_splat(a, row3 * row_step + k * depth_step)
                left3, right3 = fma(factor, b_left, left3), fma(factor, b_right, right3)
                factor = load_splat(a, row4 * row_step + k * depth_step)
                left4, right4 = fma(factor, b_left, left4), fma(factor, b_right, right4)
                factor = load_splat(a, row5 * row_step + k * depth_step)
                left5, right5 = fma(factor, b_left, left5), fma(factor, b_right, right5)
            _finish(result, row0 * stride, left, right, left0, right0)
            _finish(result, row1 * stride, left, right, left1, right1)
            _finish(result, row2 * stride, left, right, left2, right2)
            _finish(result, row3 * stride, left, right, left3, right3)
            _finish(result, row4 * stride, left, right, left4, right4)
            _finish(result, row5 * stride, left, right, left5, right5)


@inlined
def _start(result: Table, row: int, left: int, right: int, add: bool) -> tuple[Vector, Vector]:
    return (load(result, row + left), load(result, row + right)) if add else (splat(0), splat(0))


@inlined
def _finish(result: Table, row: int, left: int, right: int, first: Vector, second: Vector) -> None:
    store(result, row + left, first)
    store(result, row + right, second)
