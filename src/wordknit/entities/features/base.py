"""What an entity feature offers."""

from typing import Protocol

from wordknit.entities.model import EntityModel
from wordknit.nearest import Matrix


class EntityFeature(Protocol):
    """Some columns of what ERNIE reads of an entity.

    They keep their meaning as the graph changes, so that a trained task knows a new entity at once.
    """

    def width(self, embedding_dim: int) -> int:
        """Return the number of columns. The encoder is built before the entities are trained."""

    def rows(self, model: EntityModel) -> Matrix:
        """Return one for each of `model.vectors.keys`."""
