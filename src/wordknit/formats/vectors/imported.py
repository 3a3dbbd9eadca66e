"""Matching entity vectors that were trained elsewhere to a graph."""

from collections import Counter
from urllib.parse import unquote

import numpy as np

from wordknit.errors import InputError, excerpt
from wordknit.formats.names import tidy
from wordknit.graph import Graph, annotated, entity_names, given_names
from wordknit.progress import warn
from wordknit.vectors import Vectors

_ENTITY_MARK = "ENTITY/"  # Wikipedia2Vec keeps words and entities in one table
_ALONE = "is"  # a graph knows an entity by its triples, so one that has none is joined to itself


def graph_of_keys(table: Vectors) -> Graph:
    """With no graph, the table's keys are the entities."""
    return Graph((key, _ALONE, key) for key in _entity_rows(table))


def matched(graph: Graph, table: Vectors) -> tuple[Graph, Vectors]:
    """Return the part of the graph that has vectors, and those vectors under its ids."""
    rows = _rows_of(graph, _entity_rows(table))
    if not rows:
        raise InputError(
            f"None of the graph's entities has a vector in --entity-vectors: those have keys like "
            f"{excerpt(table.keys[0])}, and the graph has ids like {excerpt(graph.entities[0])}.\n"
            "Key the vectors by the graph's ids or names."
        )
    if missing := [key for key in graph.entities if key not in rows]:
        warn(
            f"{len(missing):,} of the graph's {len(graph.entities):,} entities have no vector and "
            f"are left out, such as {excerpt(missing[0])}."
        )
        triples = [triple for triple in graph.triples() if triple[0] in rows and triple[2] in rows]
        joined = {key for head, _, tail in triples for key in (head, tail)}
        triples += [(key, _ALONE, key) for key in rows if key not in joined]
        part = Graph(triples, given_names(graph), graph.aliases)
        graph = annotated(part, graph.types, graph.descriptions)
    matrix = table.matrix[[rows[key] for key in graph.entities]]
    if not np.isfinite(matrix).all():
        raise InputError("The entity vectors hold values that are no finite numbers.")
    return graph, Vectors(graph.entities, matrix, entity_names(graph))


def _entity_rows(table: Vectors) -> dict[str, int]:
    marked = {key: row for row, key in enumerate(table.keys) if key.startswith(_ENTITY_MARK)}
    rows = marked or {key: row for row, key in enumerate(table.keys)}
    first: dict[str, int] = {}
    for key, row in rows.items():
        if entity := tidy(key.removeprefix(_ENTITY_MARK)):
            first.setdefault(entity, row)
    return first


def _rows_of(graph: Graph, rows: dict[str, int]) -> dict[str, int]:
    """Match by id, as a vector file can spell it. Else by name, if no other entity has that."""
    loose = {_spelling(key): row for key, row in rows.items()}
    names = list(map(_spelling, entity_names(graph)))
    uses, found, ids = Counter(names), {}, set(map(_spelling, graph.entities))
    for key, name in zip(graph.entities, names, strict=True):
        by_name = loose.get(name) if uses[name] == 1 and name not in ids else None
        if (row := rows.get(key, loose.get(_spelling(key), by_name))) is not None:
            found[key] = row
    return found


def _spelling(key: str) -> str:
    return "_".join(unquote(key).removeprefix("<").removesuffix(">").split())
