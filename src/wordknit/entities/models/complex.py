"""ComplEx (Trouillon et al., 2016): the score is Re Σ h r conj(t), over complex numbers.

Its penalty is N3 (Lacroix et al., 2018), the sum of the cubed moduli.
"""

from wordknit.entities.models.arrays import Array, as_complex, as_real
from wordknit.entities.models.base import Defaults, Interaction
from wordknit.nearest import Matrix


class ComplexProduct(Interaction):
    """A model whose query is the element-wise complex product of the head and the relation."""

    def queries(self, heads: Array, relations: Array) -> Array:
        return as_real(as_complex(heads) * as_complex(relations))

    def gradients(self, heads: Matrix, relations: Matrix, grad: Matrix) -> tuple[Matrix, Matrix]:
        grad_heads = as_complex(grad) * as_complex(relations).conj()
        return as_real(grad_heads), as_real(as_complex(grad) * as_complex(heads).conj())

    def inverse(self, relations: Array) -> Array:
        return as_real(as_complex(relations).conj())


class ComplEx(ComplexProduct):
    default_dim = 256
    similarity = "dot"

    def defaults(self) -> Defaults:
        return Defaults(negatives=256, effort=15_000, learning_rate=0.25, penalty=0.14)

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        return (as_complex(heads) * as_complex(relations) * as_complex(tails).conj()).real.sum(-1)

    def penalties(self, entities: Array, relations: Array) -> tuple[Array, Array]:
        return (abs(as_complex(entities)) ** 3).sum(), (abs(as_complex(relations)) ** 3).sum()

    def penalty_gradients(self, entities: Matrix, relations: Matrix) -> tuple[Matrix, Matrix]:
        e, r = as_complex(entities), as_complex(relations)
        return as_real(3 * abs(e) * e), as_real(3 * abs(r) * r)
