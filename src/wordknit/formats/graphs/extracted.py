"""The files of a graph that was made from text: its edges, and beside them its aliases."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError
from wordknit.formats.files import file_type, read_lines, write_rows
from wordknit.overwrite import check_can_replace

_FORMULA_STARTS = "=+-@ "


class Edge(NamedTuple):
    head: str
    relation: str
    tail: str
    sentences: int
    example: str


class Extracted(NamedTuple):
    edges: list[Edge]
    aliases: list[tuple[str, str]]


_HEADER = ("head", "relation", "tail", "count", "example")


def as_cell(text: str) -> str:
    """Put text on one line, without an opening that a spreadsheet would take for a formula."""
    return " ".join(text.replace("\0", " ").split()).lstrip(_FORMULA_STARTS)


def aliases_path(graph: Path) -> Path:
    """Return "graph.aliases.tsv" for "graph.tsv" and for "graph.tsv.gz"."""
    stem = graph.name[: graph.name.lower().rfind(file_type(graph))]
    return graph.with_name(f"{stem}.aliases.tsv")


def has_extracted_header(path: Path) -> bool:
    """Tell a graph that `extract` wrote, edited or not."""
    if file_type(path) not in (".tsv", ".csv") or not path.is_file():
        return False
    opening = next(read_lines(path, "latin-1"), "")
    return tuple(re.findall("[a-z]+", opening.lower())) == _HEADER


def check_can_write(path: Path, overwrite: bool) -> None:
    """Before any work, refuse a path that cannot be read back or that holds something else."""
    if file_type(path) not in (".tsv", ".csv"):
        raise InputError(f"{path} should end in .tsv or .csv: it is the graph to write.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    for target in (path, aliases_path(path)):
        if target.exists() and not target.is_file():
            raise InputError(f"{target} is a folder, a pipe or a device. Name another graph.")
        check_can_replace([target], overwrite)


def write_extracted(extracted: Extracted, path: Path) -> Path | None:
    """Return where the aliases went, if there are any."""
    _write(path, _HEADER, extracted.edges)
    if not extracted.aliases:
        aliases_path(path).unlink(missing_ok=True)  # those of the graph that this one replaces
        return None
    _write(aliases_path(path), ("id", "alias"), extracted.aliases)
    return aliases_path(path)


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = ([as_cell(str(cell)) for cell in row] for row in [header, *rows])
    separator = "," if file_type(path) == ".csv" else "\t"
    write_rows(path, cells, delimiter=separator, lineterminator="\n")
