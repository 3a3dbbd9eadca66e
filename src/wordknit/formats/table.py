"""The table reader that graphs, names, corpora and test sets share."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import Roles
from wordknit.formats.delimited import Dialect, Row, find_dialect, is_comment
from wordknit.formats.jsonl import looks_like_record, read_records
from wordknit.formats.layout import Layout, find_layout
from wordknit.formats.lines import file_type, read_lines
from wordknit.progress import warn

RECORD_TYPES = {".jsonl", ".ndjson", ".json"}
DELIMITED_TYPES = {".tsv", ".csv", ".tab"}

SAMPLE_LINES = 500


def read_table(
    path: Path, roles: Roles, encoding: str, remark: Callable[[str], None] = warn
) -> Iterator[Row]:
    """Yield each data row's line number and its cell for each role. A cell may be empty."""
    return table_rows(read_lines(path, encoding), path, roles, remark)


def table_rows(
    lines: Iterator[str], path: Path, roles: Roles, remark: Callable[[str], None] = warn
) -> Iterator[Row]:
    sample: list[str] = []
    while (more := list(islice(lines, SAMPLE_LINES))) and not "".join(more).strip():
        sample += more
    sample += more
    opening = next((line.strip() for line in more if line.strip()), "")
    if file_type(path) in RECORD_TYPES or looks_like_record(opening):
        yield from read_records(chain(sample, lines), path, roles)
    elif opening:
        dialect, first_rows = find_dialect(sample, path, roles)
        rows = dialect.rows(chain(sample, lines), path)
        if first_rows:
            layout = find_layout(first_rows, path, roles)
            for message in layout.remarks:
                remark(message)
            yield from _data_rows(rows, layout, dialect, path, roles)
        else:
            next(rows, None)  # raises the error that left the sample without rows, if one did


def _data_rows(
    rows: Iterator[Row], layout: Layout, dialect: Dialect, path: Path, roles: Roles
) -> Iterator[Row]:
    starts_with_text = layout.positions[0] == 0 and not {"text", "tokens"}.isdisjoint(roles.headers)
    for number, cells in rows:
        if number < layout.first_line or cells == layout.header:
            continue
        if len(cells) != layout.width:
            if is_comment(cells):
                continue
            # An empty last cell looks the same as a missing one, and is the caller's to judge.
            is_mistyped = (
                len(cells) == 1 and not starts_with_text and _has_other_separator(cells[0])
            )
            if len(cells) > layout.width or is_mistyped:
                raise InputError.at(path, number, _wrong_width(cells, layout.width, dialect, roles))
            cells += [""] * (layout.width - len(cells))
        yield number, [cells[position] for position in layout.positions]


def _has_other_separator(cell: str) -> bool:
    return any(separator in cell for separator in "\t,;| ")


def _wrong_width(cells: list[str], width: int, dialect: Dialect, roles: Roles) -> str:
    advice = (
        "Wrap a cell that holds the separator in quotes."
        if len(cells) > width
        else f"Separate the cells with {dialect.name}."
    )
    return (
        f"expected {width} cells separated by {dialect.name} ({roles}), found {len(cells)}: "
        f"{excerpt(dialect.separator.join(cells))}.\n{advice}"
    )
