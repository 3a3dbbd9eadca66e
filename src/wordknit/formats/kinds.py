"""What a file most likely holds, when nobody has said."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from wordknit.formats.detection import Format, detect_format
from wordknit.formats.examples.reading import has_a_task_format
from wordknit.formats.lines import BINARY_TABLES, file_type
from wordknit.formats.tables.columns import (
    ALIASES,
    ANALOGIES,
    EXAMPLE_LAYOUTS,
    GRAPH,
    NAMES,
    PAIRS,
    TEXTS,
    Roles,
)
from wordknit.formats.tables.delimited import Row, find_dialect, usual_width
from wordknit.formats.tables.jsonl import first_keys
from wordknit.formats.tables.layout import find_full_header
from wordknit.formats.tables.reader import DELIMITED_TYPES, has_records, sample_of, table_lines
from wordknit.formats.vectors.reading import looks_like_vectors

FileKind: TypeAlias = Literal[
    "graph", "names", "aliases", "corpus", "examples", "vectors", "pairs", "analogies"
]

_LEAST_WORDS_IN_A_TEXT = 5
_LONGEST_SAMPLED_LINE = 50_000
_SCORE = re.compile(r"-?\d+([.,]\d+)?")
# A file has the first kind whose roles its header names.
_HEADERS: list[tuple[FileKind, Roles]] = [
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS if len(roles) > len(GRAPH)),
    ("graph", GRAPH),
    ("analogies", ANALOGIES),
    ("pairs", PAIRS),
    *(("examples", roles) for roles in EXAMPLE_LAYOUTS),
    ("corpus", TEXTS),
    ("names", NAMES),
    ("aliases", ALIASES),
]


def likeliest_kind(path: Path, encoding: str, columns: Mapping[str, str] | None) -> FileKind:
    if path.is_dir():
        return "graph" if detect_format(path, encoding) else "corpus"
    if file_type(path) not in BINARY_TABLES:
        if looks_like_vectors(path, encoding):
            return "vectors"
        if format := detect_format(path, encoding):
            return "corpus" if format == Format.MEDIAWIKI else "graph"
    kinds = [(kind, roles.choosing(columns)) for kind, roles in _HEADERS]
    sample = sample_of(table_lines(path, encoding, [own for _, own in kinds], lambda _: None))
    if not has_records(sample, path):  # it is parsed once for each kind and separator
        sample = [line[:_LONGEST_SAMPLED_LINE] for line in sample]
    for kind, roles in kinds:
        if _has_header(sample, path, roles):
            return kind
    if has_records(sample, path):
        return _kind_of_records(sample)
    if sample and sample[0].startswith(": ") and len(sample[-1].split()) == len(ANALOGIES):
        return "analogies"
    return "examples" if has_a_task_format(sample, path) else _kind_without_a_header(sample, path)


def _has_header(sample: list[str], path: Path, roles: Roles) -> bool:
    if has_records(sample, path):
        return len(roles.positions(first_keys(sample))) == len(roles)
    if len(roles) == 1 and file_type(path) not in DELIMITED_TYPES:
        return False
    if not (rows := find_dialect(sample, path, roles)[1]):
        return False
    is_numbered = len(roles.positions(rows[0][1])) == len(roles)
    return is_numbered or find_full_header(rows, usual_width(rows), roles) is not None


def _kind_of_records(sample: list[str]) -> FileKind:
    if keys := first_keys(sample):
        return "graph" if len(keys) == len(GRAPH) else "examples"
    has_rows = re.match(r"\s*\[\s*\[", "".join(sample)) or sum(own[:1] == "[" for own in sample) > 1
    return "graph" if has_rows else "corpus"


def _kind_without_a_header(sample: list[str], path: Path) -> FileKind:
    dialect, rows = find_dialect(sample, path, GRAPH)
    width = usual_width(rows)
    is_even = 10 * sum(len(cells) == width for _, cells in rows) >= 6 * len(rows)
    is_wordy = 2 * sum(len(own[0].split()) >= _LEAST_WORDS_IN_A_TEXT for _, own in rows) > len(rows)
    is_a_table = file_type(path) in DELIMITED_TYPES or dialect.separator == "\t"
    if width < 2 or not is_even or (not is_a_table and (is_wordy or width != len(GRAPH))):
        return "corpus"
    if width > 2:
        return "pairs" if _are_scored(rows) else "graph"
    has_labels = 2 * len({cells[-1] for _, cells in rows}) <= len(rows)
    is_repeating = len({cells[0] for _, cells in rows}) < len(rows)
    return "examples" if is_wordy or has_labels else "aliases" if is_repeating else "names"


def _are_scored(rows: Sequence[Row]) -> bool:
    """A graph may end in numbers too, but then its heads are numbers or its relations few."""
    scored = [own for _, own in rows if len(own) == len(PAIRS) and _SCORE.fullmatch(own[2])]
    seconds = {own[1] for own in scored if not _SCORE.fullmatch(own[0])}
    return 10 * len(scored) >= 9 * len(rows) and 3 * len(seconds) > len(rows)
