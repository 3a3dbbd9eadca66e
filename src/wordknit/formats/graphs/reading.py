"""Reading a graph, with its names and aliases."""

import os
from collections.abc import Iterable, Iterator, Mapping
from io import IOBase
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from wordknit.errors import InputError, SettingsError, excerpt
from wordknit.formats.corpora.mediawiki import Wiki
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.findings import findings
from wordknit.formats.graphs.names import Naming, Triple, tidy, warn_of_twins
from wordknit.formats.graphs.obo import read_obo
from wordknit.formats.graphs.openke import read_openke
from wordknit.formats.graphs.rdf import read_rdf
from wordknit.formats.graphs.wikidata import read_wikidata
from wordknit.formats.lines import Paths, existing_paths
from wordknit.formats.tables.arrow import IN_MEMORY, is_frame, memory_lines
from wordknit.formats.tables.cells import is_list_of_strings, items_of
from wordknit.formats.tables.columns import ALIASES, GRAPH, LIST_SEPARATOR, NAMES, Roles
from wordknit.formats.tables.delimited import Row
from wordknit.formats.tables.jsonl import read_records
from wordknit.formats.tables.reader import read_table
from wordknit.graph import Graph, degrees, given_names, named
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
    language: str | None = DEFAULT_LANGUAGE,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> Graph:
    """Read (head, relation, tail) triples from files of any format, a pandas frame or a list.

    `names` holds (id, name) rows, and `aliases` (id, another name) rows. RDF and Wikidata bring
    their own, in `language`. `columns` says which column plays a role: `{"head": "drug"}`.
    """
    language = DEFAULT_LANGUAGE if language is None else language
    if not isinstance(language, str):
        raise SettingsError(f"language must be a code such as 'en' or 'zh', not {language!r}.")
    (files, table), roles = _files_or_table(paths), GRAPH.choosing(columns)
    labels = GivenLabels.read(names, aliases, encoding, columns)
    formats, naming = {own: detect_format(own, encoding) for own in files}, Naming(language)
    exports = [own for own in files if formats[own] == Format.MEDIAWIKI]
    wiki = paths if isinstance(paths, Wiki) else Wiki(exports, encoding)
    sources = [_file_triples(own, formats[own], roles, encoding, naming, wiki) for own in files]
    if not files:
        sources = [_table_triples(_memory_rows(table, roles, encoding), IN_MEMORY, roles)]
    firsts: dict[int, Triple] = {}
    graph = Graph(_checked(sources, files, firsts))
    graph = named(graph, naming.names(), list(dict.fromkeys(naming.aliases)))
    graph = labels.put_on(graph)
    findings().skipped["repeated triples"] -= len(graph)
    if files:
        naming.warn_of_other_languages(files[0])
    tables = {own: firsts[at] for at, own in enumerate(files) if not formats[own]}
    _warn_of_unfamiliar_headers(graph, tables)
    if files and not formats[files[0]]:
        _warn_of_another_order(graph, files[0])
        warn_of_twins(graph.relations, "relations", files[0])
    return graph


def as_graph(source: Graph | Rows, encoding: str, columns: Mapping[str, str] | None) -> Graph:
    return (
        source
        if isinstance(source, Graph)
        else read_graph(source, encoding=encoding, columns=columns)
    )


class GivenLabels(NamedTuple):
    """The user's names and aliases, which come before those of the graph's own file."""

    names: Pairs = (None, [])
    aliases: Pairs = (None, [])

    @classmethod
    def read(
        cls,
        names: Rows | None,
        aliases: Rows | None,
        encoding: str,
        columns: Mapping[str, str] | None,
    ) -> Self:
        return cls(
            read_pairs(names, NAMES.choosing(columns), encoding),
            read_pairs(aliases, ALIASES.choosing(columns), encoding),
        )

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

    def put_on(self, graph: Graph) -> Graph:
        self.check_fit(graph)
        names, aliases = self.settled()
        if not names and not aliases:
            return graph
        return named(graph, given_names(graph) | names, aliases + graph.aliases)


def read_pairs(given: Rows | None, roles: Roles, encoding: str) -> Pairs:
    if given is None:
        return None, []
    files, table = _files_or_table(given)
    rows = [read_table(own, roles, encoding) for own in files]
    labelled = (
        (tidy(key), tidy(name))
        for _, (key, cell) in (chain(*rows) if files else _memory_rows(table, roles, encoding))
        for name in (_listed(cell) if roles.has_lists else [cell])
    )
    title, pairs = next(iter(files), IN_MEMORY), [own for own in labelled if all(own)]
    if not pairs:
        raise InputError(f"{title} is empty: it has no rows of {roles}.")
    return title, pairs


def _listed(cell: str) -> list[str]:
    return items_of(cell) if is_list_of_strings(cell) else cell.split(LIST_SEPARATOR)


def _files_or_table(source: Any) -> tuple[list[Path], Any]:
    if isinstance(source, Wiki):  # a corpus's, whose parsing the graph shares
        return source.paths, None
    if is_frame(source):
        return [], source
    if isinstance(source, str | bytes | os.PathLike | IOBase) or not isinstance(source, Iterable):
        return existing_paths([source]), None  # type: ignore[list-item]
    rest = iter(source)
    first = list(islice(rest, 1))
    if not first:
        raise InputError("The given list is empty: it has no rows and no paths.")
    if isinstance(first[0], str | os.PathLike):
        return existing_paths([*first, *rest]), None
    return [], chain(first, rest)


def _memory_rows(table: Any, roles: Roles, encoding: str) -> Iterator[Row]:
    return read_records(memory_lines(table, roles, encoding, warn), IN_MEMORY, roles, warn)


def _file_triples(
    path: Path, format: Format | None, roles: Roles, encoding: str, naming: Naming, wiki: Wiki
) -> Iterator[Triple]:
    match format:
        case None:
            return _table_triples(read_table(path, roles, encoding), path, roles)
        case Format.OBO:
            return read_obo(path, encoding, naming)
        case Format.WIKIDATA:
            return read_wikidata(path, encoding, naming)
        case Format.OPENKE:
            return read_openke(path, encoding)
        case Format.MEDIAWIKI:
            return wiki.triples(path, naming)
        case _:
            return read_rdf(path, format, encoding, naming)


def _table_triples(rows: Iterator[Row], path: Path, roles: Roles) -> Iterator[Triple]:
    number, has_hashes = 0, False
    for number, cells in rows:
        head, relation, tail = labels = list(map(tidy, cells))
        if not (head and relation and tail):
            role = list(roles.headers)[labels.index("")]
            raise InputError.at(
                path,
                number,
                f"the {role} is missing: {excerpt(' | '.join(labels))}.\n"
                "Every row needs a head, a relation and a tail. Fill it in or remove the row.",
            )
        if head.startswith("# ") and not has_hashes:
            has_hashes = True
            warn(f"{path}, line {number}: read as a triple. If it is a comment, remove it.")
        yield head, relation, tail
    if not number:
        raise InputError(f"{path} is empty: it has no rows of {roles}.")


def _checked(
    sources: list[Iterator[Triple]], files: list[Path], firsts: dict[int, Triple]
) -> Iterator[Triple]:
    """One of several files may hold nothing but names, as DBpedia's labels do."""
    count = 0
    with Bar("graph: reading", "triples") as bar:
        for at, triples in enumerate(sources):
            for triple in triples:
                if (count := count + 1) % _TRIPLES_PER_REPORT == 0:
                    bar.reach(count)
                yield triple
                firsts.setdefault(at, triple)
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
