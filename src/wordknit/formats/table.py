"""The table reader that graphs, names and corpora share: titles, headers and columns."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import Roles
from wordknit.formats.delimited import (
    MOST_TITLE_ROWS,
    Dialect,
    Row,
    find_dialect,
    is_comment,
    usual_width,
)
from wordknit.formats.jsonl import looks_like_record, read_records
from wordknit.formats.lines import file_type, read_lines
from wordknit.progress import warn

RECORD_TYPES = {".jsonl", ".ndjson", ".json"}
DELIMITED_TYPES = {".tsv", ".csv", ".tab"}

_SAMPLE_LINES = 500
_MOST_FULL_TITLE_ROWS = 3  # a title with commas in it can be as wide as the table


class _Layout(NamedTuple):
    first_line: int  # of the data
    header: list[str] | None
    width: int
    positions: list[int]  # of each role's column


def read_table(path: Path, roles: Roles, encoding: str) -> Iterator[Row]:
    """Yield each data row's line number and its cell for each role. A cell may be empty."""
    lines = read_lines(path, encoding)
    sample: list[str] = []
    while (more := list(islice(lines, _SAMPLE_LINES))) and not "".join(more).strip():
        sample += more
    sample += more
    opening = next((line.strip() for line in more if line.strip()), "")
    if file_type(path) in RECORD_TYPES or looks_like_record(opening):
        yield from read_records(chain(sample, lines), path, roles)
    elif opening:
        dialect, first_rows = find_dialect(sample, path, roles)
        rows = dialect.rows(chain(sample, lines), path)
        if first_rows:
            yield from _data_rows(rows, _find_layout(first_rows, path, roles), dialect, path, roles)
        else:
            next(rows, None)  # raises the error that left the sample without rows, if one did


def _data_rows(
    rows: Iterator[Row], layout: _Layout, dialect: Dialect, path: Path, roles: Roles
) -> Iterator[Row]:
    for number, cells in rows:
        if number < layout.first_line or cells == layout.header:
            continue
        if len(cells) != layout.width:
            if is_comment(cells):
                continue
            # An empty last cell looks the same as a missing one, and is the caller's to judge.
            if len(cells) > layout.width or (len(cells) == 1 and _has_other_separator(cells[0])):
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


def _find_layout(rows: Sequence[Row], path: Path, roles: Roles) -> _Layout:
    width = usual_width(rows)
    start = _find_header(rows, width, roles)
    if start is not None:
        number, header = rows[start]
        found = roles.recognise(header)
        return _Layout(number + 1, header, len(header), [found[role] for role in roles.headers])
    start = next((at for at, (_, cells) in enumerate(rows) if len(cells) > 1 or width == 1), 0)
    for number, title in rows[:start]:
        if not is_comment(title):
            warn(f"{path}, line {number}: skipped as a title: {excerpt(title[0])}.")
    return _layout_by_position(rows[start:], width, path, roles)


def _find_header(rows: Sequence[Row], width: int, roles: Roles) -> int | None:
    """Return the place of the row that names every role. The rows above it are titles."""
    full_rows = 0
    for at, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]):
        found = roles.recognise(cells)
        if len(found) == len(roles) and (len(cells) > 1 or (width == 1 and not full_rows)):
            # Under rows that could be data, words such as "source" and "type" could be data too.
            sure = sum(roles.is_sure(role, cells[position]) for role, position in found.items())
            if not full_rows or (full_rows <= _MOST_FULL_TITLE_ROWS and sure == len(roles)):
                return at
        full_rows += len(cells) >= width and not cells[0].startswith("#")
    return None


def _layout_by_position(rows: Sequence[Row], width: int, path: Path, roles: Roles) -> _Layout:
    """Give the roles that no header or choice places to the remaining columns, in order."""
    (number, first), later = rows[0], rows[1:]
    if width < len(roles):
        raise InputError.at(
            path,
            number,
            f"expected {len(roles)} columns ({roles}), found {width}: "
            f"{excerpt(' | '.join(first))}.\nSeparate them with tabs or commas.",
        )
    # One familiar word makes a header of the first row, unless it turns up as a value too.
    found = roles.recognise(first)
    is_header = bool(later) and any(
        roles.is_sure(role, first[at]) and not any(first[at] in cells for _, cells in later)
        for role, at in found.items()
    )
    placed = (found if is_header else {}) | roles.numbered()
    unplaced = [role for role in roles.headers if role not in placed]
    used = {at for _, cells in rows for at, cell in enumerate(cells[:width]) if cell}
    spare = sorted(used - set(placed.values()))
    if (
        not used.issuperset(placed.values())
        or any(role in roles.chosen for role in unplaced)
        or (unplaced and len(spare) != len(unplaced))
    ):
        raise InputError.at(path, number, roles.advice(first))
    if len(roles) == 1 and unplaced:
        warn(f"{path} has no {roles} header, so every row is read, from {excerpt(first[-1])} on.")
    placed |= dict(zip(unplaced, spare, strict=False))
    positions = [placed[role] for role in roles.headers]
    return _Layout(number + is_header, first if is_header else None, width, positions)
