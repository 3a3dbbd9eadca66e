"""TransE (Bordes et al., 2013): a relation is a translation. The score is -‖h + r - t‖."""

from wordknit.entities.models.arrays import Array, vector_norm
from wordknit.entities.models.base import Defaults, Interaction
from wordknit.nearest import Matrix


class TransE(Interaction):
    default_dim = 100
    # A translated head lies near the head itself, which outranks every answer unless pushed hard.
    head_log_weight = 4.0

    def __init__(self, dim: int, norm: int) -> None:
        super().__init__(dim, norm)
        self.similarity = "manhattan" if norm == 1 else "euclidean"

    def defaults(self) -> Defaults:
        # An L1 distance grows with its number of terms, and the penalty must keep up.
        rate, penalty = (0.2, 1.15 * self.dim / 100) if self.norm == 1 else (0.4, 0.008)
        return Defaults(negatives=128, effort=10_000, learning_rate=rate, penalty=penalty)

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        return -vector_norm(heads + relations - tails, self.norm)

    def queries(self, heads: Array, relations: Array) -> Array:
        return heads + relations

    def gradients(self, heads: Matrix, relations: Matrix, grad: Matrix) -> tuple[Matrix, Matrix]:
        return grad, grad

    def inverse(self, relations: Array) -> Array:
        return -relations
