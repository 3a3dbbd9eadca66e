"""Finding entities and relations by what people call them."""

from collections import defaultdict
from functools import cached_property

from wordknit.text.characters import fold
from wordknit.vectors import Vectors


class Labels:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    def called(self, query: str) -> list[str]:
        """Return the key that is this id, or those with this name, or else in any letter case."""
        vectors = self.vectors
        for key in (query, query := query.strip()):
            if key in vectors:
                return [key]
        alike = self._keys_by_label.get(fold(query), [])
        return [key for key in alike if vectors.names[vectors.row(key)] == query] or alike

    @cached_property
    def _keys_by_label(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key, name in zip(self.vectors.keys, self.vectors.names, strict=True):
            for label in {fold(key), fold(name)}:
                keys[label].append(key)
        return keys
