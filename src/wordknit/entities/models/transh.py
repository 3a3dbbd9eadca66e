"""TransH (Wang et al., 2014): TransE within a hyperplane that each relation has.

A relation is a translation d followed by the plane's unit normal w. The score is -‖h⊥ + d - t⊥‖,
where x⊥ = x - (w · x) w.
"""

from wordknit.entities.models.arrays import Array, hstack, row_dots, unit_rows, vector_norm
from wordknit.entities.models.transe import TransE
from wordknit.nearest import Matrix


class TransH(TransE):
    projects_tails = is_constrained = True

    def __init__(self, dim: int, norm: int) -> None:
        super().__init__(dim, norm)
        self.relation_dim = 2 * dim

    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        shifts, normals = self._halves(relations)
        gaps = heads + shifts - tails
        heights = (gaps * normals).sum(-1) / (normals * normals).sum(-1)
        return -vector_norm(gaps - heights[..., None] * normals, self.norm)

    def queries(self, heads: Array, relations: Array) -> Array:
        shifts, normals = self._halves(relations)
        return hstack(_projected(heads + shifts, normals), normals)

    def gradients(self, heads: Matrix, relations: Matrix, grad: Matrix) -> tuple[Matrix, Matrix]:
        (shifts, normals), (grad_points, grad_normals) = self._halves(relations), self._halves(grad)
        moved, grad_heads = heads + shifts, _projected(grad_points, normals)
        tilt = row_dots(grad_points, normals) * moved + row_dots(moved, normals) * grad_points
        return grad_heads, hstack(grad_heads, _projected(grad_normals - tilt, normals))

    def inverse(self, relations: Array) -> Array:
        shifts, normals = self._halves(relations)
        return hstack(-shifts, normals)

    def constrained(self, relations: Array) -> Array:
        shifts, normals = self._halves(relations)
        normals = unit_rows(normals)
        return hstack(_projected(shifts, normals), normals)

    def _halves(self, vectors: Array) -> tuple[Array, Array]:
        return vectors[..., : self.dim], vectors[..., self.dim :]


def _projected(vectors: Array, normals: Array) -> Array:
    return vectors - row_dots(vectors, normals) * normals
