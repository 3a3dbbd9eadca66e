"""Reading a file as training would, and telling how it was understood."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from wordknit.errors import InputError, SettingsError
from wordknit.examples import KIND_NAMES
from wordknit.formats.columns import ALIASES, EXAMPLE_LAYOUTS, GRAPH, NAMES, TEXTS, Roles
from wordknit.formats.corpora import files_of, read_corpus
from wordknit.formats.delimited import MOST_TITLE_ROWS, find_dialect, usual_width
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.examples.reading import has_a_task_format, read_examples
from wordknit.formats.findings import keeping_findings
from wordknit.formats.graphs import read_graph, read_pairs
from wordknit.formats.jsonl import first_keys
from wordknit.formats.lines import BINARY_TABLES, file_type
from wordknit.formats.table import DELIMITED_TYPES, SAMPLE_LINES, has_records, table_lines
from wordknit.formats.vector_files import looks_like_vectors, read_vectors
from wordknit.graph import given_names

FileKind: TypeAlias = Literal["graph", "names", "aliases", "corpus", "examples", "vectors"]

_FIRST_ROWS = 5
_FIRST_VALUES = 4
_LONGEST_CELL = 200
_LEAST_WORDS_IN_A_TEXT = 5
# A file has the first kind whose roles its header names.
_HEADERS: list[tuple[FileKind, Roles]] = [
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS if len(roles) > len(GRAPH)),
    ("graph", GRAPH),
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS),
    ("corpus", TEXTS),
    ("names", NAMES),
    ("aliases", ALIASES),
]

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
    chosen, more = kind or _likeliest_kind(path, encoding, columns), dict[str, Any]()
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


def _likeliest_kind(path: Path, encoding: str, columns: Mapping[str, str] | None) -> FileKind:
    if path.is_dir():
        return "graph" if detect_format(path, encoding) else "corpus"
    if file_type(path) not in BINARY_TABLES:
        if looks_like_vectors(path):
            return "vectors"
        if format := detect_format(path, encoding):
            return "corpus" if format == Format.MEDIAWIKI else "graph"
    kinds = [(kind, roles.choosing(columns)) for kind, roles in _HEADERS]
    lines = table_lines(path, encoding, [roles for _, roles in kinds], lambda _: None)
    sample = list(islice(lines, SAMPLE_LINES))
    is_records = has_records(sample, path)
    for kind, roles in kinds:
        rows = [] if is_records else find_dialect(sample, path, roles)[1]
        headers = [first_keys(sample)] if is_records else [own for _, own in rows[:MOST_TITLE_ROWS]]
        is_a_table = is_records or len(roles) > 1 or file_type(path) in DELIMITED_TYPES
        if is_a_table and any(
            len(roles.with_numbered(roles.recognise(own))) == len(roles) for own in headers
        ):
            return kind
    if is_records:
        return "examples" if first_keys(sample) else "graph"
    return "examples" if has_a_task_format(sample, path) else _kind_without_a_header(sample, path)


def _kind_without_a_header(sample: list[str], path: Path) -> FileKind:
    dialect, rows = find_dialect(sample, path, GRAPH)
    width = usual_width(rows)
    is_even = 10 * sum(len(cells) == width for _, cells in rows) >= 6 * len(rows)
    is_wordy = 2 * sum(len(own[0].split()) >= _LEAST_WORDS_IN_A_TEXT for _, own in rows) > len(rows)
    is_a_table = file_type(path) in DELIMITED_TYPES or dialect.separator == "\t"
    if width < 2 or not is_even or (not is_a_table and (is_wordy or width != len(GRAPH))):
        return "corpus"
    if width > 2:
        return "graph"
    has_labels = 2 * len({cells[-1] for _, cells in rows}) <= len(rows)
    is_repeating = len({cells[0] for _, cells in rows}) < len(rows)
    return "examples" if is_wordy or has_labels else "aliases" if is_repeating else "names"
