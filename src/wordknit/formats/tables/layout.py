"""Telling from a table's first rows where its data starts and which column plays each role."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.tables.columns import GRAPH_FROM_NAMES, PLAIN_EXAMPLES, Remark, Roles
from wordknit.formats.tables.delimited import MOST_TITLE_ROWS, Row, usual_width
from wordknit.formats.tables.refusals import column_advice, flags, shown

_MOST_FULL_TITLE_ROWS = 3  # a title with commas in it can be as wide as the table
_LEAST_WORDS_IN_A_TEXT = 4
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


class Layout(NamedTuple):
    first_line: int  # of the data
    header: list[str] | None
    width: int
    positions: list[int]  # of each role's column

    def columns(self, roles: Roles) -> dict[str, str]:
        """Return each role's header, or else its column's number."""
        return {
            role: _cell(self.header or [], at) or str(at + 1)
            for role, at in zip(roles.headers, self.positions, strict=True)
        }


def find_layout(
    rows: Sequence[Row], path: Path, roles: Roles, remark: Remark, has_titles: bool = True
) -> Layout:
    """Without `has_titles`, a table that has no header starts on the first line."""
    width = usual_width(rows)
    remarks: list[str] = []  # on what is skipped, unless the table is refused
    start = find_full_header(rows, width, roles)
    if start is None:
        start = _first_data_row(rows, width, roles)
        remarks += [
            f"{path}, line {number}: skipped as a title: {excerpt(' '.join(cells))}."
            for number, cells in rows[:start]
            if not cells[0].startswith(("#", "```"))
        ]
        is_header = _is_partial_header(rows[start:], roles) or _is_pandas_header(rows[start:])
        is_header |= any(map(roles.names_the_id, rows[start][1]))
        is_header &= not roles.is_headless
        if not (has_titles or is_header):
            remarks.clear()
    else:
        if _has_row_names(rows[start:]):
            rows = [*rows[:start], (rows[start][0], ["", *rows[start][1]]), *rows[start + 1 :]]
        is_header, width = True, len(rows[start][1])
    number, first = rows[start]
    if width < len(roles):
        hint = f" {GRAPH_FROM_NAMES}" if width == 1 and "relation" in roles.headers else ""
        if width == 2 and "relation" in roles.headers:
            hint = " If the edges have no relation, add --columns relation=none."
        found = f"found {width}: {excerpt(' | '.join(first))}"
        problem = f"expected {len(roles)} columns ({roles}), {found}"
        raise InputError.at(path, number, f"{problem}.\nSeparate them with tabs or commas.{hint}")
    placed, data = (
        roles.positions(first if is_header else ()),
        [row for _, row in rows[start + 1 :]],
    )
    if beyond := {role: at + 1 for role, at in placed.items() if not 0 <= at < width}:
        problem = f"the columns are numbered from 1 to {width}, so {flags(beyond)} names none."
        raise InputError.at(path, number, problem + shown([first, *data]))
    if len(placed) < len(roles):
        placed |= _place_the_rest(rows[start:], width, placed, roles, is_header) or {}
    if len(placed) < len(roles) or (is_header and roles.rivals(first)):
        raise InputError.at(path, number, column_advice(roles, first, data))
    if not (is_header or roles.is_headless or roles.numbered):
        _check_first_row_is_data(rows[start:], path, roles)
    for message in remarks:
        remark(message)
    positions = [placed[role] for role in roles.headers]
    first_line = number + is_header if has_titles or is_header else 1
    return Layout(first_line, first if is_header else None, width, positions)


def find_full_header(rows: Sequence[Row], width: int, roles: Roles) -> int | None:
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


def _first_data_row(rows: Sequence[Row], width: int, roles: Roles) -> int:
    """Return the place of the first row that is no title or comment."""
    for at, ((number, cells), (next_number, _)) in enumerate(pairwise(rows)):
        is_narrow = len(cells) < width
        is_title = is_narrow and (len(cells) == 1 or next_number > number + 1)
        is_comment = len(roles) > 1 and cells[0].startswith("#" if is_narrow else "# ")
        if not (is_title or is_comment):
            return at
    return len(rows) - 1


def _is_partial_header(rows: Sequence[Row], roles: Roles) -> bool:
    """One sure name or two likely ones make a header, unless they turn up as values too."""
    (_, first), later = rows[0], rows[1:]
    names = {
        role: first[at]
        for role, at in roles.recognise(first).items()
        if not any(first[at] in cells for _, cells in later)
    }
    is_sure = any(roles.is_sure(role, name) for role, name in names.items())
    return bool(later) and (is_sure or len(names) > 1)


def _is_pandas_header(rows: Sequence[Row]) -> bool:
    """pandas numbers the columns that have no name, and leaves its index without one."""
    first = rows[0][1]
    has_words = any(not cell.isdecimal() for _, cells in rows[1:2] for cell in cells)
    return _has_index(rows) or (has_words and first == list(map(str, range(len(first)))))


def _has_index(rows: Sequence[Row]) -> bool:
    numbers = [cells[0] for _, cells in rows[1:]]
    is_counting = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
    return not rows[0][1][0] and bool(numbers) and is_counting


def _has_row_names(rows: Sequence[Row]) -> bool:
    """R numbers the rows, in a column that its header leaves out."""
    (number, header), *data = rows
    is_wider = all(len(cells) == len(header) + 1 for _, cells in data)
    return is_wider and _has_index([(number, [""]), *data])


def _place_the_rest(
    rows: Sequence[Row], width: int, placed: dict[str, int], roles: Roles, is_header: bool
) -> dict[str, int] | None:
    used = {at for _, cells in rows for at, cell in enumerate(cells[:width]) if cell}
    spare = sorted(used - set(placed.values()))
    if len(spare) > len(roles) - len(placed) and spare[0] == 0 and _has_index(rows):
        del spare[0]
    header = [_cell(rows[0][1], at) for at in range(width)]
    has_names = is_header and not all(header[at].isdecimal() for at in spare)
    rest = roles.by_elimination(header if has_names else (), placed, spare)
    # Numbers under an unfamiliar header are more likely weights than relations.
    if rest and has_names and "relation" in rest:
        relations = (_cell(cells, rest["relation"]) for _, cells in rows[1:])
        return None if all(map(_NUMBER.fullmatch, relations)) else rest
    return rest


def _check_first_row_is_data(rows: Sequence[Row], path: Path, roles: Roles) -> None:
    """One word above a column of sentences may be a header in the user's own words."""
    (number, [first, *_]), *later = rows
    if len(roles) > 1 or not later or not first.isidentifier():
        return
    are_texts = all(len(cells[0].split()) >= _LEAST_WORDS_IN_A_TEXT for _, cells in later)
    if are_texts or "text" in PLAIN_EXAMPLES.recognise([first]):
        raise InputError.at(
            path,
            number,
            f"cannot tell whether the first row is a header.{shown(cells for _, cells in rows)}\n"
            f"If it is, add {flags({str(roles): first})}. If not, add --columns header=none.",
        )


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
