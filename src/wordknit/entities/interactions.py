"""The four models: how a head, a relation and a tail make a score.

`score` is each one's definition, written so that it runs on NumPy arrays and PyTorch tensors alike.
Training and ranking split it in two: a head and a relation make a query, and a `Comparison` scores
many queries against many tails at once. Complex vectors hold real and imaginary parts in turn.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.comparisons.base import Block, Comparison
from wordknit.entities.comparisons.dot import Dot
from wordknit.entities.comparisons.euclidean import Euclidean
from wordknit.entities.comparisons.manhattan import Manhattan
from wordknit.entities.comparisons.moduli import Moduli
from wordknit.nearest import Matrix, row_dots, unit_rows

Array: TypeAlias = Any  # of NumPy or PyTorch, with the vectors along its last axis


class Interaction(ABC):
    title: ClassVar[str]
    is_constrained: ClassVar[bool] = False
    #: A shifted head lies near the head itself, which outranks every answer unless pushed hard.
    source_log_weight: ClassVar[float] = 4.0

    def __init__(self, dim: int, norm: int) -> None:
        self.dim, self.norm = dim, norm

    @property
    def relation_dim(self) -> int:
        return self.dim

    @abstractmethod
    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        """Higher is better."""

    @abstractmethod
    def queries(self, heads: Matrix, relations: Matrix) -> Matrix: ...

    @abstractmethod
    def comparison(self, block: Block) -> Comparison: ...

    @abstractmethod
    def gradients(self, heads: Matrix, relations: Matrix, by: Matrix) -> tuple[Matrix, Matrix]:
        """Turn the derivatives `by` the queries into those by the heads and the relations."""

    @abstractmethod
    def inverse_signs(self) -> Matrix:
        """Return the signs s for which (t, s * r, h) always scores the same as (h, r, t)."""

    def constrained(self, relations: Matrix) -> Matrix:
        """Return the nearest relations that the model allows."""
        return relations

    def penalty_gradients(self, entities: Matrix, relations: Matrix) -> tuple[Matrix, Matrix]:
        """Return the derivatives of the penalty, which here is the entities' squared length."""
        return 2 * entities, np.zeros_like(relations)


class TransE(Interaction):
    title = "TransE"

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        return -_length(heads + relations - tails, self.norm)

    def queries(self, heads: Matrix, relations: Matrix) -> Matrix:
        return heads + relations

    def comparison(self, block: Block) -> Comparison:
        return (Manhattan if self.norm == 1 else Euclidean)(self.dim, block)

    def gradients(self, heads: Matrix, relations: Matrix, by: Matrix) -> tuple[Matrix, Matrix]:
        return by, by

    def inverse_signs(self) -> Matrix:
        return np.full(self.dim, -1, np.float32)


class TransH(Interaction):
    """A relation is a translation within a hyperplane, followed by that plane's unit normal."""

    title = "TransH"
    is_constrained = True

    @property
    def relation_dim(self) -> int:
        return 2 * self.dim

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        shifts, normals = self._halves(relations)
        gaps = heads + shifts - tails
        heights = (gaps * normals).sum(-1) / (normals * normals).sum(-1)
        return -_length(gaps - heights[..., None] * normals, self.norm)

    def queries(self, heads: Matrix, relations: Matrix) -> Matrix:
        shifts, normals = self._halves(relations)
        return np.hstack([_flattened(heads + shifts, normals), normals])

    def comparison(self, block: Block) -> Comparison:
        return (Manhattan if self.norm == 1 else Euclidean)(self.dim, block, projected=True)

    def gradients(self, heads: Matrix, relations: Matrix, by: Matrix) -> tuple[Matrix, Matrix]:
        (shifts, normals), (by_points, by_normals) = self._halves(relations), self._halves(by)
        moved, by_heads = heads + shifts, _flattened(by_points, normals)
        by_turning = row_dots(by_points, normals) * moved + row_dots(moved, normals) * by_points
        return by_heads, np.hstack([by_heads, _flattened(by_normals - by_turning, normals)])

    def inverse_signs(self) -> Matrix:
        return np.repeat(np.array([-1, 1], np.float32), self.dim)

    def constrained(self, relations: Matrix) -> Matrix:
        shifts, normals = self._halves(relations)
        normals = unit_rows(normals)
        return np.hstack([_flattened(shifts, normals), normals])

    def _halves(self, vectors: Array) -> tuple[Array, Array]:
        return vectors[..., : self.dim], vectors[..., self.dim :]


class ComplEx(Interaction):
    title = "ComplEx"
    source_log_weight = 0.0  # turning the head, unlike shifting it, does not keep it near

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        return (_complex(heads) * _complex(relations) * _complex(tails).conj()).real.sum(-1)

    def queries(self, heads: Matrix, relations: Matrix) -> Matrix:
        return _floats(_pairs(heads) * _pairs(relations))

    def comparison(self, block: Block) -> Comparison:
        return Dot(self.dim, block)

    def gradients(self, heads: Matrix, relations: Matrix, by: Matrix) -> tuple[Matrix, Matrix]:
        by_heads = _pairs(by) * _pairs(relations).conj()
        return _floats(by_heads), _floats(_pairs(by) * _pairs(heads).conj())

    def inverse_signs(self) -> Matrix:
        return np.tile(np.array([1, -1], np.float32), self.dim // 2)

    def penalty_gradients(self, entities: Matrix, relations: Matrix) -> tuple[Matrix, Matrix]:
        """N3: the sum of the cubed moduli."""
        on_entities, on_relations = (3 * abs(_pairs(x)) * _pairs(x) for x in (entities, relations))
        return _floats(on_entities), _floats(on_relations)


class RotatE(ComplEx):
    """Makes its queries as ComplEx does, with relations of modulus 1."""

    title = "RotatE"
    is_constrained = True

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        turns = _complex(relations) / abs(_complex(relations))
        return -abs(_complex(heads) * turns - _complex(tails)).sum(-1)

    def comparison(self, block: Block) -> Comparison:
        return Moduli(self.dim, block)

    def gradients(self, heads: Matrix, relations: Matrix, by: Matrix) -> tuple[Matrix, Matrix]:
        by_heads, by_relations = super().gradients(heads, relations, by)
        turns = _pairs(relations)
        by_angles = (_pairs(by_relations) * turns.conj()).imag
        return by_heads, _floats(1j * turns * by_angles)

    def constrained(self, relations: Matrix) -> Matrix:
        return _floats(_pairs(relations) / abs(_pairs(relations)))

    penalty_gradients = Interaction.penalty_gradients


INTERACTIONS: dict[str, type[Interaction]] = {
    "transe": TransE,
    "transh": TransH,
    "rotate": RotatE,
    "complex": ComplEx,
}


def _length(vectors: Array, norm: int) -> Array:
    return (abs(vectors) ** norm).sum(-1) ** (1 / norm)


def _flattened(vectors: Matrix, normals: Matrix) -> Matrix:
    return vectors - row_dots(vectors, normals) * normals


def _complex(vectors: Array) -> Array:
    return vectors[..., 0::2] + 1j * vectors[..., 1::2]


def _pairs(vectors: Matrix) -> NDArray[np.complex64]:
    """Do what `_complex` does, without a copy."""
    return vectors.view(np.complex64)


def _floats(vectors: NDArray[Any]) -> Matrix:
    return vectors.view(np.float32)
