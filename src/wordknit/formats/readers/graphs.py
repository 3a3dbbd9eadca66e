"""Reading a graph, with its names, aliases, types and descriptions."""

import os
from collections.abc import Callable, Iterable, Iterator
from io import IOBase
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wordknit.errors import InputError, SettingsError, excerpt
from wordknit.formats.base import Triple
from wordknit.formats.corpora.mediawiki import MEDIAWIKI, Wiki
from wordknit.formats.files import Paths, existing_paths
from wordknit.formats.findings import findings, read_as
from wordknit.formats.names import GraphNames, tidy, warn_of_variants
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.arrow import IN_MEMORY, ArrowReader, is_frame
from wordknit.formats.tables.columns import GRAPH, LABEL_TABLES, LIST_SEPARATOR, Columns, Roles
from wordknit.formats.tables.delimited import Row, is_list_of_strings, items_of
from wordknit.formats.tables.reader import Table
from wordknit.graph import Graph, Types, annotated, degrees, given_names, named, types_by_entity
from wordknit.progress import Bar, warn

#: Files, or a table in memory: a pandas frame, or rows as tuples or dicts.
Rows: TypeAlias = Paths | Iterable[Any]

#: Rows of id and text, after the file that they came from.
Pairs: TypeAlias = tuple[Path | None, list[tuple[str, str]]]

DEFAULT_LANGUAGE = "en"

_TRIPLES_PER_REPORT = 10_000
_FEWEST_TRIPLES_TO_DOUBT_A_HEADER = 8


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
    """Read (head, relation, tail) triples from files of any format, a pandas frame or a list.

    `names`, `aliases`, `types` and `descriptions` each hold rows of an id and such a text. OBO, RDF
    and Wikidata bring their own, in `language`. `columns` says which column plays a role:
    `{"head": "drug"}`.
    """
    language = DEFAULT_LANGUAGE if language is None else language
    if not isinstance(language, str):
        raise SettingsError(f"language must be a code such as 'en' or 'zh', not {language!r}.")
    (files, table), roles = _files_or_table(paths), GRAPH.choosing(columns)
    given = zip((names, aliases, types, descriptions), LABEL_TABLES.values(), strict=True)
    labels = GivenLabels(
        *(read_pairs(rows, schema.choosing(columns), encoding) for rows, schema in given)
    )
    formats = {file: detect_format(file, encoding) for file in files if table is None}
    exports = [file for file in files if formats.get(file) is MEDIAWIKI]
    wiki = paths if isinstance(paths, Wiki) else Wiki(exports, encoding)

    def triples_of(file: Path) -> Iterator[Triple]:
        if not ((format := formats.get(file)) and format.read_triples):
            return _table_triples(_rows(file, table, roles, encoding), file, roles)
        read_as(format.name)
        if format is MEDIAWIKI:
            return wiki.triples(file, found)
        return format.read_triples(file, encoding, found)

    found, firsts = GraphNames(language), dict[Path, Triple]()
    graph = Graph(_all_triples(files, triples_of, firsts))
    graph = named(graph, found.by_id(), list(dict.fromkeys(found.aliases)))
    graph = labels.put_on(annotated(graph, types_by_entity(found.types), found.descriptions()))
    findings().skipped["repeated triples"] -= len(graph)
    found.warn_of_other_languages(files[0])
    tables = {file: firsts[file] for file, format in formats.items() if not format}
    _warn_of_unfamiliar_headers(graph, tables)
    if files[0] in tables:
        _warn_of_another_order(graph, files[0])
        warn_of_variants(graph.relations, "relations", files[0])
    return graph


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
        for title, pairs in self:
            if pairs and {key for key, _ in pairs}.isdisjoint([*graph.entities, *graph.relations]):
                raise InputError(
                    f"None of the ids in {title} is in the graph: it has {excerpt(pairs[0][0])} "
                    f"where the graph has ids like {excerpt(graph.entities[0])}.\nPut the graph's "
                    "id in the first column, or name its column with --columns id=NAME."
                )

    def settled(self) -> tuple[dict[str, str], list[tuple[str, str]]]:
        """Return the names and the aliases. Of an id's names the first counts, and others alias."""
        first = dict(reversed(self.names[1]))
        further = [(key, name) for key, name in self.names[1] if name != first[key]]
        return first, further + self.aliases[1]

    def annotations(self) -> tuple[Types, dict[str, str]]:
        """Return the types and the descriptions. Of an id's descriptions the first counts."""
        return types_by_entity(self.types[1]), dict(reversed(self.descriptions[1]))

    def put_on(self, graph: Graph) -> Graph:
        self.check_fit(graph)
        types, descriptions = self.annotations()
        if types or descriptions:
            graph = annotated(graph, graph.types | types, graph.descriptions | descriptions)
        names, aliases = self.settled()
        if not names and not aliases:
            return graph
        return named(graph, given_names(graph) | names, aliases + graph.aliases)


def read_pairs(given: Rows | None, roles: Roles, encoding: str) -> Pairs:
    if given is None:
        return None, []
    paths, table = _files_or_table(given)
    labelled = (
        (tidy(key), tidy(name))
        for path in paths
        for _, (key, cell) in _rows(path, table, roles, encoding)
        for name in (_listed(cell) if roles.has_lists else [cell])
    )
    if not (pairs := list(filter(all, labelled))):
        raise InputError(f"{paths[0]} is empty: it has no rows of {roles}.")
    return paths[0], pairs


def _listed(cell: str) -> list[str]:
    return items_of(cell) if is_list_of_strings(cell) else cell.split(LIST_SEPARATOR)


def _files_or_table(source: Any) -> tuple[list[Path], Any]:
    if isinstance(source, Wiki):  # a corpus's, whose parsing the graph shares
        return source.paths, None
    if is_frame(source):
        return [IN_MEMORY], source
    if isinstance(source, str | bytes | os.PathLike | IOBase) or not isinstance(source, Iterable):
        return existing_paths([source]), None  # type: ignore[list-item]
    rest = iter(source)
    if not (first := list(islice(rest, 1))):
        raise InputError("The given list is empty: it has no rows and no paths.")
    if isinstance(first[0], str | os.PathLike):
        return existing_paths([*first, *rest]), None
    return [IN_MEMORY], chain(first, rest)


def _rows(path: Path, table: Any, roles: Roles, encoding: str) -> Iterator[Row]:
    """Read the table in memory if there is one, and else the file."""
    if table is None:
        return open_table(path, encoding, [roles]).rows(roles)
    return Table(path, typed=ArrowReader([roles], path, encoding).in_memory(table)).rows(roles)


def _table_triples(rows: Iterator[Row], path: Path, roles: Roles) -> Iterator[Triple]:
    number, has_hashes = 0, False
    for number, cells in rows:
        head, relation, tail = labels = list(map(tidy, cells))
        if not (head and relation and tail):
            role = list(roles.headers)[labels.index("")]
            problem = f"the {role} is missing: {excerpt(' | '.join(labels))}."
            advice = "Every row needs a head, a relation and a tail. Fill it in or remove the row."
            raise InputError.at(path, number, f"{problem}\n{advice}")
        if head.startswith("# ") and not has_hashes:
            has_hashes = True
            warn(f"{path}, line {number}: read as a triple. If it is a comment, remove it.")
        yield head, relation, tail
    if not number:
        raise InputError(f"{path} is empty: it has no rows of {roles}.")


def _all_triples(
    files: list[Path], triples_of: Callable[[Path], Iterator[Triple]], firsts: dict[Path, Triple]
) -> Iterator[Triple]:
    """Note each file's first triple in `firsts`. One may hold only names, as DBpedia's do."""
    count = 0
    with Bar("graph: reading", "triples") as bar:
        for file in files:
            triples = triples_of(file)
            if first := next(triples, None):
                firsts[file], triples = first, chain([first], triples)
            for triple in triples:
                if (count := count + 1) % _TRIPLES_PER_REPORT == 0:
                    bar.reach(count)
                yield triple
    if not count:
        raise InputError(f"{files[0]} is empty as a graph: nothing in it joins two entities.")
    findings().skipped["repeated triples"] += count


def _warn_of_another_order(graph: Graph, path: Path) -> None:
    """Some collections put the relation last, and then most "relations" are heads too."""
    shared = set(graph.relations).intersection(graph.entities)
    if 2 * len(shared) > len(graph.relations) > len(np.unique(graph.rows[:, 2])):
        warn(
            f"{path} has more relations than tails, and most of them are entities too. If its rows "
            "are head, tail, relation, say so with --columns tail=2 --columns relation=3."
        )


def _warn_of_unfamiliar_headers(graph: Graph, firsts: dict[Path, Triple]) -> None:
    """A header of the user's own words reads as a triple whose three labels never recur."""
    if not firsts or len(graph) < _FEWEST_TRIPLES_TO_DOUBT_A_HEADER:
        return
    uses = dict(zip(graph.relations, np.bincount(graph.rows[:, 1]), strict=True))
    if not (rare := {path: first for path, first in firsts.items() if uses[first[1]] == 1}):
        return
    lone = {graph.entities[at] for at in np.flatnonzero(degrees(graph) == 1)}
    for path, first in rare.items():
        if lone.issuperset(first[::2]):
            warn(
                f"{path}: the first row was read as a triple ({', '.join(map(excerpt, first))}). "
                "If it is a header, say so with "
                "--columns head=NAME --columns relation=NAME --columns tail=NAME."
            )
