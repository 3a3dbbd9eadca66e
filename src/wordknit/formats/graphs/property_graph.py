"""Gathering the nodes and edges of several exported tables into triples, names and types."""

import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import Triple
from wordknit.formats.findings import findings
from wordknit.formats.graphs.exports import ExportRow
from wordknit.formats.graphs.layouts import ExportLayout
from wordknit.formats.names import GraphNames, tidy
from wordknit.formats.tables.columns import LIST_SEPARATOR, plain_header
from wordknit.formats.tables.delimited import values_in
from wordknit.formats.tables.refusals import flags, shown
from wordknit.progress import counted, note
from wordknit.text.characters import well_formed

UNNAMED_RELATION = "related_to"

_ID_GROUP = re.compile(r":(?:start_|end_)?id\((.+?)\)", re.IGNORECASE)
_NAME_ROLES = ("name", "head_name", "tail_name")
_FEWEST_TO_DOUBT = 6  # ids, before shared labels are taken for types


class Node(NamedTuple):
    """A node as one row tells of it."""

    id: str
    group: str  # Neo4j's, within which the id is unique
    name: str
    types: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    description: str = ""

    @property
    def space(self) -> str:
        return self.group or "|".join(self.types)

    @property
    def identity(self) -> str:
        """What tells two nodes of one id apart. A bare number is often counted within a type."""
        return self.group or self.name or self.space * self.id.isdecimal()


def node_of(row: ExportRow) -> Node:
    values, export = row.values, row.layout.export
    types = _texts(values.get("type"), export.type_separator)
    aliases = _texts(values.get("alias"), export.alias_separator)
    name, description = (_text(values.get(role)) for role in ("name", "description"))
    return Node(_text(values["id"]), _group(row.layout, "id"), name, types, aliases, description)


class PropertyGraph:
    """Ids are settled only at the end, when it is known which of them stand for two nodes."""

    def __init__(self, names: GraphNames) -> None:
        self._names = names
        self._nodes: dict[Node, int] = {}
        self._relations: dict[str, int] = {}
        self._edges = array("i")

    def add(self, rows: Iterable[ExportRow], path: Path) -> None:
        first, row = len(self._nodes), None
        ends, relations = dict[tuple[str, ...], int](), dict[str, int]()  # by their cells

        def end(row: ExportRow, role: str, name: str, types: str) -> int:
            get, header = row.values.get, row.layout.header_of(role)
            cells = header, row.values[role], str(get(name)), str(get(types))
            if cells not in ends:
                told = _text(get(name)), _texts(get(types), LIST_SEPARATOR)
                ends[cells] = self._number(Node(_text(get(role)), _group(row.layout, role), *told))
            return ends[cells]

        for row in rows:
            values = row.values
            if values["id"] and not (values["head"] or values["tail"]):
                self._number(node_of(row))
            elif str(values.get("negated")).lower() == "true":
                findings().skipped["negated edges"] += 1
            else:
                _check_is_whole(row, path)
                if (relation := relations.get(values["relation"])) is None:
                    relation = relations[values["relation"]] = self._relation(row, path)
                head = end(row, "head", "head_name", "head_type")
                self._edges.extend((head, relation, end(row, "tail", "tail_name", "tail_type")))
        if row is None:
            raise InputError(
                f"{path} is empty: it has a header and no rows.\n"
                "If they are in other files, give those right after it."
            )
        _check_labels_are_names(list(self._nodes)[first:], row, path)

    def triples(self) -> Iterator[Triple]:
        keys, relations, names = self._keys(), list(self._relations), self._names
        for key, node in zip(keys, self._nodes, strict=True):
            names.add_name(key, node.name)
            names.add_description(key, node.description)
            names.types += ((key, label) for label in node.types)
            names.aliases += ((key, alias) for alias in node.aliases)
        for head, relation, tail in zip(*[iter(self._edges)] * 3, strict=True):
            yield keys[head], relations[relation], keys[tail]

    def _number(self, node: Node) -> int:
        return self._nodes.setdefault(node, len(self._nodes))

    def _relation(self, row: ExportRow, path: Path) -> int:
        """Neo4j takes the type of a file without that column from its command line."""
        is_by_file = row.layout.is_neo4j and "relation" not in row.layout.places
        unnamed = path.name.partition(".")[0] if is_by_file else UNNAMED_RELATION
        relation = _text(row.values["relation"]) or unnamed
        self._names.add_name(relation, _text(row.values.get("relation_name")))
        return self._relations.setdefault(relation, len(self._relations))

    def _keys(self) -> list[str]:
        firsts, shared = dict[str, Node](), dict[str, None]()
        for node in self._nodes:
            first = firsts.setdefault(node.id, node) if node.space and node.identity else node
            if first.space != node.space and first.identity != node.identity:
                shared[node.id] = None
        keys = [
            f"{node.space}:{node.id}" if node.id in shared and node.space else node.id
            for node in self._nodes
        ]
        if shared:
            first = firsts[next(iter(shared))]
            note(
                f"graph: {counted(len(shared), 'id')} of nodes of several types will start with "
                f"the type, as {excerpt(f'{first.space}:{first.id}')} does"
            )
        return keys


def _check_is_whole(row: ExportRow, path: Path) -> None:
    for role in ("head", "relation", "tail"):
        if not row.values[role].strip() and (role in row.layout.places or role != "relation"):
            found = " | ".join(row.values[role] for role in ("head", "relation", "tail"))
            raise InputError.at(
                path,
                row.number,
                f"the {role} is missing from {excerpt(row.layout.header_of(role))}: "
                f"{excerpt(found)}.\nFill it in, remove the row, or name another column with "
                f"--columns {role}=NAME.",
            )


def _check_labels_are_names(nodes: list[Node], row: ExportRow, path: Path) -> None:
    """An ontology's label is a name, and a property graph's is a type."""
    headers = {
        role: row.layout.header_of(role) for role in row.layout.places if role in _NAME_ROLES
    }
    are_labels = all(plain_header(header).endswith("label") for header in headers.values())
    names = [node.name for node in nodes if node.name]
    are_shared = len(names) >= max(_FEWEST_TO_DOUBT, 2 * len(set(names)))
    if are_labels and are_shared and headers and headers.keys().isdisjoint(row.layout.chosen):
        as_types = {role.replace("name", "type"): header for role, header in headers.items()}
        raise InputError(
            f"{path}: cannot tell whether its labels are names or types, since many ids share one."
            f"{shown((node.id, node.name) for node in nodes)}\n"
            f"For types, add {flags(as_types)}. For names, add {flags(headers)}."
        )


def _group(layout: ExportLayout, role: str) -> str:
    found = _ID_GROUP.search(layout.header_of(role))
    return found[1] if found else ""


def _text(value: object) -> str:
    first = value[0] if isinstance(value, list) and value else value
    return tidy(well_formed(first)) if isinstance(first, str) else ""


def _texts(value: object, separator: str) -> tuple[str, ...]:
    listed = values_in(value, separator) if isinstance(value, str) else value
    return tuple(filter(None, map(_text, listed))) if isinstance(listed, list) else ()
