"""Context similarity: an entity's cosine with the words around a mention, in a joint space."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.nearest import Rows, unit_rows
from wordknit.vectors import Vectors, load_vectors, save_vectors

KIND_UNIT = 127  # the length of a kind vector, which takes a byte for each dimension


@dataclass(frozen=True)
class JointVectors:
    words: Vectors
    #: Of unit length. An entity that came with an update has zeros, or lies beyond the last row.
    entities: NDArray[np.float16 | np.float32]  # the latter in format 1
    #: Each entity's kind vector. Format 1 has none.
    kinds: NDArray[np.int8] | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        entities = store.read_array(folder / "joint_entities.npy")
        kinds = store.read_array(path) if (path := folder / "joint_kinds.npy").exists() else None
        return cls(load_vectors(folder, "joint_words"), entities, kinds)

    def save(self, folder: Path) -> None:
        save_vectors(self.words, folder, "joint_words")
        store.write_array(folder / "joint_entities.npy", self.entities)
        if self.kinds is not None:
            store.write_array(folder / "joint_kinds.npy", self.kinds)

    def renumbered(self, new_rows: dict[int, int], size: int) -> Self:
        rows = [row for row in new_rows if row < len(self.entities)]

        def moved(table: NDArray[Any]) -> NDArray[Any]:
            result = np.zeros((size, self.words.dim), table.dtype)
            result[[new_rows[row] for row in rows]] = table[rows]
            return result

        kinds = None if self.kinds is None else moved(self.kinds)
        return replace(self, entities=moved(self.entities), kinds=kinds)

    def similarities(
        self, windows: NDArray[np.int64], mentions: Rows, entities: Rows
    ) -> NDArray[np.float32]:
        """Return the cosines of each entity, and of its kind, with the words `windows[mention]`."""
        is_known = entities < len(self.entities)
        rows, cosines = np.where(is_known, entities, 0), np.zeros((2, len(entities)), np.float32)
        sums = ((windows >= 0).astype(np.float32)[:, None] @ self.words.matrix[windows])[:, 0]
        contexts = unit_rows(sums)[mentions]
        cosines[0] = np.vecdot(self.entities[rows], contexts)
        if self.kinds is not None:
            cosines[1] = np.vecdot(self.kinds[rows], contexts) / KIND_UNIT
        cosines *= is_known
        return cosines
