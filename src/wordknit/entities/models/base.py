"""What a graph embedding model defines, and such a model with its vectors."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from wordknit.entities.models.arrays import Array
from wordknit.entities.triples import Sizes
from wordknit.errors import WordknitError
from wordknit.nearest import Matrix

Similarity = Literal["dot", "euclidean", "manhattan", "moduli"]


class Defaults(NamedTuple):
    """A model's settings under the softmax loss, chosen on validation splits."""

    negatives: int
    effort: int  # epochs times the root of the number of triples
    learning_rate: float
    penalty: float  # times the root of the triples for each entity: a sparse graph needs more


class Interaction(ABC):
    """How a head, a relation and a tail make a score. The class's name is the model's title.

    `score` is the definition. Training and ranking split it in two: a head and a relation make a
    query, and a `similarity` scores many queries against many tails at once.
    A method that takes an `Array` runs on NumPy arrays, and under autograd on a GPU's tensors.
    """

    default_dim: ClassVar[int]
    similarity: Similarity
    #: Whether each query ends in the unit normal of a hyperplane, on which tails are projected.
    projects_tails: ClassVar[bool] = False
    is_constrained: ClassVar[bool] = False
    #: The log of how many times a query's head counts as a negative in the softmax.
    head_log_weight: ClassVar[float] = 0.0

    def __init__(self, dim: int, norm: int) -> None:
        self.dim, self.relation_dim, self.norm = dim, dim, norm

    @property
    def is_matrix_product(self) -> bool:
        """Whether a block of scores is one. Otherwise each score holds a whole vector."""
        return self.similarity in ("dot", "euclidean")

    @abstractmethod
    def defaults(self) -> Defaults: ...

    @abstractmethod
    def score(self, heads: Array, relations: Array, tails: Array) -> Array:
        """Return the paper's formula, broadcast over all but the last axis. Higher is better."""

    @abstractmethod
    def queries(self, heads: Array, relations: Array) -> Array:
        """Return the rows whose `similarity` to a tail is the score, for constrained relations."""

    @abstractmethod
    def gradients(self, heads: Matrix, relations: Matrix, grad: Matrix) -> tuple[Matrix, Matrix]:
        """Turn `grad`, the gradient of the queries, into those of the heads and the relations."""

    @abstractmethod
    def inverse(self, relations: Array) -> Array:
        """Return r⁻¹, for which (t, r⁻¹, h) always scores the same as (h, r, t).

        It may only change signs and swap values, since it is applied to gradients as well.
        """

    def constrained(self, relations: Array) -> Array:
        """Return the nearest relations that the model allows, which give the same scores."""
        return relations

    def penalties(self, entities: Array, relations: Array) -> tuple[Array, Array]:
        """Return the regulariser's sum over each. By default it is L2, on the entities alone."""
        return (entities**2).sum(), 0

    def penalty_gradients(self, entities: Matrix, relations: Matrix) -> tuple[Matrix, Matrix]:
        return 2 * entities, np.zeros_like(relations)

    def score_block(self, heads: Array, relations: Array, tails: Array) -> Array:
        """Score every query (a row) against every tail (a column). This takes tensors only."""
        if not self.is_matrix_product:
            return self.score(heads[:, None], relations[:, None], tails[None])
        queries = self.queries(heads, self.constrained(relations))
        if self.similarity == "dot":
            return queries @ tails.T
        points, squares = queries[:, : self.dim], tails.square().sum(1)
        if self.projects_tails:
            squares = squares - (queries[:, self.dim :] @ tails.T).square()
        squares = (squares + points.square().sum(1, True)).addmm(points, tails.T, alpha=-2)
        return -squares.clamp(min=1e-12).sqrt()  # rounding can leave a square under zero


class Scorer(NamedTuple):
    """A model together with its vectors."""

    interaction: Interaction
    entities: Matrix
    relations: Matrix  # followed by their inverses

    @classmethod
    def of(
        cls, interaction: Interaction, entities: Matrix, relations: Matrix, inverses: Matrix | None
    ) -> Self:
        """Inverses that were not learned are derived from the relations."""
        inverses = interaction.inverse(relations) if inverses is None else inverses
        return cls(interaction, entities, np.vstack([relations, inverses]))

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.entities), len(self.relations) // 2)


def check_finite(scores: Array) -> None:
    if not np.isfinite(scores).all():
        raise WordknitError(
            "Some scores are NaN or infinite, so there is no ranking. "
            "The vectors are damaged or have diverged: train them again."
        )
