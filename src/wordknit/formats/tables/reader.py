"""The table reader that graphs, names, corpora, tasks and test sets share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, tee
from pathlib import Path
from typing import Any, NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.files import DELIMITED_TYPES, RECORD_TYPES, SHEET_TYPES, file_type
from wordknit.formats.findings import findings, read_as
from wordknit.formats.tables.bulk import Column, remaining_columns
from wordknit.formats.tables.columns import InputRow, Remark, Roles
from wordknit.formats.tables.delimited import Dialect, Row, find_dialect, is_comment, opening_rows
from wordknit.formats.tables.ids import is_an_id, with_whole_ids
from wordknit.formats.tables.jsonl import Record, json_records, looks_like_record, opening_record
from wordknit.formats.tables.layout import Layout, find_layout
from wordknit.formats.tables.records import every_record, format_of, record_cells, with_gaps
from wordknit.formats.tables.refusals import id_advice
from wordknit.progress import warn

ROWS_BEFORE_BULK = 1_000

_LEAST_BYTES_IN_BULK = 1 << 18  # less is read in the time that importing Arrow takes
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 22
_LONGEST_HEADER_LINE = 10_000
_MOST_WORDS_IN_A_HEADER = 3
_MOST_WORDS_IN_AN_ID = 3  # as in "# case 12"
_NUMBERED_ID = re.compile(r"#\S*\d|# \d+$")
_SEPARATOR = re.compile("[\t,;| ]")
_HEADINGS = {"abstract", "article", "contents", "document", "paragraph"}
_RULE = re.compile(r"[-:= ]{3,}|")  # under the header, in Markdown and in a database's printout


class Header(NamedTuple):
    cells: Sequence[str]  # or the keys of the first record
    dialect: Dialect | None = None
    first_line: int = 0  # of the data


class Table:
    """One pass over lines of text, or over the `typed` records of Parquet or a frame."""

    def __init__(
        self,
        path: Path,
        lines: Iterable[str] = (),
        remark: Remark = warn,
        typed: Iterator[Record] | None = None,
        encoding: str | None = None,
    ) -> None:
        """`encoding` is given if `lines` are those of the file at `path`."""
        self.path, self.remark, self.typed = path, remark, typed
        self.is_headless = False  # known once `rows` has begun
        self._rest: Iterable[str] = iter(lines)
        self._encoding, self._lines_split = encoding, 0
        self._shape: tuple[Dialect, Layout] | None = None

    @cached_property
    def sample(self) -> list[str]:
        """The first lines, of which the blank ones above the contents don't count."""
        sample, count, length = [], 0, 0
        for line in self._rest:
            sample.append(line)
            if count or line.strip():
                count, length = count + 1, length + len(line)
            if count == _SAMPLE_LINES or (count > 2 and length > _SAMPLE_CHARACTERS):
                break
        return sample

    @cached_property
    def has_records(self) -> bool:
        first = next(filter(None, map(str.strip, self.sample)), "")
        return bool(self.typed) or file_type(self.path) in RECORD_TYPES or looks_like_record(first)

    def first_record(self) -> Any:
        if not self.typed:
            return opening_record(self.sample)
        self.typed, ahead = tee(self.typed)
        return next((record for *_, record in ahead if record), {})

    def first_keys(self) -> list[str] | None:
        """Return the keys of the first record, or None if the records are lists."""
        first = self.first_record()
        if self.typed or first:
            return list(first) if isinstance(first, dict) else None
        is_list = re.match(r"\s*\[\s*\[", "".join(self.sample))
        has_lists = is_list or sum(line.startswith("[") for line in self.sample) > 1
        return None if has_lists else []

    def headers(self) -> list[Header]:
        """Return what may be the header, for a layout that is known by its exact names."""
        if self.has_records:
            return [Header(self.first_keys() or ())]
        rows = opening_rows(self.sample, self.path)
        return [Header(cells, dialect, number + 1) for dialect, (number, cells) in rows]

    def is_delimited(self, roles: Roles) -> bool:
        """Tell a table from plain text, by its ending or else by its header."""
        is_named = file_type(self.path) in DELIMITED_TYPES
        return is_named or any(_is_a_header(line, roles) for line in self.sample[:1])

    def lines(self) -> Iterator[str]:
        return chain(self.sample, self._rest)

    def load(self) -> list[str]:
        """Return all the lines, and keep them for further passes."""
        lines = list(self.lines())
        self._rest = lines[len(self.sample) :]
        return lines

    def records(self, roles: Roles, every_row: bool = False) -> Iterator[Record]:
        """With `every_row`, blank rows come too."""
        if self.typed:
            return (record for record in self.typed if every_row or record[1] != "")
        has_one_text = len(roles) == 1 and not roles.numbered and file_type(self.path) == ".json"
        return json_records(self.lines(), self.path, every_row, has_one_text)

    def rows(self, roles: Roles) -> Iterator[Row]:
        """Yield each data row's line number and its cell for each role. A cell may be empty."""
        ids = [at for at, role in enumerate(roles.headers) if is_an_id(role, roles)]
        return with_whole_ids(self._rows(roles), ids)

    def _rows(self, roles: Roles) -> Iterator[Row]:
        path = self.path
        if self.has_records and roles.has_gaps:
            yield from with_gaps(self.records(roles), path, roles)
        elif self.has_records:
            for number, cells, _, keys in record_cells(self.records(roles), path, roles):
                self.is_headless = not keys
                yield number, cells
        elif any(map(str.strip, self.sample)):
            dialect, first_rows = find_dialect(self.sample, path, roles)
            rows = self._split(dialect)
            if first_rows:
                layout = find_layout(first_rows, path, roles, self.remark)
                findings().columns, self.is_headless = layout.columns(roles), not layout.header
                self._shape = dialect, layout
                yield from _data_rows(rows, layout, dialect, path, roles)
            else:
                next(rows, None)  # raises the error that left the sample without rows, if one did

    def columns_after(
        self, line: int, clean: Callable[[str], str], cells_repeat: bool
    ) -> list[Column] | None:
        """Return all that `rows` has yet to yield, if that is much and plain. It is at `line`."""
        is_settled = line == self._lines_split  # it holds back no row, and is within no quotes
        if not (is_settled and self._encoding and self._shape and self._shape[0].splits_plainly):
            return None
        if self.path.stat().st_size < _LEAST_BYTES_IN_BULK:
            return None
        return remaining_columns(self.path, self._encoding, line, *self._shape, clean, cells_repeat)

    def whole_rows(self, header: Header) -> Iterator[tuple[int, Any]]:
        """Yield each record, or all the cells of each row under one of `headers`."""
        roles, width = Roles(dict.fromkeys(header.cells, ())), len(header.cells)
        if not header.dialect:
            read_as(format_of(self.path))
            return ((number, record) for number, _, record in self.records(roles))
        layout = Layout(header.first_line, list(header.cells), width, list(range(width)))
        return _data_rows(self._split(header.dialect), layout, header.dialect, self.path, roles)

    def _split(self, dialect: Dialect) -> Iterator[Row]:
        is_sheet = file_type(self.path) in SHEET_TYPES
        found = read_as("Excel" if is_sheet else f"text separated by {dialect.name}")
        return dialect.rows(self._counted_lines(), self.path, found.skipped)

    def _counted_lines(self) -> Iterator[str]:
        for number, line in enumerate(self.lines(), 1):
            self._lines_split = number
            yield line

    def every_row(self, roles: Roles) -> Iterator[InputRow]:
        """Like `rows`, but skip only comments under the header, so that each row is answered."""
        path = self.path
        if self.has_records:
            yield from every_record(self.records(roles, True), path, roles)
            return
        dialect, first_rows = find_dialect(self.sample, path, roles)
        rows = dialect.whole_rows(self.lines(), path)
        if not first_rows:
            yield from (InputRow(number, [""] * len(roles), None) for number, _ in rows)
            return
        layout = find_layout(first_rows, path, roles, self.remark, has_titles=False)
        id_at = roles.id_position(layout.header or (), layout.width)
        if id_at is None and roles.id_column:
            (number, first), *later = first_rows
            advice = id_advice(roles, layout.header or first, (cells for _, cells in later))
            raise InputError.at(path, number, advice)
        rows = (row for row in rows if not _is_comment_among_rows(row[1], layout, id_at == 0))
        for number, cells in _filled_out(rows, layout, dialect, path, roles):
            row_id = None if id_at is None else cells[id_at] or None
            yield InputRow(number, [cells[position] for position in layout.positions], row_id)


def _is_a_header(line: str, roles: Roles) -> bool:
    """A table may be named .txt. But prose has commas too, and "Abstract" before a tab."""
    cells = re.split("[\t,;|]" if roles.chosen else "\t", line[:_LONGEST_HEADER_LINE].strip())
    if len(cells) < 2 or roles.numbered or roles.chosen:
        return len(cells) > 1 and bool(roles.numbered or roles.recognise(cells))
    is_terse = all(len(cell.split()) <= _MOST_WORDS_IN_A_HEADER for cell in cells)
    named = [cells[at].lower() for at in roles.recognise(cells).values()]
    return is_terse and not _HEADINGS.issuperset(named)


def _data_rows(
    rows: Iterator[Row], layout: Layout, dialect: Dialect, path: Path, roles: Roles
) -> Iterator[Row]:
    starts_with_text = layout.positions[0] == 0 and not {"text", "tokens"}.isdisjoint(roles.headers)
    skipped = findings().skipped
    header = [cell.lower() for cell in layout.header or ()]
    for number, cells in rows:
        if number < layout.first_line:
            skipped["titles and comments"] += not (header and number == layout.first_line - 1)
            continue
        if cells[0].lower() in header and _repeats_header(cells, layout, path, number):
            skipped["repeats of the header"] += 1
            continue
        is_rule = header and number == layout.first_line and all(map(_RULE.fullmatch, cells))
        is_ragged = len(cells) != layout.width
        if is_rule or (is_ragged and _is_comment_among_data(cells, starts_with_text)):
            skipped["titles and comments"] += 1
            continue
        if is_ragged:
            # An empty last cell looks the same as a missing one, and is the caller's to judge.
            is_mistyped = len(cells) == 1 and not starts_with_text and _SEPARATOR.search(cells[0])
            if len(cells) > layout.width or is_mistyped:
                raise InputError.at(path, number, _wrong_width(cells, layout.width, dialect, roles))
            cells += [""] * (layout.width - len(cells))
        yield number, [cells[position] for position in layout.positions]


def _filled_out(
    rows: Iterator[Row], layout: Layout, dialect: Dialect, path: Path, roles: Roles
) -> Iterator[Row]:
    """Yield each row at the table's width. Empty lines after the last are no rows."""
    width, is_sheet = layout.width, file_type(path) in SHEET_TYPES
    empty_lines: list[int] = []
    for number, cells in rows:
        is_rule = number == layout.first_line and dialect.separator == "|" and any(cells)
        if number < layout.first_line or (is_rule and all(map(_RULE.fullmatch, cells))):
            continue
        # In a table of one column, an empty line is how an empty cell is saved.
        if not any(cells) and (is_sheet or len(cells) <= 1 < width):
            empty_lines.append(number)
            continue
        yield from ((line, [""] * width) for line in empty_lines)
        empty_lines.clear()
        is_unsplit = len(cells) == 1 and layout.positions[0] > 0 and not is_sheet
        is_mistyped = is_unsplit and _SEPARATOR.search(cells[0]) and not is_comment(cells)
        if any(cells[width:]) or is_mistyped:
            raise InputError.at(path, number, _wrong_width(cells, width, dialect, roles))
        if width > 1 and _repeats_header(cells, layout, path, number):
            cells = []
        yield number, cells + [""] * (width - len(cells))


def _repeats_header(cells: list[str], layout: Layout, path: Path, number: int) -> bool:
    """Files that were joined bring their headers along."""
    names, header = ([cell.lower() for cell in row] for row in (cells, layout.header or ()))
    if names != header and sorted(names) == sorted(header) and len(layout.positions) > 2:
        problem = "the header comes again in another order. Save each table as a file of its own."
        raise InputError.at(path, number, problem)
    return cells == layout.header or (names == header and len(names) > 1)


def _is_comment_among_data(cells: list[str], starts_with_text: bool) -> bool:
    """A text may open with a hashtag, and a comment may hold the separator."""
    if starts_with_text:
        return is_comment(cells) and not re.match(r"#\w", cells[0])
    return is_comment(cells) or cells[0].startswith("# ")


def _is_comment_among_rows(cells: list[str], layout: Layout, starts_with_id: bool) -> bool:
    """An id or a text may open with "#" too, and a needless answer is better than a lost one."""
    if not is_comment(cells[:1]) or _NUMBERED_ID.match(first := cells[0]):
        return False
    is_tag, is_too_wide = re.match(r"#\w", first), any(cells[layout.width :])
    is_ragged = is_too_wide or len(cells) < layout.width
    if layout.positions[0] == 0:
        return is_ragged and not is_tag
    if is_tag:
        return is_too_wide or len(cells) == 1
    is_prose = starts_with_id and len(first.split()) > _MOST_WORDS_IN_AN_ID
    return is_ragged or is_prose or not any(cells[1:])


def _wrong_width(cells: list[str], width: int, dialect: Dialect, roles: Roles) -> str:
    advice = f"Separate the cells with {dialect.name}."
    if len(cells) > width:
        advice = "Wrap a cell that holds the separator in quotes."
    return (
        f"expected {width} cells separated by {dialect.name} ({roles}), found {len(cells)}: "
        f"{excerpt(dialect.separator.join(cells))}.\n{advice}"
    )
