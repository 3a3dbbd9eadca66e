"""Finding entities and relations by their names, one at a time or for whole triples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph, annotated, given_names
from wordknit.progress import warn
from wordknit.text.characters import fold
from wordknit.vectors import Vectors

_LISTED_IDS = 8


class Ambiguity(NamedTuple):
    query: str
    key: str  # the one that was taken
    candidates: int
    others: list[str]  # the first few


_collected = ContextVar[list[Ambiguity] | None]("ambiguities", default=None)


@contextmanager
def collecting_ambiguities() -> Iterator[list[Ambiguity]]:
    """Collect ambiguous names in place of warnings, for a caller who cannot see standard error."""
    found: list[Ambiguity] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def take_first(query: str, keys: Sequence[str], kind: str = "entities") -> str:
    """Return the first of the keys that `query` may mean, and say so if there are others."""
    others = list(keys[1 : _LISTED_IDS + 1])
    if others and (collected := _collected.get()) is not None:
        collected.append(Ambiguity(query, keys[0], len(keys), others))
    elif others:
        warn(
            f"{len(keys):,} {kind} are called {excerpt(query)}. This is about {keys[0]!r}; "
            f"for another, give its id: {listed(keys[1:], _LISTED_IDS)}."
        )
    return keys[0]


def listed(labels: Sequence[str], most: int = 8) -> str:
    return ", ".join(map(excerpt, labels[:most])) + (", …" if len(labels) > most else "")


class Labels:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    def called(self, query: str) -> list[str]:
        """Return the key that is this id, or those with this name, or else in any letter case."""
        vectors = self.vectors
        for key in (query, query := query.strip()):
            if key in vectors:
                return [key]
        alike = self._keys_by_label.get(fold(query), [])
        return [key for key in alike if vectors.names[vectors.row(key)] == query] or alike

    @cached_property
    def _keys_by_label(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key, name in zip(self.vectors.keys, self.vectors.names, strict=True):
            for label in {fold(key), fold(name)}:
                keys[label].append(key)
        return keys


def in_model_ids(graph: Graph, entities: Vectors, relations: Vectors) -> Graph:
    tables = (dict(zip(table, table.names, strict=True)) for table in (entities, relations))
    return _in_ids(graph, *tables)


def in_graph_ids(graph: Graph, other: Graph) -> Graph:
    tables = ({key: other.name(key) for key in keys} for keys in (other.entities, other.relations))
    return _in_ids(graph, *tables)


def _in_ids(graph: Graph, entity_names: dict[str, str], relation_names: dict[str, str]) -> Graph:
    """Replace each label that is no known id, but is exactly the name of one."""
    entities, relations = (
        _ids_of((label for label in labels if label not in given_names(graph)), names)
        for labels, names in ((graph.entities, entity_names), (graph.relations, relation_names))
    )
    if not entities and not relations:
        return graph
    triples = (
        (entities.get(head, head), relations.get(relation, relation), entities.get(tail, tail))
        for head, relation, tail in graph.triples()
    )
    aliases = [(entities.get(key, key), alias) for key, alias in graph.aliases]
    types = {entities.get(key, key): labels for key, labels in graph.types.items()}
    descriptions = {entities.get(key, key): text for key, text in graph.descriptions.items()}
    return annotated(Graph(triples, given_names(graph), aliases), types, descriptions)


def _ids_of(labels: Iterable[str], names: dict[str, str]) -> dict[str, str]:
    unknown, found = {label for label in labels if label not in names}, defaultdict(list)
    for key, name in names.items():
        if name in unknown:
            found[name].append(key)
    for name, keys in found.items():
        if len(keys) > 1:
            raise InputError(
                f"The triples have {excerpt(name)}, which is the name of {len(keys)} ids, such as "
                f"{excerpt(keys[0])} and {excerpt(keys[1])}.\nWrite the id in its place."
            )
    return {name: key for name, [key] in found.items()}
