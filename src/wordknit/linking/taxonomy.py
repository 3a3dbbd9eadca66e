"""The entities' types and their hierarchy, and the entities that a type stands for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import Graph
from wordknit.linking.hierarchy import find_hierarchy

Rows: TypeAlias = NDArray[np.int32]

_NO_ENTITY = -1
_CACHED_ENTITIES = 200_000
# That something is an owl:Class or a skos:Concept says how the file is written, and no more.
_SYNTAX = (
    *("http://www.w3.org/2002/07/owl#", "http://www.w3.org/2004/02/skos/core#"),
    *("http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
)
_ARRAYS = ("type_entities", "members", "edges")


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """A type is a label of the user's, or the id of an entity that others are instances of."""

    types: list[str] = field(default_factory=list)
    #: The row of each type that is an entity, and -1 for the others.
    type_entities: Rows = field(default_factory=lambda: np.empty(0, np.int32))
    #: Three rows, sorted by the first: an entity, its type, and 1 if `Graph.types` gave that.
    members: Rows = field(default_factory=lambda: np.empty((3, 0), np.int32))
    #: Two rows: a child and its parent. They may form cycles.
    edges: Rows = field(default_factory=lambda: np.empty((2, 0), np.int32))

    @classmethod
    def build(cls, graph: Graph, relations: Sequence[str] | None = None) -> Self:
        """`relations` is the setting `linker.hierarchy`."""
        upward, downward, instances = (
            graph.rows[np.isin(graph.rows[:, 1], some)][:, ::2].T
            for some in find_hierarchy(graph, relations)
        )
        entities = graph.entities
        classes = [at for at in np.unique(instances[1]) if not entities[at].startswith(_SYNTAX)]
        instances = instances[:, np.isin(instances[1], classes)]
        labels = {label for some in graph.types.values() for label in some}
        types = sorted(labels.union(entities[at] for at in classes))
        numbers = {label: number for number, label in enumerate(types)}
        as_type = np.fromiter((numbers.get(key, -1) for key in entities), np.int32, len(entities))
        type_entities = np.full(len(types), _NO_ENTITY, np.int32)
        type_entities[as_type[as_type >= 0]] = np.flatnonzero(as_type >= 0)
        pairs = (
            (row, numbers[label], 1)
            for row, entity in enumerate(entities if graph.types else ())
            for label in graph.types.get(entity, ())
        )
        given = np.fromiter(pairs, np.dtype((np.int32, 3))).T
        stated = [instances[0], as_type[instances[1]], np.zeros_like(instances[0])]
        members = np.hstack([given, stated])
        members = np.ascontiguousarray(members[:, np.lexsort(members[1::-1])])
        return cls(types, type_entities, members, np.hstack([upward, downward[::-1]]))

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = (store.read_array(folder / f"taxonomy_{name}.npy") for name in _ARRAYS)
        return cls(store.read_json(folder / "taxonomy.json")["types"], *arrays)

    def save(self, folder: Path) -> None:
        store.write_json(folder / "taxonomy.json", {"types": self.types})
        for name in _ARRAYS:
            store.write_array(folder / f"taxonomy_{name}.npy", getattr(self, name))

    def __bool__(self) -> bool:
        return bool(self.types or self.edges.size)

    @cached_property
    def types_of(self) -> Callable[[int], tuple[str, ...]]:
        """Give an entity's own types, in alphabetical order."""

        @lru_cache(_CACHED_ENTITIES)
        def types_of(row: int) -> tuple[str, ...]:
            start, end = members[0].searchsorted(np.array([row, row + 1], np.int32))
            return tuple(types[number] for number in dict.fromkeys(members[1, start:end].tolist()))

        types, members = self.types, self.members
        return types_of

    def given_types(self) -> Iterator[tuple[int, str]]:
        """Yield each entity's row with each type that it has from `Graph.types`."""
        rows, numbers = self.members[:2, self.members[2] == 1].tolist()
        return zip(rows, map(self.types.__getitem__, numbers), strict=True)

    def covered(self, types: Sequence[int], tops: Sequence[int], size: int) -> NDArray[np.bool]:
        """Mark the entities at or below `tops`, and those that have one of them or of `types`.

        Having a type is one step, as in Wikidata's P31/P279*: Dylan is a human, and "human" is a
        taxon, but Dylan is none.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order

        # The search starts from one more node, above all of `tops`.
        children = np.append(self.edges[0], np.array(tops, np.int32))
        parents = np.append(self.edges[1], np.full(len(tops), size, np.int32))
        downward = csr_array((np.ones(len(children)), (parents, children)), (size + 1, size + 1))
        is_covered = np.zeros(size + 1, bool)
        is_covered[breadth_first_order(downward, size, return_predecessors=False)] = True
        is_wanted = is_covered[self.type_entities] & (self.type_entities != _NO_ENTITY)
        is_wanted[list(types)] = True
        is_covered[self.members[0, is_wanted[self.members[1]]]] = True
        return is_covered[:size]
