"""The table reader that graphs, names and corpora share: titles, headers, columns and blank rows."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import Roles
from wordknit.formats.delimited import Dialect, Row, find_dialect, is_comment, usual_width
from wordknit.formats.jsonl import looks_like_record, read_records
from wordknit.formats.lines import file_type, read_lines
from wordknit.progress import warn

RECORD_TYPES = {".jsonl", ".ndjson", ".json"}
DELIMITED_TYPES = {".tsv", ".csv", ".tab"}

_SAMPLE_LINES = 500
_MOST_TITLE_ROWS = 50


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
        f"{excerpt((dialect.separator or ' ').join(cells))}.\n{advice}"
    )


def _find_layout(rows: Sequence[Row], path: Path, roles: Roles) -> _Layout:
    width = usual_width(rows)
    start = next((i for i, (_, cells) in enumerate(rows) if len(cells) > 1 or width == 1), 0)
    # The header is the first full row, or one of the shorter title rows before it.
    for number, cells in rows[:_MOST_TITLE_ROWS]:
        found = roles.recognise(cells)
        if len(found) == len(roles) and (len(cells) > 1 or width == 1):
            return _Layout(number + 1, cells, len(cells), [found[role] for role in roles.headers])
        if len(cells) >= width and not cells[0].startswith("#"):
            break
    number, cells = rows[start]
    for title_line, title in rows[:start]:
        if not is_comment(title):
            warn(f"{path}, line {title_line}: skipped as a title: {excerpt(title[0])}.")
    if width < len(roles):
        raise InputError.at(
            path,
            number,
            f"expected {len(roles)} columns ({roles}), found {width}: "
            f"{excerpt(' | '.join(cells))}.\nSeparate them with tabs or commas.",
        )
    found = roles.recognise(cells)
    # A lone familiar word heads its column only if it isn't also a value, as "type" can be.
    later = rows[start + 1 :]
    headed = bool(later) and any(
        (role in roles.chosen or roles.is_sure(role, cells[at]))
        and not any(cells[at] in other for _, other in later)
        for role, at in found.items()
    )
    known = (found if headed else {}) | roles.numbered()
    spare = [position for position in range(width) if position not in known.values()]
    unknown = [role for role in roles.headers if role not in known]
    unplaced = any(role in roles.chosen for role in unknown)
    outside = any(not 0 <= position < width for position in known.values())
    if unplaced or outside or (unknown and len(spare) != len(unknown)):
        raise InputError.at(path, number, roles.advice(cells))
    known |= dict(zip(unknown, spare, strict=False))
    positions = [known[role] for role in roles.headers]
    return _Layout(number + headed, cells if headed else None, width, positions)
