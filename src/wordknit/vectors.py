"""Vectors looked up by key, apart from whatever trained them, like gensim's `KeyedVectors`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordknit import store
from wordknit.errors import SettingsError, UnknownKeyError, WordknitError, excerpt, suggestion
from wordknit.nearest import Matrix, Rows, analogy_queries, nearest
from wordknit.results.answers import AnswerList, Question
from wordknit.results.frames import Tabular, arrow_column, columns_of
from wordknit.results.records import Records
from wordknit.text.characters import fold

if TYPE_CHECKING:
    import pyarrow as pa


class Neighbour(NamedTuple):
    key: str
    name: str
    score: float  # the cosine, or a probability


class Neighbours(Records[Neighbour]):
    kind = Neighbour


#: Those of a frame with the neighbours of many queries.
NEIGHBOUR_COLUMNS = {"query": str} | columns_of(Neighbour)


class Vectors(Tabular):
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
        if key not in self and (built := self.unseen(key)) is not None:
            return built
        vector: NDArray[np.float32] = self.matrix[self.row(key)]
        return vector

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} keys, dim {self.dim}>"

    def row(self, key: str) -> int:
        if key not in self._rows:
            hint = suggestion(str(key), map(str, self.keys))
            raise UnknownKeyError(f"{excerpt(str(key))} has no vector.{hint}")
        return self._rows[key]

    def unseen(self, key: str) -> NDArray[np.float32] | None:
        """Return the vector of what is no key, if these vectors can build one."""
        return None

    def similar(self, key: str, top: int = 10) -> Neighbours:
        """Return the `top` other keys nearest to `key` by cosine, the nearest first."""
        return self.similar_many([key], top)[0]

    def similar_many(self, keys: Iterable[str], top: int = 10) -> AnswerList[Neighbours]:
        """Return what `similar` gives for each key, from one pass over the table."""
        if isinstance(keys, str):
            raise WordknitError("similar_many takes a list of keys. For one key, use similar.")
        queries, rows = self._looked_up(keys := list(keys))
        found = self._neighbours(queries, rows[:, None], top)
        questions = [Question(key, None, at) for at, key in enumerate(keys)]
        return AnswerList(found, questions, NEIGHBOUR_COLUMNS)

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> Neighbours:
        """Complete "a is to b as c is to ...": the other keys nearest to b - a + c."""
        given, rows = self._looked_up([a, b, c])
        return self._neighbours(analogy_queries(given, np.arange(3)[None]), rows[None], top)[0]

    def to_arrow(self) -> "pa.Table":
        """Return a row for each key, with its name and its vector."""
        import pyarrow as pa

        labels = {"key": arrow_column(self.keys, str), "name": arrow_column(self.names, str)}
        vectors = pa.FixedSizeListArray.from_arrays(np.ravel(self.matrix), self.dim)
        return pa.table(labels | {"vector": vectors})

    def _looked_up(self, keys: Sequence[str]) -> tuple[Matrix, Rows]:
        """Return the vectors of `keys`, and their rows: -1 for one that was built."""
        vectors = np.array([self[key] for key in keys], np.float32).reshape(len(keys), self.dim)
        return vectors, np.array([self._rows.get(key, -1) for key in keys], np.intp)

    def _neighbours(self, queries: Matrix, excluded: Rows, top: int) -> list[Neighbours]:
        return neighbours_in(self.matrix, self.keys, self.names, queries, excluded, top)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}


def neighbours_in(
    table: NDArray[np.floating],
    keys: Sequence[str],
    names: Sequence[str],
    queries: Matrix,
    excluded: Rows,
    top: int,
) -> list[Neighbours]:
    rows, cosines = nearest(table, queries, excluded, checked_top(top))
    return [
        Neighbours(
            Neighbour(keys[row], names[row], min(max(cosine, -1.0), 1.0))
            for row, cosine in zip(found_rows, found_cosines, strict=True)
            if cosine > -np.inf
        )
        for found_rows, found_cosines in zip(rows.tolist(), cosines.tolist(), strict=True)
    ]


def checked_top(top: int) -> int:
    if not isinstance(top, Integral) or top < 1:
        raise SettingsError(f"top must be 1 or more, not {top!r}.")
    return int(top)


def near_names(query: str, names: Iterable[str]) -> str:
    """Return a `suggestion` for which letter case makes no difference."""
    by_folded: dict[str, str] = {}
    for name in names:
        by_folded.setdefault(fold(name), name)
    return suggestion(fold(query), by_folded, shown=by_folded.__getitem__)


def vectors_fingerprint(vectors: Vectors) -> str:
    return store.fingerprint(vectors.keys, vectors.matrix)


def save_vectors(vectors: Vectors, folder: Path, stem: str) -> None:
    names = None if vectors.names == vectors.keys else vectors.names
    store.write_json(folder / f"{stem}.json", {"keys": vectors.keys, "names": names})
    store.write_array(folder / f"{stem}.npy", vectors.matrix)


def load_vectors(folder: Path, stem: str) -> Vectors:
    labels = store.read_json(folder / f"{stem}.json")
    return Vectors(labels["keys"], store.read_array(folder / f"{stem}.npy"), labels["names"])
