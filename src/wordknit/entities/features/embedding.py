"""The graph embedding as a feature: all that the ERNIE paper gives the model."""

from wordknit.entities.model import EntityModel
from wordknit.nearest import Matrix


class GraphEmbedding:
    def width(self, embedding_dim: int) -> int:
        return embedding_dim

    def rows(self, model: EntityModel) -> Matrix:
        return model.vectors.matrix
