"""The table reader that graphs, names, corpora, tasks and test sets share."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.findings import findings, read_as
from wordknit.formats.lines import PARQUET_TYPES, SHEET_TYPES, file_type, read_lines
from wordknit.formats.tables.arrow import parquet_lines
from wordknit.formats.tables.columns import InputRow, Roles
from wordknit.formats.tables.delimited import Dialect, Row, find_dialect, is_comment
from wordknit.formats.tables.jsonl import every_record, looks_like_record, read_records
from wordknit.formats.tables.layout import Layout, find_layout
from wordknit.formats.tables.sheets import sheet_lines
from wordknit.progress import warn

RECORD_TYPES = {".jsonl", ".ndjson", ".json"} | PARQUET_TYPES
DELIMITED_TYPES = {".tsv", ".csv", ".tab"} | SHEET_TYPES

SAMPLE_LINES = 500

_SAMPLE_CHARACTERS = 1 << 22
_LONGEST_HEADER_LINE = 10_000
_MOST_WORDS_IN_A_HEADER = 3
_MOST_WORDS_IN_AN_ID = 3  # as in "# case 12"
_NUMBERED_ID = re.compile(r"#\S*\d|# \d+$")
_HEADINGS = {"abstract", "article", "contents", "document", "paragraph"}
_RULE = re.compile(r"[-:= ]{3,}|")  # under the header, in Markdown and in a database's printout


def read_table(
    path: Path, roles: Roles, encoding: str, remark: Callable[[str], None] = warn
) -> Iterator[Row]:
    """Yield each data row's line number and its cell for each role. A cell may be empty."""
    return table_rows(table_lines(path, encoding, [roles], remark), path, roles, remark)


def table_lines(
    path: Path, encoding: str, kinds: Sequence[Roles] = (), remark: Callable[[str], None] = warn
) -> Iterator[str]:
    """Yield a text file's lines, or a line for each row of a workbook or a Parquet file."""
    if file_type(path) in SHEET_TYPES:
        return sheet_lines(path, kinds, remark)
    if file_type(path) in PARQUET_TYPES:
        return parquet_lines(path, encoding, kinds, remark)
    if format := detect_format(path, encoding):
        flags = "--corpus or --graph" if format == Format.MEDIAWIKI else "--graph"
        raise InputError(f"{path} is {format}, and no table or plain text. It goes with {flags}.")
    return read_lines(path, encoding)


def table_rows(
    lines: Iterator[str], path: Path, roles: Roles, remark: Callable[[str], None] = warn
) -> Iterator[Row]:
    sample = sample_of(lines)
    if has_records(sample, path):
        yield from read_records(chain(sample, lines), path, roles, remark)
    elif any(map(str.strip, sample)):
        dialect, first_rows = find_dialect(sample, path, roles)
        is_sheet = file_type(path) in SHEET_TYPES
        found = read_as("Excel" if is_sheet else f"text separated by {dialect.name}")
        rows = dialect.rows(chain(sample, lines), path, found.skipped)
        if first_rows:
            layout = find_layout(first_rows, path, roles)
            for message in layout.remarks:
                remark(message)
            found.columns = layout.columns(roles)
            yield from _data_rows(rows, layout, dialect, path, roles)
        else:
            next(rows, None)  # raises the error that left the sample without rows, if one did


def every_row(
    lines: Iterator[str], path: Path, roles: Roles, remark: Callable[[str], None] = warn
) -> Iterator[InputRow]:
    """Like `table_rows`, but skip only comments under the header, so that each row is answered."""
    sample = sample_of(lines)
    if has_records(sample, path):
        yield from every_record(chain(sample, lines), path, roles, remark)
        return
    dialect, first_rows = find_dialect(sample, path, roles)
    rows = dialect.whole_rows(chain(sample, lines), path)
    if not first_rows:
        yield from (InputRow(number, [""] * len(roles), None) for number, _ in rows)
        return
    layout = find_layout(first_rows, path, roles, has_titles=False)
    for message in layout.remarks:
        remark(message)
    id_at = roles.id_position(layout.header or (), layout.width)
    if id_at is None and roles.id_column:
        raise InputError.at(
            path, first_rows[0][0], roles.id_advice(layout.header or first_rows[0][1])
        )
    rows = (row for row in rows if not _is_comment_among_rows(row[1], layout, id_at == 0))
    for number, cells in _filled_out(rows, layout, dialect, path, roles):
        row_id = None if id_at is None else cells[id_at] or None
        yield InputRow(number, [cells[position] for position in layout.positions], row_id)


def sample_of(lines: Iterator[str]) -> list[str]:
    """Take a file's first lines, of which the blank ones above its contents don't count."""
    sample, count, length = [], 0, 0
    for line in lines:
        sample.append(line)
        if count or line.strip():
            count, length = count + 1, length + len(line)
        if count == SAMPLE_LINES or (count > 2 and length > _SAMPLE_CHARACTERS):
            break
    return sample


def has_records(sample: list[str], path: Path) -> bool:
    opening = next(filter(None, map(str.strip, sample)), "")
    return file_type(path) in RECORD_TYPES or looks_like_record(opening)


def is_a_header(line: str, roles: Roles) -> bool:
    """A table may be named .txt. But prose has commas too, and "Abstract" before a tab."""
    cells = re.split("[\t,;|]" if roles.chosen else "\t", line[:_LONGEST_HEADER_LINE].strip())
    if len(cells) < 2 or roles.numbered or roles.chosen:
        return len(cells) > 1 and bool(roles.numbered or roles.recognise(cells))
    is_terse = all(len(cell.split()) <= _MOST_WORDS_IN_A_HEADER for cell in cells)
    named = [cells[at].lower() for at in roles.recognise(cells).values()]
    return is_terse and any(own not in _HEADINGS for own in named)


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
        if header and number == layout.first_line and all(map(_RULE.fullmatch, cells)):
            skipped["titles and comments"] += 1
            continue
        if len(cells) != layout.width:
            if _is_remark(cells, starts_with_text):
                skipped["titles and comments"] += 1
                continue
            # An empty last cell looks the same as a missing one, and is the caller's to judge.
            is_mistyped = (
                len(cells) == 1 and not starts_with_text and _has_other_separator(cells[0])
            )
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
        is_mistyped = is_unsplit and _has_other_separator(cells[0]) and not is_comment(cells)
        if any(cells[width:]) or is_mistyped:
            raise InputError.at(path, number, _wrong_width(cells, width, dialect, roles))
        if width > 1 and _repeats_header(cells, layout, path, number):
            cells = []
        yield number, cells + [""] * (width - len(cells))


def _repeats_header(cells: list[str], layout: Layout, path: Path, number: int) -> bool:
    """Files that were joined bring their headers along."""
    own, header = ([cell.lower() for cell in row] for row in (cells, layout.header or ()))
    if own != header and sorted(own) == sorted(header) and len(layout.positions) > 2:
        problem = "the header comes again in another order. Save each table as a file of its own."
        raise InputError.at(path, number, problem)
    return cells == layout.header or (own == header and len(own) > 1)


def _is_remark(cells: list[str], starts_with_text: bool) -> bool:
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
