"""The entities' descriptions, as one run of UTF-8 that is mapped and not parsed on loading."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph


@dataclass(frozen=True, eq=False)
class Descriptions:
    text: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    #: Where each entity's description starts, and where the last one ends.
    starts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))

    @classmethod
    def build(cls, graph: Graph) -> Self:
        if not (given := graph.descriptions):
            return cls()
        texts = [given.get(entity, "").encode(errors="surrogatepass") for entity in graph.entities]
        starts = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(texts), np.uint8), starts)

    @classmethod
    def load(cls, folder: Path) -> Self:
        text = store.read_array(folder / "descriptions.npy")
        return cls(text, store.read_array(folder / "description_starts.npy"))

    def save(self, folder: Path) -> None:
        store.write_array(folder / "descriptions.npy", self.text)
        store.write_array(folder / "description_starts.npy", self.starts)

    def __len__(self) -> int:
        return int(np.count_nonzero(np.diff(self.starts)))

    def of(self, row: int) -> str:
        """Return an entity's description, or "" if it has none."""
        start, end = self.starts[row : row + 2] if len(self.text) else (0, 0)
        return self.text[start:end].tobytes().decode(errors="surrogatepass")

    def items(self) -> Iterator[tuple[int, str]]:
        """Yield the row of each entity that has a description, with that."""
        return ((row, self.of(row)) for row in np.flatnonzero(np.diff(self.starts)).tolist())
