"""How kernels are compiled, and how wide this processor's vectors are."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import get_host_cpu_features

from wordknit.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing. Without Numba's runtime, passing an array to a helper costs no atomic
# reference count, for which the threads would otherwise contend.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, vector_lanes())
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def vector_lanes() -> int:
    """Return how many float32 values fit a register of the processor that Numba compiles for."""
    chosen = numba.config.CPU_FEATURES
    features = (get_host_cpu_features() if chosen is None else chosen).split(",")
    if "+avx512f" in features:
        return 16
    return 8 if "+avx" in features else 4
