"""Coherence: how related in the graph a candidate is to those of a document's other mentions.

An entity's neighbourhood is a sparse unit vector over itself and its neighbours, in which a hub
counts little. Two entities are as related as the cosine of their neighbourhoods.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph, distinct
from wordknit.linking.disambiguation.segments import cells_of
from wordknit.nearest import Rows

_MOST_NEIGHBOURS = 64  # of a hub, those with the fewest neighbours themselves
_HUB_DISCOUNT = 0.5


class Neighbourhoods(NamedTuple):
    """Entity i has the members and weights from `edges[i]` up to `edges[i + 1]`."""

    edges: NDArray[np.int64]
    members: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def build(cls, graph: Graph) -> Self:
        size = len(graph.entities)
        owners, members = (part.astype(np.int32) for part in np.divmod(joined_pairs(graph), size))
        sizes = np.bincount(owners, minlength=size) + 1
        by_size = np.argsort(sizes, kind="stable").astype(np.int32)
        ranks = np.argsort(by_size).astype(np.int32)
        # One sort puts each entity itself first, and then its neighbours from the smallest up.
        keys = owners * np.int64(size + 1) + ranks[members] + 1
        keys = np.append(keys, np.arange(size) * (size + 1))
        keys.sort()
        kept = np.minimum(sizes, _MOST_NEIGHBOURS + 1)
        edges, starts = np.append(0, np.cumsum(kept)), np.cumsum(sizes) - sizes
        keys = keys[cells_of(starts, starts + kept)[1]]
        members = by_size[keys % (size + 1) - 1]
        members[edges[:-1]] = np.arange(size)
        weights = (sizes**-_HUB_DISCOUNT)[members]
        weights /= np.sqrt(np.add.reduceat(weights**2, edges[:-1])).repeat(kept)
        return cls(edges, members, weights.astype(np.float32))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*store.read_fields(folder, "profile", cls._fields))

    def save(self, folder: Path) -> None:
        store.write_fields(folder, "profile", self)

    def coherence(
        self, entities: Rows, names: Rows, beliefs: NDArray[np.float64], texts: Rows
    ) -> NDArray[np.float64]:
        """Sum each candidate's cosines with those of its text's other names, times the beliefs."""
        candidates, cells = cells_of(self.edges[entities], self.edges[entities + 1])
        members, weights = (
            texts[candidates] * len(self.edges) + self.members[cells],
            self.weights[cells],
        )
        keys = members * (names.max() + 1) + names[candidates]
        order = np.argsort(keys)
        candidates, weights = candidates[order], weights[order]
        votes = weights * beliefs[candidates]
        from_others = _sums_of_runs(members[order], votes) - _sums_of_runs(keys[order], votes)
        sums = np.bincount(candidates, weights * np.maximum(from_others, 0), len(entities))
        return np.asarray(sums, np.float64)


def joined_pairs(graph: Graph) -> NDArray[np.int64]:
    """Return a × (number of entities) + b, in order, for each a and b that a triple joins."""
    ends, others = graph.rows[:, ::2].ravel(), graph.rows[:, ::-2].ravel()
    return distinct((ends.astype(np.int64) * len(graph.entities) + others)[ends != others])


def _sums_of_runs(keys: NDArray[np.int64], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give each value the sum of all that have its key. The keys are sorted."""
    runs = np.zeros(len(keys), np.intp)
    np.cumsum(keys[1:] != keys[:-1], out=runs[1:])
    return np.asarray(np.bincount(runs, values), np.float64)[runs]
