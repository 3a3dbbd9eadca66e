"""Reading a file as training would, and telling how it was understood."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from wordknit.errors import InputError, SettingsError
from wordknit.examples import KIND_NAMES
from wordknit.formats.corpora.reading import files_of, read_corpus
from wordknit.formats.examples.reading import read_examples
from wordknit.formats.findings import keeping_findings
from wordknit.formats.graphs.reading import read_graph, read_pairs
from wordknit.formats.kinds import FileKind as FileKind
from wordknit.formats.kinds import likeliest_kind
from wordknit.formats.tables.columns import ALIASES, ANALOGIES, GRAPH, NAMES, PAIRS
from wordknit.formats.vectors import judgements
from wordknit.formats.vectors.reading import read_vectors
from wordknit.graph import given_names

_FIRST_ROWS = 5
_FIRST_VALUES = 4
_LONGEST_CELL = 200

_Contents = tuple[dict[str, int], list[dict[str, Any]]]  # counts, and the first rows


def describe_file(
    path: Path,
    kind: FileKind | None,
    language: str,
    encoding: str,
    columns: Mapping[str, str] | None,
) -> dict[str, Any]:
    if kind not in (None, *get_args(FileKind)):
        raise SettingsError(f"kind must be one of {', '.join(get_args(FileKind))}, not {kind!r}.")
    chosen, more = kind or likeliest_kind(path, encoding, columns), dict[str, Any]()
    with keeping_findings() as found:
        try:
            counts, rows = _contents(path, chosen, more, language, encoding, columns)
        except InputError as error:
            hint = "" if kind else f"\nIt was tried as {chosen}; --as names another kind."
            raise InputError(f"{error}{hint}") from None
    if chosen == "corpus" and path.is_dir():
        read, skipped = files_of(path)
        found.format, found.columns, counts = "folder", {}, {"files": len(read)} | counts
        found.skipped = Counter({"files of other types": len(skipped)})
    return {
        **{"path": str(path), "kind": chosen, "format": str(found.format), **more},
        **{"columns": found.columns, "counts": counts, "rows": rows},
        "skipped": dict(+found.skipped),
    }


def _contents(
    path: Path,
    kind: FileKind,
    more: dict[str, Any],
    language: str,
    encoding: str,
    columns: Mapping[str, str] | None,
) -> _Contents:
    match kind:
        case "graph":
            return _graph(path, language, encoding, columns)
        case "corpus":
            return _corpus(path, encoding, columns)
        case "examples":
            return _examples(path, more, encoding, columns)
        case "vectors":
            table = read_vectors(path, encoding=encoding)
            shown = zip(table.keys[:_FIRST_ROWS], table.matrix[:, :_FIRST_VALUES], strict=False)
            rows = [{"key": key, "values": [float(str(own)) for own in row]} for key, row in shown]
            return {"vectors": len(table), "dimensions": table.dim}, rows
        case "pairs":
            scored = judgements.read_pairs(path, encoding, columns)
            cells = ([*own.words, own.score] for own in scored[:_FIRST_ROWS])
            return {kind: len(scored)}, [
                dict(zip(PAIRS.headers, own, strict=True)) for own in cells
            ]
        case "analogies":
            asked = judgements.read_analogies(path, encoding, columns)
            counts = Counter(
                analogies=len(asked), sections=len({own.section for own in asked} - {""})
            )
            first = asked[:_FIRST_ROWS]
            return dict(+counts), [
                dict(zip(ANALOGIES.headers, own.words, strict=True)) for own in first
            ]
        case "names" | "aliases":
            roles = (NAMES if kind == "names" else ALIASES).choosing(columns)
            pairs = read_pairs(path, roles, encoding)[1]
            rows = [dict(zip(roles.headers, own, strict=True)) for own in pairs[:_FIRST_ROWS]]
            return {kind: len(pairs), "ids": len(dict(pairs))}, rows


def _graph(
    path: Path, language: str, encoding: str, columns: Mapping[str, str] | None
) -> _Contents:
    graph = read_graph(path, language=language, encoding=encoding, columns=columns)
    names = given_names(graph)
    counts = {
        "triples": len(graph),
        **{"entities": len(graph.entities), "relations": len(graph.relations)},
        **({"names": len(names)} if names else {}),
        **({"aliases": len(graph.aliases)} if graph.aliases else {}),
    }
    return counts, [
        dict(zip(GRAPH.headers, triple, strict=True))
        | ({"names": list(map(graph.name, triple))} if names else {})
        for triple in islice(graph.triples(), _FIRST_ROWS)
    ]


def _corpus(path: Path, encoding: str, columns: Mapping[str, str] | None) -> _Contents:
    counts, rows = Counter[str](), list[dict[str, Any]]()
    for document in read_corpus(path, encoding=encoding, columns=columns):
        counts.update(documents=1, characters=len(document.text), mentions=len(document.mentions))
        if len(rows) < _FIRST_ROWS:
            about = {"entity": document.entity} if document.entity else {}
            rows.append(about | {"text": document.text[:_LONGEST_CELL]})
    return dict(+counts), rows


def _examples(
    path: Path, more: dict[str, Any], encoding: str, columns: Mapping[str, str] | None
) -> _Contents:
    examples, rows = read_examples(path, encoding=encoding, columns=columns), []
    more["task"] = KIND_NAMES[examples.kind]
    for own in islice(examples, _FIRST_ROWS):
        row: dict[str, Any] = {"text": own.text[:_LONGEST_CELL]}
        if own.second is not None:
            row["text2"] = own.second[:_LONGEST_CELL]
        if own.spans and examples.kind != "tagging":
            row["spans"] = [own.text[start:end] for start, end, _ in own.spans]
        rows.append(row | {"labels": list(own.labels)})
    return {"examples": len(examples), "labels": len(examples.labels)}, rows
