"""ERNIE's entity table: the graph embedding, and features that are hashed as they are needed."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from math import hypot

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.features import FEATURES, feature_width, word_features
from wordknit.entities.features.knowledge import Facts, Knowledge
from wordknit.nearest import Matrix
from wordknit.vectors import Vectors

_CACHED_ENTITIES = 16_384


class FeatureTable(Vectors):
    def __init__(
        self,
        vectors: Vectors,
        knowledge: Knowledge,
        features: Sequence[str],
        sources: NDArray[np.int64] | None = None,
    ) -> None:
        """`sources` gives each entity the features of another, for a control."""
        super().__init__(vectors.keys, vectors.matrix, vectors.names)
        self.knowledge, self.features, self._sources = knowledge, list(features), sources
        self.width, self.word_features = feature_width(features), word_features(features)

    def _bag(self, feature: str, row: int) -> Facts:
        source = row if self._sources is None else int(self._sources[row])
        return FEATURES[feature].facts(self.knowledge, source)

    def words(self, row: int) -> str:
        return " ".join(word for name in self.word_features for word in self._bag(name, row))

    def facts(self, row: int) -> dict[str, Facts]:
        """Return the facts of each feature that is hashed, at unit length."""
        bags = {name: self._bag(name, row) for name in self.features if FEATURES[name].width}
        lengths = {name: hypot(*bag.values()) for name, bag in bags.items()}
        return {
            name: {fact: weight / lengths[name] for fact, weight in bag.items()}
            for name, bag in bags.items()
        }

    def hashed(self, rows: NDArray[np.int64]) -> Matrix:
        """Return the features of an array of rows, side by side along a new last axis."""
        columns = np.array(list(map(self._hashed, rows.ravel().tolist())), np.float32)
        return columns.reshape(*rows.shape, self.width)

    @cached_property
    def _hashed(self) -> Callable[[int], Matrix]:
        @lru_cache(_CACHED_ENTITIES)
        def hashed(row: int) -> Matrix:
            bags = self.facts(row).items()
            blocks = [_hash(bag, FEATURES[name].width) for name, bag in bags]
            return np.concatenate([np.empty(0, np.float32), *blocks])

        return hashed


def _hash(facts: Facts, width: int) -> Matrix:
    """Signed feature hashing (Weinberger et al., 2009): facts that collide cancel on average."""
    columns = np.zeros(width, np.float32)
    for fact, weight in facts.items():
        digest = blake2b(fact.encode(errors="surrogatepass"), digest_size=8).digest()
        number, is_negative = divmod(int.from_bytes(digest, "little"), 2)
        columns[number % width] += -weight if is_negative else weight
    return columns


def shuffled(table: Vectors) -> Vectors:
    """Each entity gets the vector and the features of another, which say nothing true of it."""
    order = np.random.default_rng(0).permutation(len(table))
    vectors = Vectors(table.keys, table.matrix[order], table.names)
    if isinstance(table, FeatureTable):
        return FeatureTable(vectors, table.knowledge, table.features, order)
    return vectors
