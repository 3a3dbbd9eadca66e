"""Reading the rows of a table of nodes or edges, each as its values by role."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.findings import findings, read_as
from wordknit.formats.graphs.layouts import ExportLayout, graph_roles, layout_of
from wordknit.formats.tables.columns import Columns, Roles, switched_off
from wordknit.formats.tables.ids import with_whole_ids
from wordknit.formats.tables.jsonl import decode_document
from wordknit.formats.tables.reader import Header, Table
from wordknit.formats.tables.refusals import column_advice
from wordknit.formats.vectors.tables import from_text

_IDS = ("id", "head", "relation", "tail")
_SECTIONS = ("nodes", "edges", "rels", "links")
# An object with those lists, of which the first may follow a few plain values.
_HAS_SECTIONS = re.compile(
    r'\s*\{(\s*"\w+"\s*:\s*(\w+|"[^"]*"|\{\s*\})\s*,)*\s*"(nodes|edges|rels)"\s*:\s*[\[{]'
)


class ExportRow(NamedTuple):
    number: int
    layout: ExportLayout
    values: dict[str, Any]  # by role: a text, or in JSON a list of them


class ExportedTable(NamedTuple):
    table: Table
    columns: Columns
    header: Header = Header(())
    layout: ExportLayout | None = None  # of its first row, unless it is one object with sections

    @property
    def roles(self) -> set[str]:
        """In JSON, nodes and edges may share a file."""
        if not self.layout or (self.layout.is_neo4j and not self.header.dialect):
            return {"id", "head"}
        return set(self.layout.places)

    @property
    def is_only_a_header(self) -> bool:
        """Neo4j lets a header lie in a file of its own, before the files of its rows."""
        is_neo4j = self.layout and self.layout.is_neo4j and self.header.dialect
        return (
            bool(is_neo4j) and not "".join(self.table.sample[self.header.first_line - 1 :]).strip()
        )

    def over(self, table: Table) -> "ExportedTable | None":
        """Return this header's rows in another file, or None if that has a header of its own."""
        if table.has_records or any(layout_of(own.cells, None) for own in table.headers()):
            return None
        return self._replace(table=table, header=self.header._replace(first_line=1))

    def rows(self) -> Iterator[ExportRow]:
        present = [
            at for at, role in enumerate(_IDS) if not self.layout or role in self.layout.places
        ]
        for number, (*ids, layout, values) in with_whole_ids(self._rows(), present):
            values.update(zip(_IDS, ids, strict=True))
            yield ExportRow(number, layout, values)

    def _rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Put the ids first, for `with_whole_ids`."""
        firsts: dict[int, tuple[int, ExportLayout, Sequence[Any]]] = {}  # each layout's first row
        for number, layout, cells in self._cells():
            if id(layout) not in firsts:
                firsts[id(layout)] = number, layout, cells
                findings().columns |= {role: layout.header_of(role) for role in layout.places}
                self._check_choices([firsts[id(layout)]], _IDS)
            values = {role: _first_filled(cells, at) for role, at in layout.places.items()}
            if layout.export.is_escaped and self.header.dialect:
                values = {role: from_text(cell) for role, cell in values.items()}
            ids = [values.get(role, "") for role in _IDS]
            if not all(isinstance(key, str) for key in ids):
                problem = f"expected a string for each id, and found {excerpt(str(cells))}."
                raise InputError.at(self.table.path, number, problem)
            yield number, [*ids, layout, values]
        self._check_choices(list(firsts.values()), list(self.columns or ()))

    def _cells(self) -> Iterator[tuple[int, ExportLayout, Sequence[Any]]]:
        rows = self.table.whole_rows(self.header) if self.layout else _sections(self.table)
        if self.layout and self.layout.export.name:
            findings().format += f", as in {self.layout.export.name}"
        if self.layout and self.header.dialect:
            yield from ((number, self.layout, cells) for number, cells in rows)
            return
        layouts = lru_cache(None)(partial(layout_of, columns=self.columns))
        for number, record in rows:
            fields = _flat(record)
            if layout := layouts(keys := tuple(fields)):
                yield number, layout, list(fields.values())
            elif "id" not in keys or graph_roles(self.columns).recognise(keys):  # or a bare node
                advice = column_advice(graph_roles(self.columns), keys, [fields.values()])
                raise InputError.at(self.table.path, number, advice)

    def _check_choices(
        self, firsts: Sequence[tuple[int, ExportLayout, Sequence[Any]]], roles: Sequence[str]
    ) -> None:
        """Refuse a column that the user has named, if no row that could have it does."""
        for role in roles:
            concerned = [first for first in firsts if role in first[1].chosen]
            if concerned and not any(layout.chosen[role] for _, layout, _ in concerned):
                number, layout, cells = concerned[0]
                advice = column_advice(
                    Roles({role: ()}).choosing(self.columns), layout.keys, [cells]
                )
                raise InputError.at(self.table.path, number, advice)


def as_export(table: Table, columns: Columns) -> ExportedTable | None:
    """Return None for a table that holds only triples, or whose header is not known."""
    if "header" in switched_off(columns):
        return None
    if _HAS_SECTIONS.match("".join(table.sample[:20])):
        return ExportedTable(table, columns)
    for header in table.headers():
        keys = (
            header.cells
            if header.dialect or not header.cells
            else list(_flat(table.first_record()))
        )
        if layout := layout_of(keys, columns):
            plain = graph_roles(columns).columns(keys, len(keys)) or {}
            is_plain = layout.places == {role: [at] for role, at in plain.items()}
            # A later record of KGX may have the `relation` that its first lacks.
            is_sure = not layout.export.needs or (header.dialect and not layout.export.name)
            return None if is_plain and is_sure else ExportedTable(table, columns, header, layout)
    return None


def _first_filled(cells: Sequence[Any], places: list[int]) -> Any:
    for at in places:
        if cells[at]:
            return cells[at]
    return ""


def _flat(record: object, prefix: str = "") -> dict[str, Any]:
    """Of two equal keys the record's own counts, so that a property may be called `id`."""
    own = record if isinstance(record, dict) else {}
    fields = {prefix + key: value for key, value in own.items()}
    for key, value in (
        own["properties"] if isinstance(own.get("properties"), dict) else {}
    ).items():
        fields.setdefault(prefix + key, value)
    for end in () if prefix else ("start", "end"):
        fields |= _flat(own.get(end), f"{end}.")
    return fields


def _sections(table: Table) -> Iterator[tuple[int, Any]]:
    """A section lists its records, or has them under their ids. A "line" is then a record."""
    read_as("JSON, nodes and edges")
    whole = decode_document("".join(table.lines()), table.path)
    sections = (whole[name] for name in _SECTIONS if isinstance(whole.get(name), list | dict))
    parts = (part.values() if isinstance(part, dict) else part for part in sections)
    return enumerate((record for part in parts for record in part), 1)
