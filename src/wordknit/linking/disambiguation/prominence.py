"""Prominence: a text mentions what triples point at, more than what the graph merely describes."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph, degrees


class Prominence(NamedTuple):
    #: For each entity, the logarithm of the smoothed share of its triples whose tail it is.
    inward_shares: NDArray[np.float32]

    @classmethod
    def build(cls, graph: Graph) -> Self:
        inward = np.bincount(graph.rows[:, 2], minlength=len(graph.entities))
        return cls(np.log((inward + 1) / (degrees(graph) + 1)).astype(np.float32))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(store.read_array(folder / "prominence.npy"))

    def save(self, folder: Path) -> None:
        store.write_array(folder / "prominence.npy", self.inward_shares)
