"""A knowledge graph: triples of ids, and the names that people know those ids by."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.errors import InputError
from wordknit.progress import counted
from wordknit.results.frames import Tabular, arrow_column

if TYPE_CHECKING:
    import pyarrow as pa

Types: TypeAlias = dict[str, tuple[str, ...]]  # by entity
_Coded: TypeAlias = tuple[list[str], NDArray[np.int32]]  # labels, and codes that count up to them

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_SUSPECT_BITS = 24  # of a row's hash


class TripleNumbering:
    """Gathers triples, and numbers their entities and relations in the order first seen."""

    def __init__(self) -> None:
        self.entities: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self._flat = array("i")

    def __len__(self) -> int:
        return len(self._flat) // 3

    def add(self, triples: Iterable[tuple[str, str, str]]) -> None:
        entities, relations, flat = self.entities, self.relations, self._flat
        for head, relation, tail in triples:
            flat.append(entities.setdefault(head, len(entities)))
            flat.append(relations.setdefault(relation, len(relations)))
            flat.append(entities.setdefault(tail, len(entities)))

    def add_columns(self, heads: _Coded, relations: _Coded, tails: _Coded) -> None:
        """Do the same for many triples, looking up each label once."""
        rows = np.empty((len(heads[1]), 3), np.int32)
        rows[:, 0], rows[:, 2] = _numbered([heads, tails], self.entities)
        [rows[:, 1]] = _numbered([relations], self.relations)
        self._flat.frombytes(rows.data.cast("B"))

    def distinct_rows(self) -> NDArray[np.int32]:
        return _distinct_rows(np.frombuffer(self._flat, np.int32).reshape(-1, 3))


def _numbered(columns: list[_Coded], numbers: dict[str, int]) -> list[NDArray[np.int32]]:
    """Enter the labels in `numbers` as reading by rows would. Return the columns' numbers."""
    labels = list(chain.from_iterable(labels for labels, _ in columns))
    # A label first comes where the codes reach a new high.
    firsts = [
        np.diff(np.maximum.accumulate(codes), prepend=-1).nonzero()[0] for _, codes in columns
    ]
    order = np.argsort(np.concatenate(firsts), kind="stable")
    found = np.empty(len(labels), np.int32)
    found[order] = [numbers.setdefault(labels[at], len(numbers)) for at in order.tolist()]
    by_column = np.split(found, np.cumsum(list(map(len, firsts)))[:-1])
    return [own[codes] for own, (_, codes) in zip(by_column, columns, strict=True)]


class Graph(Tabular):
    """Distinct (head, relation, tail) triples in the order first seen. Ids are any strings.

    `names` maps ids of entities and relations to names. `aliases` holds (entity id, other name)
    pairs, and `types` (entity id, type) pairs. `descriptions` maps ids of entities to text.
    Those for ids that are in no triple are left out.
    """

    def __init__(
        self,
        triples: Iterable[tuple[str, str, str]],
        names: Mapping[str, str] | None = None,
        aliases: Iterable[tuple[str, str]] = (),
        types: Iterable[tuple[str, str]] = (),
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        (numbering := TripleNumbering()).add(triples)
        entity_rows, relation_rows = numbering.entities, numbering.relations
        if not numbering:
            raise InputError("The graph is empty: it has no triples.")
        for key in (*entity_rows, *relation_rows):
            if not isinstance(key, str):
                raise InputError(f"A graph's ids must be strings, and {key!r} is not. Use str().")
        if isinstance(aliases, Mapping):
            raise InputError("aliases must be (id, alias) pairs, not a dict.")
        if isinstance(types, Mapping):
            raise InputError("types must be (id, type) pairs, not a dict.")
        self.entities = list(entity_rows)
        self.relations = list(relation_rows)
        #: A row for each triple, of positions in `entities`, `relations` and `entities`.
        self.rows = numbering.distinct_rows()
        self._given = _in_order(self, names or {})
        self.aliases = [(entity, alias) for entity, alias in aliases if entity in entity_rows]
        self.types = types_by_entity(pair for pair in types if pair[0] in entity_rows)
        self.descriptions = {
            entity: text for entity, text in (descriptions or {}).items() if entity in entity_rows
        }

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        entities = counted(len(self.entities), "entity", "entities")
        return f"<Graph: {counted(len(self), 'triple')}, {entities}>"

    def triples(self) -> Iterator[tuple[str, str, str]]:
        for head, relation, tail in self.rows:
            yield self.entities[head], self.relations[relation], self.entities[tail]

    def name(self, key: str) -> str:
        """Return the name given for an id, or else the id with underscores read as spaces."""
        return self._names.get(key) or key.replace("_", " ")

    @cached_property
    def _names(self) -> dict[str, str]:
        pairs = zip(chain(self.entities, self.relations), self._given, strict=True)
        return {key: name for key, name in pairs if name is not None}

    def to_arrow(self) -> "pa.Table":
        """Return a row of ids for each triple."""
        from pyarrow import table

        entities, relations = (arrow_column(keys, str) for keys in (self.entities, self.relations))
        keys = {"head": entities, "relation": relations, "tail": entities}
        return table({role: keys[role].take(self.rows[:, at]) for at, role in enumerate(keys)})


def graph_of_rows(
    entities: list[str],
    relations: list[str],
    rows: NDArray[np.int32],
    names: Mapping[str, str],
    aliases: list[tuple[str, str]],
) -> Graph:
    """Make a graph from triples that are already numbered and distinct."""
    graph = Graph.__new__(Graph)
    graph.entities, graph.relations, graph.rows = entities, relations, rows
    graph._given, graph.aliases = _in_order(graph, names), aliases
    graph.types, graph.descriptions = {}, {}
    return graph


def _in_order(graph: Graph, names: Mapping[str, str]) -> tuple[str | None, ...]:
    """Return the entities' names and then the relations'. Millions are slow to look up by id."""
    if not names:
        return (None,) * (len(graph.entities) + len(graph.relations))
    return tuple(map(names.get, chain(graph.entities, graph.relations)))


def named(graph: Graph, names: Mapping[str, str], aliases: list[tuple[str, str]]) -> Graph:
    """Return the graph with other names and aliases. Those of unknown ids are left out."""
    entities = set(graph.entities if aliases else ())
    aliases = [(entity, alias) for entity, alias in aliases if entity in entities]
    renamed = graph_of_rows(graph.entities, graph.relations, graph.rows, names, aliases)
    renamed.types, renamed.descriptions = graph.types, graph.descriptions
    return renamed


def annotated(graph: Graph, types: Types, descriptions: Mapping[str, str]) -> Graph:
    """Return the graph with other types and descriptions. Those of unknown ids are left out."""
    result, keys = copy(graph), graph.entities if types or descriptions else ()
    result.types = {key: types[key] for key in keys if key in types}
    result.descriptions = {key: descriptions[key] for key in keys if key in descriptions}
    return result


def types_by_entity(pairs: Iterable[tuple[str, str]]) -> Types:
    """Sort each entity's types, so that the order of the rows makes no difference."""
    listed: dict[str, list[str]] = {}
    for entity, label in pairs:
        listed.setdefault(entity, []).append(label)
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # most entities have the same few
    ordered = ((entity, tuple(sorted(set(labels)))) for entity, labels in listed.items())
    return {entity: shared.setdefault(labels, labels) for entity, labels in ordered}


def given_names(graph: Graph) -> dict[str, str]:
    return graph._names


def count_names(graph: Graph) -> int:
    """Return `len(given_names(graph))`, without the time that those take to gather."""
    pairs = zip(graph.relations, graph._given[len(graph.entities) :], strict=True)
    relations = {key for key, name in pairs if name is not None}
    in_both_roles = len(relations.intersection(graph.entities)) if relations else 0
    return len(graph._given) - graph._given.count(None) - in_both_roles


def entity_names(graph: Graph) -> list[str]:
    return _names_or_ids(graph.entities, graph._given[: len(graph.entities)])


def relation_names(graph: Graph) -> list[str]:
    return _names_or_ids(graph.relations, graph._given[len(graph.entities) :])


def _names_or_ids(keys: list[str], given: Iterable[str | None]) -> list[str]:
    return [name or key.replace("_", " ") for key, name in zip(keys, given, strict=True)]


def entity_rows(graph: Graph) -> dict[str, int]:
    return dict(zip(graph.entities, range(len(graph.entities)), strict=True))


def degrees(graph: Graph) -> NDArray[np.intp]:
    """Return how many triples each entity is in."""
    return np.bincount(graph.rows[:, ::2].ravel(), minlength=len(graph.entities))


def graph_fingerprint(graph: Graph) -> str:
    """Return a digest of the triples and names, without the aliases, types and descriptions."""
    keys, names = graph.entities + graph.relations, entity_names(graph) + relation_names(graph)
    return store.fingerprint(graph.rows, keys, names)


def unordered_fingerprint(graph: Graph) -> str:
    """Return what `graph_fingerprint` does, but the same for any order of the rows."""
    rows, keys, names = np.empty_like(graph.rows), list[str](), list[str]()
    for labels, own_names, columns in (
        (graph.entities, entity_names(graph), [0, 2]),
        (graph.relations, relation_names(graph), [1]),
    ):
        order = sorted(range(len(labels)), key=labels.__getitem__)
        rows[:, columns] = np.argsort(order)[graph.rows[:, columns]]
        keys += map(labels.__getitem__, order)
        names += map(own_names.__getitem__, order)
    sizes = len(graph.entities), len(graph.relations), len(graph.entities)
    if math.prod(sizes) < 2**63:  # sorting one number for each row is ten times as quick
        numbers = np.ravel_multi_index(tuple(rows.T[::-1]), sizes)
        numbers.sort()
        rows[:, 2], rows[:, 1], rows[:, 0] = np.unravel_index(numbers, sizes)
    else:
        rows = rows[np.lexsort(rows.T)]
    return store.fingerprint(rows, keys, names)


def _distinct_rows(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    """Sorting one hash of each row is quick, and leaves few rows to be compared."""
    hashes = sum(
        column.astype(np.uint64) * mixer for column, mixer in zip(rows.T, _MIXERS, strict=True)
    )
    ordered = np.sort(hashes)
    if not len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        return rows
    is_suspect = np.zeros(1 << _SUSPECT_BITS, bool)
    is_suspect[repeated >> (64 - _SUSPECT_BITS)] = True
    suspects = np.flatnonzero(is_suspect[hashes >> (64 - _SUSPECT_BITS)])
    suspects = suspects[np.lexsort(rows[suspects].T)]
    is_repeat = (np.diff(rows[suspects], axis=0) == 0).all(axis=1)
    return np.delete(rows, suspects[1:][is_repeat], axis=0)


def distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Do what `np.unique` does. That hashes them, which for millions is far slower than sorting."""
    ordered = np.sort(numbers)
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]
