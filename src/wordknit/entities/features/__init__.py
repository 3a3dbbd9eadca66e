"""The registry of entity features. ERNIE's entity table is their columns side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from wordknit.entities.features.embedding import GraphEmbedding
from wordknit.entities.model import EntityModel
from wordknit.nearest import Matrix
from wordknit.vectors import Vectors


class EntityFeature(Protocol):
    """Some columns of what ERNIE reads of an entity.

    They keep their meaning as the graph changes, so that a trained task knows a new entity at once.
    """

    def width(self, embedding_dim: int) -> int:
        """Return the number of columns. The encoder is built before the entities are trained."""

    def rows(self, model: EntityModel) -> Matrix:
        """Return one for each of `model.vectors.keys`."""


#: A new encoder reads them all. It records their names, and reads only those from then on.
FEATURES: dict[str, EntityFeature] = {"embedding": GraphEmbedding()}


def feature_width(embedding_dim: int) -> int:
    return sum(feature.width(embedding_dim) for feature in FEATURES.values())


def features_of(manifest: Mapping[str, Any]) -> list[str]:
    """Return the features that a saved encoder or task reads. Format 1 had the embedding alone."""
    return list(manifest.get("entity_features", ["embedding"]))


def feature_table(model: EntityModel, names: Sequence[str]) -> Vectors:
    blocks = [FEATURES[name].rows(model) for name in names]
    matrix = blocks[0] if len(blocks) == 1 else np.hstack(blocks)  # one alone can stay on disk
    return Vectors(model.vectors.keys, matrix, model.vectors.names)
