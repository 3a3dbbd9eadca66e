"""What an update changes in a graph: applying it, finding it between two graphs, and saving it."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.corpus import LinkedDocument
from wordknit.entities.labels import in_graph_ids
from wordknit.entities.model import EntityModel
from wordknit.entities.triples import is_among, renumbered
from wordknit.errors import InputError
from wordknit.graph import (
    Graph,
    Types,
    annotated,
    degrees,
    given_names,
    graph_fingerprint,
    graph_of_rows,
    named,
)
from wordknit.progress import counted

Value = TypeVar("Value")

_GRAPHS = ("added", "retired_triples")


@dataclass(frozen=True)
class Change:
    added: Graph | None = None  # with all that it says of its ids
    names: dict[str, str] = field(default_factory=dict)
    aliases: list[tuple[str, str]] = field(default_factory=list)
    retired_entities: list[str] = field(default_factory=list)
    retired_triples: Graph | None = None
    links: list[LinkedDocument] = field(default_factory=list)  # gold mentions of its entities
    types: Types = field(default_factory=dict)  # they take the place of those entities' types
    descriptions: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def for_vectors(self) -> Self:
        """Leave out what only the linker holds."""
        return replace(self, aliases=[], types={}, descriptions={})

    def annotations(self) -> tuple[Types, dict[str, str]]:
        """Return all the types and descriptions that it brings."""
        if not self.added:
            return self.types, self.descriptions
        return self.added.types | self.types, self.added.descriptions | self.descriptions

    def described(self) -> list[str]:
        counts = [
            (len(self.added or ()), "new triple", None),
            (len(self.names), "new name", None),
            (len(self.aliases), "new alias", "new aliases"),
            (len(self.types), "entity with new types", "entities with new types"),
            (len(self.descriptions), "new description", None),
            (len(self.retired_entities), "retired entity", "retired entities"),
            (len(self.retired_triples or ()), "retired triple", None),
        ]
        return [counted(*count) for count in counts if count[0]]

    def fingerprint(self) -> str:
        graphs = self.added, self.retired_triples
        aliases = chain(self.aliases, *(graph.aliases for graph in graphs if graph))
        annotations = (map(repr, some.items()) for some in self.annotations())
        return store.fingerprint(
            [graph_fingerprint(graph) if graph else "" for graph in graphs],
            chain(*self.names.items()),
            chain(*aliases),
            self.retired_entities,
            chain(map(repr, self.links), *annotations),
        )


def applied(graph: Graph, change: Change) -> Graph:
    """Add, rename and then retire. A label that is exactly the name of an id means that id."""
    if change.added:
        added = named(change.added, given_names(change.added) | change.names, change.added.aliases)
        graph = joined(graph, in_graph_ids(added, graph))
    aliases = list(dict.fromkeys(graph.aliases + change.aliases))
    graph = annotated(graph, graph.types | change.types, graph.descriptions | change.descriptions)
    return retired(named(graph, given_names(graph) | change.names, aliases), change)


def joined(graph: Graph, other: Graph) -> Graph:
    """Return `graph`, with its numbering, followed by what `other` adds. Its labels prevail."""
    entities = list(dict.fromkeys(graph.entities + other.entities))
    relations = list(dict.fromkeys(graph.relations + other.relations))
    given = renumbered(other, entities, relations)
    rows = np.vstack([graph.rows, given[~is_among(given, graph.rows)]])
    aliases = list(dict.fromkeys(graph.aliases + other.aliases))
    names = given_names(graph) | given_names(other)
    both = graph_of_rows(entities, relations, rows, names, aliases)
    return annotated(both, graph.types | other.types, graph.descriptions | other.descriptions)


def retired(graph: Graph, change: Change) -> Graph:
    """An entity's triples go with it. One that only loses its triples stays."""
    if not change.retired_entities and not change.retired_triples:
        return graph
    gone = set(ids_in(graph, change.retired_entities))
    stays = np.array([entity not in gone for entity in graph.entities])
    is_kept = stays[graph.rows[:, 0]] & stays[graph.rows[:, 2]]
    if change.retired_triples:
        triples = in_graph_ids(change.retired_triples, graph)
        is_kept &= ~is_among(graph.rows, renumbered(triples, graph.entities, graph.relations))
    if not is_kept.any():
        raise InputError("That would retire every triple of the graph. To replace it, use --graph.")
    return _part_of(graph, is_kept, stays, np.ones(len(graph.relations), bool))


def ids_in(graph: Graph, labels: Sequence[str]) -> list[str]:
    """Return the id of each label that is an entity's name, and any other label as it is."""
    loops = [(label, "", label) for label in labels]
    return in_graph_ids(Graph(loops), graph).entities if loops else []


def without_loose_ids(graph: Graph) -> Graph:
    """Leave out the entities and relations that are in no triple: nothing could train them."""
    if degrees(graph).all() and np.bincount(graph.rows[:, 1], minlength=len(graph.relations)).all():
        return graph
    return _of_triples(graph, np.ones(len(graph), bool))


def difference(before: Graph, after: Graph) -> Change:
    """Return the change that leads from one graph to the other, but for labels that are gone."""
    known, staying = {*before.entities, *before.relations}, set(after.entities)
    old_rows = renumbered(before, after.entities, after.relations)
    is_new = ~is_among(after.rows, old_rows)
    is_gone = ~is_among(old_rows, after.rows) & (old_rows[:, ::2] >= 0).all(axis=1)
    added = _of_triples(after, is_new) if is_new.any() else None
    if added:
        names = {key: name for key, name in given_names(added).items() if key not in known}
        added = annotated(named(added, names, []), {}, {})
    old_aliases = set(before.aliases)
    return Change(
        added,
        {
            key: after.name(key)
            for key in chain(after.entities, after.relations)
            if key in known and after.name(key) != before.name(key)
        },
        [alias for alias in after.aliases if alias not in old_aliases],
        [entity for entity in before.entities if entity not in staying],
        annotated(named(_of_triples(before, is_gone), {}, []), {}, {}) if is_gone.any() else None,
        types=_changed(before.types, after.types),
        descriptions=_changed(before.descriptions, after.descriptions),
    )


def _changed(before: Mapping[str, Value], after: Mapping[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in after.items() if before.get(key) != value}


def graph_of(model: EntityModel, aliases: list[tuple[str, str]]) -> Graph:
    """Return the graph that a model holds."""
    tables = model.vectors, model.relations
    names = {key: name for table in tables for key, name in zip(table, table.names, strict=True)}
    graph = graph_of_rows(model.vectors.keys, model.relations.keys, model.triples, names, [])
    return annotated(
        named(graph, names, aliases), {}, model.blend.descriptions if model.blend else {}
    )


def save_change(change: Change, folder: Path) -> None:
    contents: dict[str, Any] = vars(change) | {"links": list(map(astuple, change.links))}
    for name in _GRAPHS:
        if graph := contents[name]:
            store.write_array(folder / f"{name}.npy", graph.rows)
            contents[name] = [graph.entities, graph.relations, given_names(graph), graph.aliases]
            contents[name] += [graph.types, graph.descriptions]
    store.write_json(folder / "change.json", contents)


def load_change(folder: Path, _: dict[str, Any]) -> Change:
    contents = store.read_json(folder / "change.json")
    for name in _GRAPHS:
        if contents[name]:
            entities, relations, names, aliases, types, descriptions = contents[name]
            rows = np.array(store.read_array(folder / f"{name}.npy"))
            graph = graph_of_rows(entities, relations, rows, names, _tuples(aliases))
            contents[name] = annotated(graph, _as_types(types), descriptions)
    contents["links"] = [
        LinkedDocument(text, entity, _tuples(mentions), _tuples(unlinked))
        for text, entity, mentions, unlinked in contents["links"]
    ]
    labels = {"aliases": _tuples(contents["aliases"]), "types": _as_types(contents["types"])}
    return Change(**contents | labels)


def _as_types(saved: dict[str, list[str]]) -> Types:
    return {entity: tuple(labels) for entity, labels in saved.items()}


def _tuples(rows: list[list[Any]]) -> list[Any]:
    return [tuple(row) for row in rows]


def _of_triples(graph: Graph, is_kept: NDArray[np.bool]) -> Graph:
    rows = graph.rows[is_kept]
    entities = np.bincount(rows[:, ::2].ravel(), minlength=len(graph.entities))
    relations = np.bincount(rows[:, 1], minlength=len(graph.relations))
    return _part_of(graph, is_kept, entities > 0, relations > 0)


def _part_of(
    graph: Graph, triples: NDArray[np.bool], entities: NDArray[np.bool], relations: NDArray[np.bool]
) -> Graph:
    rows = graph.rows[triples]
    rows[:, ::2] = (np.cumsum(entities) - 1)[rows[:, ::2]]
    rows[:, 1] = (np.cumsum(relations) - 1)[rows[:, 1]]
    keys = list(compress(graph.entities, entities)), list(compress(graph.relations, relations))
    part = named(graph_of_rows(*keys, rows, {}, []), given_names(graph), graph.aliases)
    return annotated(part, graph.types, graph.descriptions)
