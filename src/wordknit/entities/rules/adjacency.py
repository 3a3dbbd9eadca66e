"""A graph's edges in both directions, sorted for following them."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordknit.entities.triples import Sizes, Triples, with_inverses

Ids: TypeAlias = NDArray[np.int32]
Sparse: TypeAlias = Any  # SciPy's csr_array


class Adjacency(NamedTuple):
    """Entity e has the edges `starts[e]:starts[e + 1]`, in the order of relation and target."""

    starts: NDArray[np.int64]
    sources: Ids
    relations: Ids
    targets: Ids
    inverses: Ids  # of each relation

    @classmethod
    def of(cls, triples: Triples, sizes: Sizes) -> Self:
        sources, relations, targets = with_inverses(triples, sizes.relations).T
        size, inverses = sizes.entities, np.arange(2 * sizes.relations, dtype=np.int32)
        ends = relations.astype(np.int64) * size + targets
        edges = indicator(sources, ends, (size, len(inverses) * size))  # which sorts them
        return cls(
            edges.indptr.astype(np.int64),
            np.arange(size, dtype=np.int32).repeat(np.diff(edges.indptr)),
            (edges.indices // size).astype(np.int32),
            (edges.indices % size).astype(np.int32),
            np.roll(inverses, sizes.relations),
        )

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def inverse(self, relation: int) -> int:
        return int(self.inverses[relation])

    def neighbours(self, entity: int, relation: int) -> Ids:
        start, stop = self.starts[entity : entity + 2]
        first, last = start + self.relations[start:stop].searchsorted([relation, relation + 1])
        return self.targets[first:last]

    def facts(self, relation: int) -> tuple[Ids, Ids]:
        """Return the sources and the targets of a relation's edges."""
        edges = np.flatnonzero(self.relations == relation)
        return self.sources[edges], self.targets[edges]

    def matrix(self, relation: int) -> Sparse:
        """Return a relation's edges, as sources by targets."""
        return indicator(*self.facts(relation), (self.size, self.size))

    def triple(self, source: int, relation: int, target: int) -> tuple[int, int, int]:
        """Return an edge the way round that the graph has it."""
        inverse = self.inverse(relation)
        return (source, relation, target) if relation < inverse else (target, inverse, source)


def indicator(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> Sparse:
    """Return a sparse matrix that counts the pairs."""
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def row_shares(matrix: Sparse) -> Sparse:
    """Scale each row to a sum of 1."""
    shares = matrix.copy()
    shares.data /= matrix.sum(axis=1).repeat(np.diff(matrix.indptr))
    return shares
