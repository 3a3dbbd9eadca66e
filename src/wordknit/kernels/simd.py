"""A float32 vector as wide as the host's registers, for use inside Numba kernels.

Vectors support `+ - * /` with each other. Memory is addressed as a C-ordered float32 array, or a
row of `kernels.rows`, and an offset counted in elements from its start, with no bounds check.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from wordknit.kernels.jit import vector_lanes

LANES = vector_lanes()

Vector: TypeAlias = Any  # exists only in compiled code
_Definition: TypeAlias = tuple[Any, Callable[..., Any]] | None

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)

_intrinsic: Callable[[Callable[..., _Definition]], Callable[..., Any]] = intrinsic


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


register_model(_VectorType)(_VectorModel)
_vector = _VectorType()


def _on_values(signature: Any, build: Callable[..., Any]) -> _Definition:
    """Define an intrinsic by `build(builder, *arguments)`, which emits its LLVM instructions."""
    return signature, lambda _context, builder, _signature, arguments: build(builder, *arguments)


def _on_memory(result: Any, array: Any, build: Callable[..., Any], *others: Any) -> _Definition:
    """Define one of `array, offset, *others`. `build` gets a pointer in place of the first two."""
    is_table = isinstance(array, types.Array) and array.dtype == types.float32
    if not ((is_table and array.layout == "C") or isinstance(array, types.Record)):
        return None

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        table, offset, *rest = arguments
        data = context.make_array(array)(context, builder, table).data if is_table else table
        data = builder.bitcast(data, ir.FloatType().as_pointer())
        return build(builder, builder.gep(data, [offset]), *rest)

    return result(array, types.intp, *others), emit


def _load(builder: Any, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)


def _store(builder: Any, pointer: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)


def _call(name: str, builder: Any, *vectors: Any, flags: Sequence[str] = ()) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors, fastmath=flags)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTS, list(lanes)))


def _splat(builder: Any, number: Any) -> Any:
    one_lane = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
    return _shuffle(builder, one_lane, one_lane, [0] * LANES)


def _transposed_sums(builder: Any, vectors: Sequence[Any]) -> Any:
    """Return a vector whose lane i is the sum of the lanes of `vectors[i]`.

    Each round adds lanes in pairs and merges two vectors into one, which takes far fewer
    shuffles than summing every vector by itself.
    """
    distance = 1
    while distance < LANES:
        kept = [lane + LANES if lane & distance else lane for lane in range(LANES)]
        partner = [lane ^ distance for lane in kept]
        pairs = [
            (vectors[i], vectors[min(i + 1, len(vectors) - 1)]) for i in range(0, len(vectors), 2)
        ]
        vectors = [
            builder.fadd(_shuffle(builder, *pair, kept), _shuffle(builder, *pair, partner))
            for pair in pairs
        ]
        distance *= 2
    return vectors[0]


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> _Definition:
    return _on_memory(_vector, array, _load)


@_intrinsic
def load_splat(_: Any, array: Any, offset: Any) -> _Definition:
    """Repeat one element in every lane, without the test for a negative index of `array[i]`."""
    return _on_memory(_vector, array, lambda builder, at: _splat(builder, builder.load(at)))


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> _Definition:
    return _on_memory(types.void, array, _store, _vector)


@_intrinsic
def store_sums(_: Any, array: Any, offset: Any, vectors: Any) -> _Definition:
    """Store the sum of each vector of a tuple, then filler up to a multiple of LANES."""

    def build(builder: Any, pointer: Any, packed: Any) -> None:
        values = cgutils.unpack_tuple(builder, packed)
        for start in range(0, len(values), LANES):
            sums = _transposed_sums(builder, values[start : start + LANES])
            _store(builder, builder.gep(pointer, [cgutils.intp_t(start)]), sums)

    return _on_memory(types.void, array, build, vectors)


@_intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> _Definition:
    """Start fetching a cache line that is about to be updated."""

    def build(builder: Any, pointer: Any) -> None:
        line = builder.bitcast(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, into_nearest_cache, as_data = _INT(1), _INT(3), _INT(1)
        builder.call(function, [line, for_writing, into_nearest_cache, as_data])

    return _on_memory(types.void, array, build)


@_intrinsic
def splat(_: Any, number: Any) -> _Definition:
    """Repeat a number in every lane."""
    return _on_values(_vector(types.float32), _splat)


@_intrinsic
def lane_numbers(_: Any) -> _Definition:
    """Return 0, 1, 2 and so on."""
    return _vector(), lambda *_: ir.Constant(_FLOATS, [float(lane) for lane in range(LANES)])


@_intrinsic
def total(_: Any, vector: Any) -> _Definition:
    """Return the sum of the lanes."""

    def build(builder: Any, lanes: Any) -> Any:
        return builder.extract_element(_transposed_sums(builder, [lanes]), _INT(0))

    return _on_values(types.float32(_vector), build)


@_intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> _Definition:
    """Return a * b + c, in one instruction where the host has one."""
    return _on_values(_vector(_vector, _vector, _vector), partial(_call, "fmuladd"))


@_intrinsic
def select_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> _Definition:
    """Return `then if a < b else otherwise`, lane by lane."""

    def build(builder: Any, left: Any, right: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), *choices)

    return _on_values(_vector(_vector, _vector, _vector, _vector), build)


def _unary(build: Callable[..., Any]) -> Callable[..., Any]:
    def define(_: Any, vector: Any) -> _Definition:
        return _on_values(_vector(_vector), build)

    return _intrinsic(define)


def _power_of_two(builder: Any, exponents: Any) -> Any:
    biased = builder.add(builder.fptosi(exponents, _INTS), ir.Constant(_INTS, [127] * LANES))
    return builder.bitcast(builder.shl(biased, ir.Constant(_INTS, [23] * LANES)), _FLOATS)


def _inverse_square_root(builder: Any, vector: Any) -> Any:
    """The flags let the processor refine its quick estimate, where it has one, to six digits."""
    root = _call("sqrt", builder, vector, flags=["fast"])
    return builder.fdiv(ir.Constant(_FLOATS, [1.0] * LANES), root, flags=["fast"])


def _sign(builder: Any, vector: Any) -> Any:
    zero, one = (ir.Constant(_FLOATS, [number] * LANES) for number in (0.0, 1.0))
    is_zero = builder.fcmp_ordered("==", vector, zero)
    return builder.select(is_zero, zero, _call("copysign", builder, one, vector))


absolute = _unary(partial(_call, "fabs"))
sign = _unary(_sign)
square_root = _unary(partial(_call, "sqrt"))
inverse_square_root = _unary(_inverse_square_root)  # of positive, finite numbers
rounded = _unary(partial(_call, "rint"))
power_of_two = _unary(_power_of_two)  # of whole numbers from -126 to 127


def _add_operator(python_operator: Callable[[Any, Any], Any], instruction: Any) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> _Definition:
        return _on_values(_vector(_vector, _vector), instruction)

    def choose(a: Any, b: Any) -> Callable[..., Any] | None:
        return (lambda a, b: apply(a, b)) if a == b == _vector else None

    overload(python_operator, strict=False)(choose)


_add_operator(operator.add, ir.IRBuilder.fadd)
_add_operator(operator.iadd, ir.IRBuilder.fadd)
_add_operator(operator.sub, ir.IRBuilder.fsub)
_add_operator(operator.mul, ir.IRBuilder.fmul)
_add_operator(operator.truediv, ir.IRBuilder.fdiv)
