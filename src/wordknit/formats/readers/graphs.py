"""Reading a graph, with its names, aliases, types and descriptions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from wordknit.errors import InputError, SettingsError, excerpt
from wordknit.formats.base import Triple
from wordknit.formats.corpora.mediawiki import MEDIAWIKI, Wiki
from wordknit.formats.findings import findings, noting_skipped, read_as
from wordknit.formats.graphs.exports import ExportedTable, as_export
from wordknit.formats.graphs.headless import SAMPLE_TRIPLES, check_headless
from wordknit.formats.graphs.layouts import graph_roles
from wordknit.formats.graphs.property_graph import UNNAMED_RELATION, PropertyGraph, node_of
from wordknit.formats.names import GraphNames, tidy, warn_of_variants
from wordknit.formats.readers.choices import columns_by_file, columns_by_input
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.bulk import Column
from wordknit.formats.tables.columns import LABEL_TABLES, LIST_SEPARATOR, Columns, Roles
from wordknit.formats.tables.delimited import values_in
from wordknit.formats.tables.memory import Rows, Source, path_of, sources_of
from wordknit.formats.tables.reader import ROWS_BEFORE_BULK, Table
from wordknit.graph import (
    Graph,
    TripleNumbering,
    Types,
    annotated,
    count_names,
    given_names,
    graph_of_rows,
    named,
    types_by_entity,
)
from wordknit.progress import Bar, note, warn
from wordknit.runtime.memory import collector_paused

#: Rows of id and text, after the file that they came from.
Pairs: TypeAlias = tuple[Path | None, list[tuple[str, str]]]

_Headless: TypeAlias = tuple[Path, Roles, list[Triple]]

DEFAULT_LANGUAGE = "en"

_TRIPLES_PER_REPORT = 10_000


def read_graph(
    paths: Rows | Wiki,
    *,
    names: Rows | None = None,
    aliases: Rows | None = None,
    types: Rows | None = None,
    descriptions: Rows | None = None,
    language: str | None = DEFAULT_LANGUAGE,
    encoding: str = "utf-8",
    columns: Columns = None,
) -> Graph:
    """Read (head, relation, tail) triples from files of any format, a data frame or a list.

    `names`, `aliases`, `types` and `descriptions` each hold rows of an id and such a text.
    Ontologies and exports bring their own, in `language`. `columns` says which column plays a role:
    `{"head": "drug"}`, or for one file `{"pairs.csv:head": "drug"}`.
    """
    language = DEFAULT_LANGUAGE if language is None else language
    if not isinstance(language, str):
        raise SettingsError(f"language must be a code such as 'en' or 'zh', not {language!r}.")
    # A wiki is a corpus's, whose parsing the graph shares.
    files = paths.paths if isinstance(paths, Wiki) else sources_of(paths)
    first = path_of(files[0])
    tables = dict(zip(LABEL_TABLES, (names, aliases, types, descriptions), strict=True))
    own = columns_by_input(columns, {"graph": files} | tables, encoding)
    labels = GivenLabels(*(read_pairs(tables[flag], flag, encoding, own[flag]) for flag in tables))
    formats = {file: detect_format(file, encoding) for file in files}
    exports = [path_of(file) for file in files if formats[file] is MEDIAWIKI]
    wiki = paths if isinstance(paths, Wiki) else Wiki(exports, encoding)
    choices = columns_by_file(own["graph"], "graph", files, encoding)
    found, headless = GraphNames(language), list[_Headless]()

    def has_rows_in(export: ExportedTable, file: Source | None) -> bool:
        if not (export.is_only_a_header and file) or formats[file]:
            return False
        return export.over(open_table(file, encoding)) is not None

    def triples(numbering: TripleNumbering) -> Iterator[Triple]:
        nodes_and_edges, header = PropertyGraph(found), None
        for file, following in zip_longest(files, files[1:]):
            findings().end_file()
            path = path_of(file)
            if (format := formats[file]) and format.read_triples:
                read_as(format.name)
                is_wiki = format is MEDIAWIKI
                yield from (
                    wiki.triples(path, found)
                    if is_wiki
                    else format.read_triples(path, encoding, found)
                )
                continue
            opened = open_table(file, encoding, [roles := graph_roles(choices[file])])
            if not (export := header and header.over(opened)):
                header, export = None, as_export(opened, choices[file])
            if export and not header and has_rows_in(export, following):
                header = export
            elif export:
                nodes_and_edges.add(export.rows(), path)
            else:
                yield from _table_triples(opened, roles, headless, numbering)
        yield from nodes_and_edges.triples()

    with noting_skipped(files):
        graph = _graph_of(triples, first)
        for file, roles, sample in headless:
            check_headless(file, roles, sample, graph, is_alone=len(files) == 1)
        graph = found.put_on(graph, first)
    if isinstance(files[0], Path) and not formats[files[0]]:
        warn_of_variants(graph.relations, "relations", first)
    return labels.put_on(graph)


def as_graph(source: Graph | Rows, encoding: str, columns: Columns) -> Graph:
    if isinstance(source, Graph):
        return source
    return read_graph(source, encoding=encoding, columns=columns)


class GivenLabels(NamedTuple):
    """What the user says of the ids, which comes before what the graph's own file says."""

    names: Pairs = (None, [])
    aliases: Pairs = (None, [])
    types: Pairs = (None, [])
    descriptions: Pairs = (None, [])

    def check_fit(self, graph: Graph) -> None:
        keys = {*graph.entities, *graph.relations} if any(pairs for _, pairs in self) else set()
        for title, pairs in self:
            if not (unused := sum(key not in keys for key, _ in pairs)):
                continue
            if unused == len(pairs):
                raise InputError(
                    f"None of the ids in {title} is in the graph: it has {excerpt(pairs[0][0])} "
                    f"where the graph has ids like {excerpt(graph.entities[0])}.\nPut the graph's "
                    "id in the first column, or name its column with --columns id=NAME."
                )
            note(f"{title}: skipped rows whose id is in no triple ({unused:,})")

    def settled(self) -> tuple[dict[str, str], list[tuple[str, str]]]:
        """Return the names and the aliases. Of an id's names the first counts, and others alias."""
        first = dict(reversed(self.names[1]))
        repeating = self.names[1] if len(first) < len(self.names[1]) else []
        further = [(key, name) for key, name in repeating if name != first[key]]
        return first, further + self.aliases[1]

    def annotations(self) -> tuple[Types, dict[str, str]]:
        """Return the types and the descriptions. Of an id's descriptions the first counts."""
        return types_by_entity(self.types[1]), dict(reversed(self.descriptions[1]))

    def put_on(self, graph: Graph) -> Graph:
        types, descriptions = self.annotations()
        if types or descriptions:
            graph = annotated(graph, graph.types | types, graph.descriptions | descriptions)
        names, aliases = self.settled()
        if names or aliases:
            names = given_names(graph) | names if count_names(graph) else names
            graph = named(graph, names, aliases + graph.aliases)
        # If every name found its id, as is usual, millions are spared a second search.
        doubtful = self._replace(names=(None, [])) if count_names(graph) == len(names) else self
        doubtful.check_fit(graph)
        return graph


def read_pairs(given: Rows | None, flag: str, encoding: str, columns: Columns) -> Pairs:
    """Read the rows of `--names` or another of the `LABEL_TABLES`."""
    if given is None:
        return None, []
    paths, pairs = sources_of(given), list[tuple[str, str]]()
    with noting_skipped(paths), collector_paused():
        for path, own in columns_by_file(columns, flag, paths, encoding).items():
            findings().end_file()
            roles = LABEL_TABLES[flag].choosing(own)
            for key, texts in _labels(open_table(path, encoding, [roles]), roles, own, pairs):
                before = len(pairs)
                pairs += filter(all, ((tidy(key), tidy(text)) for text in texts))
                if len(pairs) == before:
                    findings().skipped[f"rows that lack their {' or '.join(roles.headers)}"] += 1
        if not pairs:
            raise InputError(f"{paths[0]} is empty: it has no rows of {roles}.")
    return path_of(paths[0]), pairs


def _labels(
    table: Table, roles: Roles, columns: Columns, pairs: list[tuple[str, str]]
) -> Iterator[tuple[str, Sequence[str]]]:
    """Yield each id with its texts. What can be read in bulk goes straight to `pairs`.

    Neo4j's headers are no synonyms: its `:LABEL` is a type, and its ids may have a group.
    """
    export = as_export(table, columns)
    if not export or (export.layout and not export.layout.is_neo4j):
        for count, (number, (key, cell)) in enumerate(table.rows(roles), 1):
            yield key, values_in(cell, LIST_SEPARATOR) if roles.has_lists else [cell]
            clean = str if roles.has_lists else tidy
            if count == ROWS_BEFORE_BULK and (
                rest := table.columns_after(number, clean, cells_repeat=False)
            ):
                rows = zip(rest[0].cells(), rest[1].cells(), strict=True)
                if roles.has_lists:
                    yield from ((key, values_in(cell, LIST_SEPARATOR)) for key, cell in rows)
                else:
                    pairs += rows
                break
        return
    for node in (node_of(row) for row in export.rows() if row.values["id"]):
        texts = {"name": [node.name], "description": [node.description]}
        told = {**texts, "alias": node.aliases, "type": node.types}[list(roles.headers)[1]]
        yield node.id, told


def _table_triples(
    table: Table, roles: Roles, headless: list[_Headless], numbering: TripleNumbering
) -> Iterator[Triple]:
    """A table without a header joins `headless`, to be checked against the whole graph.

    What can be read in bulk goes straight to `numbering`.
    """
    path, number, has_hashes, sample = table.path, 0, False, list[Triple]()
    for count, (number, cells) in enumerate(table.rows(roles), 1):
        labels = list(map(tidy, cells))
        if not all(labels):
            role = list(roles.headers)[labels.index("")]
            problem = f"the {role} is missing: {excerpt(' | '.join(labels))}."
            advice = (
                f"Fill it in, remove the row, or name another column with --columns {role}=NAME."
            )
            raise InputError.at(path, number, f"{problem}\n{advice}")
        triple = labels[0], labels[1] if len(labels) > 2 else UNNAMED_RELATION, labels[-1]
        if triple[0].startswith("# ") and not has_hashes:
            has_hashes = True
            warn(f"{path}, line {number}: read as a triple. If it is a comment, remove it.")
        if number <= SAMPLE_TRIPLES and table.is_headless:
            sample.append(triple)
        yield triple
        if count == ROWS_BEFORE_BULK and (
            columns := table.columns_after(number, tidy, cells_repeat=True)
        ):
            if len(columns) == 2:
                columns.insert(1, Column([UNNAMED_RELATION], np.zeros_like(columns[0].codes)))
            if table.is_headless:
                wanted = slice(max(SAMPLE_TRIPLES - number, 0))
                heads, relations, tails = (
                    Column(labels, codes[wanted]) for labels, codes in columns
                )
                sample += zip(heads.cells(), relations.cells(), tails.cells(), strict=True)
            numbering.add_columns(*columns)
            break
    if not number:
        raise InputError(f"{path} is empty: it has no rows of {roles}.")
    if sample:
        headless.append((path, roles, sample))


def _graph_of(triples: Callable[[TripleNumbering], Iterator[Triple]], path: Path) -> Graph:
    """One file may hold only names, as DBpedia's do, but not all."""
    numbering, count = TripleNumbering(), -1
    with Bar("graph: reading", "triples") as bar:
        coming = triples(numbering)
        while count < (count := len(numbering)):
            bar.reach(count)
            numbering.add(islice(coming, _TRIPLES_PER_REPORT))
    if not count:
        raise InputError(
            f"{path} is empty as a graph: nothing in it joins two entities.\n"
            "If it holds only nodes, give the edges as another --graph."
        )
    rows = numbering.distinct_rows()
    findings().skipped["repeated triples"] += count - len(rows)
    return graph_of_rows(list(numbering.entities), list(numbering.relations), rows, {}, [])
