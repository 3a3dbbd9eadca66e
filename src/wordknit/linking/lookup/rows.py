"""Arithmetic on whole rows of int8 or float32 tables, inside kernels and with no bounds check.

A row is one LLVM vector. Numba compiles the same loops to code that is several times slower.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Codes: TypeAlias = NDArray[np.int8]

DIM = 128  # `add_signs` takes as many bits

_INT = ir.IntType(32)
_INTS, _FLOATS = ir.VectorType(_INT, DIM), ir.VectorType(ir.FloatType(), DIM)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _pointer(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), DIM)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _splat(builder: Any, number: Any) -> Any:
    one_lane = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(one_lane, one_lane, _INTS(None))


def _add(context: Any, builder: Any, kind: Any, array: Any, row: Any, vector: Any) -> None:
    pointer = _pointer(context, builder, kind, array, row)
    builder.store(builder.fadd(builder.load(pointer, align=1), vector), pointer, align=1)


@_intrinsic
def dot(_: Any, first: Any, first_row: Any, second: Any, second_row: Any) -> Any:
    """Return the dot product of two rows of codes."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointers = (
            _pointer(context, builder, first, *values[:2]),
            _pointer(context, builder, second, *values[2:]),
        )
        left, right = (builder.sext(builder.load(one, align=1), _INTS) for one in pointers)
        total = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_INT, [_INTS]), f"llvm.vector.reduce.add.v{DIM}i32"
        )
        return builder.sitofp(builder.call(total, [builder.mul(left, right)]), ir.FloatType())

    return types.float32(first, types.intp, second, types.intp), emit


@_intrinsic
def add_row(_: Any, target: Any, target_row: Any, source: Any, source_row: Any, weight: Any) -> Any:
    """Add a multiple of a row of codes or floats to a row of floats."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        row = builder.load(_pointer(context, builder, source, *values[2:4]), align=1)
        if source.dtype == types.int8:
            row = builder.sitofp(row, _FLOATS)
        scaled = builder.fmul(row, _splat(builder, values[4]))
        _add(context, builder, target, values[0], values[1], scaled)

    return types.void(target, types.intp, source, types.intp, types.float32), emit


@_intrinsic
def add_signs(_: Any, target: Any, target_row: Any, low: Any, high: Any) -> Any:
    """Add 1 or -1 to each float of a row, as the bits of two 64-bit numbers say."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        halves = ir.VectorType(ir.IntType(64), 2)(ir.Undefined)
        for place, half in enumerate(values[2:]):
            halves = builder.insert_element(halves, half, _INT(place))
        bits = builder.bitcast(halves, ir.VectorType(ir.IntType(1), DIM))
        signs = builder.select(bits, _FLOATS([1.0] * DIM), _FLOATS([-1.0] * DIM))
        _add(context, builder, target, values[0], values[1], signs)

    return types.void(target, types.intp, types.uint64, types.uint64), emit


@_intrinsic
def prefetch(_: Any, codes: Any, row: Any) -> Any:
    """Start fetching a row of codes. One beyond the table does no harm."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        start = builder.bitcast(_pointer(context, builder, codes, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
        for offset in range(0, DIM, 64):
            line = builder.gep(start, [_INT(offset)])
            builder.call(function, [line, for_reading, into_nearest_cache, as_data])

    return types.void(codes, types.intp), emit
