"""RotatE (Sun et al., 2019): a relation is a rotation. The score is -Σ |h r - t|, with |r| = 1."""

from wordknit.entities.models.arrays import Array, as_complex, as_real
from wordknit.entities.models.base import Defaults
from wordknit.entities.models.complex import ComplexProduct
from wordknit.nearest import Matrix


class RotatE(ComplexProduct):
    default_dim = 200
    similarity = "moduli"
    is_constrained = True

    def defaults(self) -> Defaults:
        penalty = 1.15 * (self.dim // 2) / 100  # keeps up with the number of terms in the score
        return Defaults(negatives=64, effort=15_000, learning_rate=0.2, penalty=penalty)

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        rotations = as_complex(self.constrained(relations))
        return -abs(as_complex(heads) * rotations - as_complex(tails)).sum(-1)

    def gradients(self, heads: Matrix, relations: Matrix, grad: Matrix) -> tuple[Matrix, Matrix]:
        grad_heads, grad_relations = super().gradients(heads, relations, grad)
        rotations = as_complex(relations)
        grad_angles = (as_complex(grad_relations) * rotations.conj()).imag
        return grad_heads, as_real(1j * rotations * grad_angles)

    def constrained(self, relations: Array) -> Array:
        return as_real(as_complex(relations) / abs(as_complex(relations)))
