"""Reading a graph, with its names and aliases."""

import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import ALIASES, GRAPH, LIST_SEPARATOR, NAMES, Roles
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.formats.table import read_table
from wordknit.graph import Graph, degrees
from wordknit.progress import warn

_FEWEST_TRIPLES_TO_DOUBT_A_HEADER = 8


def read_graph(
    paths: Paths,
    *,
    names: PathLike | None = None,
    aliases: PathLike | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> Graph:
    """Read (head, relation, tail) rows from one or more TSV, CSV or JSON Lines files.

    `names` is a file of (id, name) rows, and `aliases` one of (id, another name) rows.
    `columns` says which column plays a role where headers don't: `{"head": "drug"}`.
    """
    files, roles = existing_paths(paths), GRAPH.choosing(columns)
    name_pairs = _read_pairs(names, NAMES.choosing(columns), encoding)
    alias_pairs = _read_pairs(aliases, ALIASES.choosing(columns), encoding)
    first_names = dict(reversed(name_pairs))
    further_names = [(key, name) for key, name in name_pairs if name != first_names[key]]
    triples = (triple for path in files for triple in _read_triples(path, roles, encoding))
    graph = Graph(triples, first_names, further_names + alias_pairs)
    _check_ids_match(graph, names, name_pairs)
    _check_ids_match(graph, aliases, alias_pairs)
    _warn_of_unfamiliar_header(graph, files[0])
    return graph


def as_graph(source: Graph | Paths, encoding: str, columns: Mapping[str, str] | None) -> Graph:
    return (
        source
        if isinstance(source, Graph)
        else read_graph(source, encoding=encoding, columns=columns)
    )


def _label(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().replace("\N{NO-BREAK SPACE}", " "))


def _read_triples(path: Path, roles: Roles, encoding: str) -> Iterator[tuple[str, str, str]]:
    number = 0
    for number, cells in read_table(path, roles, encoding):
        head, relation, tail = labels = list(map(_label, cells))
        if not (head and relation and tail):
            role = list(roles.headers)[labels.index("")]
            raise InputError.at(
                path,
                number,
                f"the {role} is missing: {excerpt(' | '.join(labels))}.\n"
                "Every row needs a head, a relation and a tail. Fill it in or remove the row.",
            )
        yield head, relation, tail
    if not number:
        raise InputError(f"{path} is empty: it has no rows of {roles}.")


def _read_pairs(given: PathLike | None, roles: Roles, encoding: str) -> list[tuple[str, str]]:
    if given is None:
        return []
    [path] = existing_paths(given)
    labelled = (
        (_label(key), _label(name))
        for _, (key, cell) in read_table(path, roles, encoding)
        for name in (cell.split(LIST_SEPARATOR) if roles.has_lists else [cell])
    )
    pairs = [(key, name) for key, name in labelled if key and name]
    if not pairs:
        raise InputError(f"{path} is empty: it has no rows of {roles}.")
    return pairs


def _check_ids_match(graph: Graph, path: PathLike | None, pairs: list[tuple[str, str]]) -> None:
    if pairs and {key for key, _ in pairs}.isdisjoint([*graph.entities, *graph.relations]):
        raise InputError(
            f"None of the ids in {path} is in the graph: it has {excerpt(pairs[0][0])} where the "
            f"graph has ids like {excerpt(graph.entities[0])}.\n"
            "Put the graph's id in the first column, or name its column with --columns id=NAME."
        )


def _warn_of_unfamiliar_header(graph: Graph, path: Path) -> None:
    """A header of the user's own words reads as a triple whose three labels never recur."""
    head, relation, tail = graph.rows[0]
    is_isolated = (
        np.count_nonzero(graph.rows[:, 1] == relation) == 1
        and degrees(graph)[[head, tail]].max() == 1
    )
    if is_isolated and len(graph) >= _FEWEST_TRIPLES_TO_DOUBT_A_HEADER:
        first = ", ".join(map(excerpt, next(graph.triples())))
        warn(
            f"{path}: the first row was read as a triple ({first}). If it is a header, say so with "
            "--columns head=NAME --columns relation=NAME --columns tail=NAME."
        )
