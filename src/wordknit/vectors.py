"""A table of vectors looked up by key, apart from whatever trained it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordknit import store
from wordknit.errors import SettingsError, UnknownKeyError, WordknitError, excerpt, suggestion


class Neighbour(NamedTuple):
    key: str
    name: str
    score: float  # the cosine


class Vectors:
    """Row i of `matrix` is the vector of `keys[i]`, which people know as `names[i]`."""

    def __init__(
        self, keys: Sequence[str], matrix: ArrayLike, names: Sequence[str] | None = None
    ) -> None:
        self.keys = list(keys)
        self.names = self.keys if names is None else list(names)
        self.matrix: NDArray[np.float32] = np.ascontiguousarray(matrix, np.float32)
        if self.matrix.ndim != 2 or not len(self.matrix) == len(self.keys) == len(self.names):
            raise WordknitError(
                f"Vectors need one row and one name for each key. There are {len(self.keys)} "
                f"keys, {len(self.names)} names and a matrix of shape {self.matrix.shape}."
            )

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __getitem__(self, key: str) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self.matrix[self.row(key)]
        return vector

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} keys, dim {self.dim}>"

    def row(self, key: str) -> int:
        if key not in self._rows:
            typed = str(key)
            raise UnknownKeyError(f"{excerpt(typed)} has no vector.{suggestion(typed, self.keys)}")
        return self._rows[key]

    def similar(self, key: str, top: int = 10) -> list[Neighbour]:
        """Return the `top` other keys nearest to `key` by cosine, the nearest first."""
        if top < 1:
            raise SettingsError(f"top must be 1 or more, not {top}.")
        row = self.row(key)
        # Lengths are never cached, so they cannot go stale when the matrix is changed.
        lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        cosines = self.matrix @ self.matrix[row] / np.maximum(lengths * lengths[row], 1e-30)
        count = min(top + 1, len(self))
        best = np.sort(np.argpartition(-cosines, count - 1)[:count])
        ranked = [
            other for other in best[np.argsort(-cosines[best], kind="stable")] if other != row
        ]
        return [
            Neighbour(self.keys[other], self.names[other], float(np.clip(cosines[other], -1, 1)))
            for other in ranked[:top]
        ]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}


def vectors_fingerprint(vectors: Vectors) -> str:
    return store.fingerprint(vectors.keys, vectors.matrix)


def save_vectors(vectors: Vectors, folder: Path, stem: str) -> None:
    names = None if vectors.names == vectors.keys else vectors.names
    store.write_json(folder / f"{stem}.json", {"keys": vectors.keys, "names": names})
    store.write_array(folder / f"{stem}.npy", vectors.matrix)


def load_vectors(folder: Path, stem: str) -> Vectors:
    labels = store.read_json(folder / f"{stem}.json")
    return Vectors(labels["keys"], store.read_array(folder / f"{stem}.npy"), labels["names"])
