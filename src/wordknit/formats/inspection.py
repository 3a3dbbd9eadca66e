"""`wordknit inspect FILE`: what a file most likely holds, and how training would read it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from wordknit.corpus import Corpus
from wordknit.errors import InputError, SettingsError
from wordknit.examples import KIND_NAMES, Examples
from wordknit.formats.examples.conll import looks_like_conll
from wordknit.formats.files import BINARY_TABLES, DELIMITED_TYPES, existing_paths, file_type
from wordknit.formats.findings import keeping_findings
from wordknit.formats.graphs.exports import as_export
from wordknit.formats.readers import judgements
from wordknit.formats.readers.choices import columns_of
from wordknit.formats.readers.corpora import files_of, read_corpus
from wordknit.formats.readers.examples import has_task_values, read_examples
from wordknit.formats.readers.graphs import read_graph, read_pairs
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables import columns as schemas
from wordknit.formats.tables.columns import ANALOGIES, EXAMPLE_LAYOUTS, GRAPH, PAIRS, Columns, Roles
from wordknit.formats.tables.delimited import find_dialect, usual_width
from wordknit.formats.tables.layout import find_full_header
from wordknit.formats.tables.memory import InMemory, Source, path_of
from wordknit.formats.vectors.word2vec import looks_like_vectors, read_vectors
from wordknit.graph import Graph, given_names

FileKind: TypeAlias = Literal[
    "graph", "names", "aliases", "types", "descriptions",
    "corpus", "examples", "vectors", "pairs", "analogies",
]  # fmt: skip

_FIRST_ROWS = 5
_FIRST_VALUES = 4
_LONGEST_CELL = 200
_LEAST_WORDS_IN_A_TEXT = 5
_LONGEST_SAMPLED_LINE = 50_000
_SCORE = re.compile(r"-?\d+([.,]\d+)?")
_CODE = re.compile(r"[!-~]*\d[!-~]*")
# A file has the first kind whose roles its header names.
_HEADERS: list[tuple[FileKind, Roles]] = [
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS if len(roles) > len(GRAPH)),
    ("graph", GRAPH),
    ("analogies", ANALOGIES),
    ("pairs", PAIRS),
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS),
    ("corpus", schemas.TEXTS),
    ("names", schemas.NAMES),
    ("aliases", schemas.ALIASES),
    ("types", schemas.TYPES),
    ("descriptions", schemas.DESCRIPTIONS),
]


def describe_file(
    path: Source, kind: FileKind | None, language: str, encoding: str, columns: Columns
) -> dict[str, Any]:
    if kind not in (None, *get_args(FileKind)):
        raise SettingsError(f"kind must be one of {', '.join(get_args(FileKind))}, not {kind!r}.")
    columns = columns_of(path, columns, encoding)
    chosen = kind or _likeliest_kind(path, encoding, columns)
    with keeping_findings() as found:
        try:
            counts, rows, *task = _contents(path, chosen, language, encoding, columns)
        except InputError as error:
            hint = "" if kind else f"\nIt was tried as {chosen}; --as names another kind."
            raise InputError(f"{error}{hint}") from None
    if chosen == "corpus" and isinstance(path, Path) and path.is_dir():
        read, skipped = files_of(path)
        found.format, found.columns, counts = "folder", {}, {"files": len(read)} | counts
        found.skipped["files of other types"] += len(skipped)
    return {
        **{"path": str(path), "kind": chosen, "format": found.format},
        **({"task": task[0]} if task else {}),
        **{"columns": found.columns, "counts": counts, "rows": rows},
        "skipped": found.all_skipped(),
    }


def _contents(
    path: Source, kind: FileKind, language: str, encoding: str, columns: Columns
) -> tuple[Any, ...]:
    """Return the counts, the first rows, and for examples their kind of task."""
    match kind:
        case "graph":
            return _graph(read_graph(path, language=language, encoding=encoding, columns=columns))
        case "corpus":
            return _corpus(read_corpus(path, encoding=encoding, columns=columns))
        case "examples":
            return _examples(read_examples(path, encoding=encoding, columns=columns))
        case "vectors":
            table = read_vectors(existing_paths([path])[0], encoding=encoding)
            shown = zip(table.keys[:_FIRST_ROWS], table.matrix[:, :_FIRST_VALUES], strict=False)
            rows = [{"key": key, "values": list(map(float, map(str, row)))} for key, row in shown]
            return {"vectors": len(table), "dimensions": table.dim}, rows
        case "pairs":
            scored = judgements.read_pairs(path, encoding, columns)
            return {kind: len(scored)}, _first(PAIRS, ([*words, score] for words, score in scored))
        case "analogies":
            analogies = judgements.read_analogies(path, encoding, columns)
            sections = {section for _, section in analogies if section}
            counts = Counter(analogies=len(analogies), sections=len(sections))
            return dict(+counts), _first(ANALOGIES, (words for words, _ in analogies))
        case "names" | "aliases" | "types" | "descriptions":
            roles = schemas.LABEL_TABLES[kind]
            pairs = read_pairs(path, kind, encoding, columns)[1]
            return {kind: len(pairs), "ids": len(dict(pairs))}, _first(roles, pairs)


def _first(roles: Roles, rows: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(roles.headers, row, strict=True)) for row in islice(rows, _FIRST_ROWS)]


def _graph(graph: Graph) -> tuple[Any, ...]:
    names, rows = given_names(graph), _first(GRAPH, graph.triples())
    counts = Counter(triples=len(graph), entities=len(graph.entities))
    counts.update(relations=len(graph.relations), names=len(names), aliases=len(graph.aliases))
    counts.update(types=sum(map(len, graph.types.values())), descriptions=len(graph.descriptions))
    if names:
        rows = [row | {"names": list(map(graph.name, row.values()))} for row in rows]
    return dict(+counts), rows


def _corpus(corpus: Corpus) -> tuple[Any, ...]:
    counts, rows = Counter[str](), list[dict[str, Any]]()
    for document in corpus:
        counts.update(documents=1, characters=len(document.text), mentions=len(document.mentions))
        if len(rows) < _FIRST_ROWS:
            about = {"entity": document.entity} if document.entity else {}
            rows.append(about | {"text": document.text[:_LONGEST_CELL]})
    return dict(+counts), rows


def _examples(examples: Examples) -> tuple[Any, ...]:
    rows = []
    for example in islice(examples, _FIRST_ROWS):
        row: dict[str, Any] = {"text": example.text[:_LONGEST_CELL]}
        if example.second is not None:
            row["text2"] = example.second[:_LONGEST_CELL]
        if example.spans and examples.kind != "tagging":
            row["spans"] = [example.text[start:end] for start, end, _ in example.spans]
        rows.append(row | {"labels": list(example.labels)})
    counts = {"examples": len(examples), "labels": len(examples.labels)}
    if examples.kind == "tagging":
        tags = [tag for example in examples for tag in example.labels]
        counts |= +Counter(
            words=len(tags), spans=sum(tag[:2] in ("B-", "S-", "U-") for tag in tags)
        )
    return counts, rows, KIND_NAMES[examples.kind]


def _likeliest_kind(source: Source, encoding: str, columns: Columns) -> FileKind:
    path = path_of(source)
    is_text = (
        isinstance(source, Path) and not path.is_dir() and file_type(path) not in BINARY_TABLES
    )
    if is_text and looks_like_vectors(path, encoding):
        return "vectors"
    if format := detect_format(source, encoding):
        return (
            "examples" if format.read_examples else "corpus" if format.read_documents else "graph"
        )
    if path.is_dir():
        return "corpus"
    layouts = [(kind, roles.choosing(columns)) for kind, roles in _HEADERS]
    reopen = partial(open_table, source, encoding, [roles for _, roles in layouts], lambda _: None)
    table = reopen()
    export = as_export(table, columns)
    if export and (not export.layout or export.layout.export.name):
        return "graph" if "head" in export.roles else "names"
    if "spans" in (columns or {}) or "separator" in (columns or {}) or has_task_values(reopen()):
        return "examples"
    if "relation" in schemas.switched_off(columns):
        return "graph"
    if table.has_records:
        if isinstance(source, InMemory) and not isinstance(first := table.first_record(), dict):
            is_a_pair = isinstance(first, list) and len(first) == len(schemas.PLAIN_EXAMPLES)
            return "examples" if is_a_pair else "graph" if isinstance(first, list) else "corpus"
        keys = table.first_keys()
        for kind, roles in layouts:
            if len(roles.positions(keys or ())) == len(roles):
                return kind
        is_graph = keys is None or len(keys) == len(GRAPH)
        return "graph" if is_graph else "examples" if keys else "corpus"
    # The sample is parsed once for each kind and separator.
    sample = [line[:_LONGEST_SAMPLED_LINE] for line in table.sample]
    for kind, roles in layouts:
        if _has_header(sample, path, roles):
            return kind
    if sample and sample[0].startswith(": ") and len(sample[-1].split()) == len(ANALOGIES):
        return "analogies"
    if looks_like_conll(sample, path, schemas.TAGGED_WORDS, is_labelled=True):
        return "examples"
    return _kind_without_a_header(sample, path)


def _has_header(sample: list[str], path: Path, roles: Roles) -> bool:
    if len(roles) == 1 and file_type(path) not in DELIMITED_TYPES:
        return False
    if not (rows := find_dialect(sample, path, roles)[1]):
        return False
    is_numbered = len(roles.positions(rows[0][1])) == len(roles)
    return is_numbered or find_full_header(rows, usual_width(rows), roles) is not None


def _kind_without_a_header(sample: list[str], path: Path) -> FileKind:
    dialect, numbered = find_dialect(sample, path, GRAPH)
    width, rows = usual_width(numbered), [cells for _, cells in numbered]
    is_even = 10 * sum(len(row) == width for row in rows) >= 6 * len(rows)
    is_wordy = 2 * sum(len(row[0].split()) >= _LEAST_WORDS_IN_A_TEXT for row in rows) > len(rows)
    is_a_table = file_type(path) in DELIMITED_TYPES or dialect.separator == "\t"
    if width < 2 or not is_even or (not is_a_table and (is_wordy or width != len(GRAPH))):
        return "corpus"
    if width > 2:
        return "pairs" if _are_scored(rows) else "graph"
    has_labels = 2 * len({row[-1] for row in rows}) <= len(rows)
    if all(_CODE.fullmatch(row[0]) for row in rows[1:] or rows):
        if has_labels:
            return "types"
        if 2 * sum(len(row[-1].split()) >= _LEAST_WORDS_IN_A_TEXT for row in rows) > len(rows):
            return "descriptions"
    is_repeating = len({row[0] for row in rows}) < len(rows)
    return "examples" if is_wordy or has_labels else "aliases" if is_repeating else "names"


def _are_scored(rows: list[list[str]]) -> bool:
    """A graph may end in numbers too, but then its heads are numbers or its relations few."""
    scored = [row for row in rows if len(row) == len(PAIRS) and _SCORE.fullmatch(row[2])]
    seconds = {row[1] for row in scored if not _SCORE.fullmatch(row[0])}
    return 10 * len(scored) >= 9 * len(rows) and 3 * len(seconds) > len(rows)
