"""What NumPy and PyTorch spell differently, so that a model is written once for both."""

from typing import Any, TypeAlias

import numpy as np

from wordknit import nearest

Array: TypeAlias = Any  # of NumPy or PyTorch, with the vectors along its last axis


def vector_norm(vectors: Array, norm: int) -> Array:
    return (abs(vectors) ** norm).sum(-1) ** (1 / norm)


def row_dots(left: Array, right: Array) -> Array:
    if isinstance(left, np.ndarray):
        return nearest.row_dots(left, right)
    return (left * right).sum(1, keepdim=True)


def unit_rows(rows: Array) -> Array:
    if isinstance(rows, np.ndarray):
        return nearest.unit_rows(rows)
    return _torch().nn.functional.normalize(rows, dim=1)


def hstack(*parts: Array) -> Array:
    return (np if isinstance(parts[0], np.ndarray) else _torch()).hstack(parts)


def as_complex(vectors: Array) -> Array:
    """View vectors of real and imaginary parts in turn as complex ones."""
    if isinstance(vectors, np.ndarray):
        return vectors.view(np.result_type(vectors, np.complex64))
    return _torch().view_as_complex(vectors.unflatten(-1, (-1, 2)))


def as_real(vectors: Array) -> Array:
    if isinstance(vectors, np.ndarray):
        return vectors.view(vectors.real.dtype)
    return _torch().view_as_real(vectors.resolve_conj()).flatten(-2)


def _torch() -> Any:
    import torch

    return torch
