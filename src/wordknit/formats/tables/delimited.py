"""TSV, CSV and their relatives: finding the separator, and splitting lines and list cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from wordknit.errors import InputError
from wordknit.formats.files import SHEET_TYPES, file_type
from wordknit.formats.tables.columns import Roles

Row: TypeAlias = tuple[int, list[str]]  # the number of its first line, and its cells

MOST_TITLE_ROWS = 50
MOST_COLUMNS = 65_536
LONGEST_CELL = 1 << 26

_QUOTED = r'"(?:[^"]++|"")*+"'
_QUOTED_CELL = re.compile(_QUOTED)
_QUOTED_TSV_ROW = re.compile(rf'(?:(?:{_QUOTED}|[^"\t\n]*+)(?:\t|\n?\Z))++')
_SPACED_CELL = re.compile(rf"{_QUOTED}(?!\S)|\S+")
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_STRINGS = re.compile(rf"{_STRING}(?:, *{_STRING})+")
_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^\s,]+)""")
_ESCAPE = re.compile(r"\\(x[\da-f]{2}|u[\da-fA-F]{4}|U000[\da-f]{5}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_LIST_OF_STRINGS = re.compile(r"""\[\s*+(['"].*['"]\s*)?\]""", re.DOTALL)
_MOST_LINES_IN_A_TSV_CELL = 10_000
_MOST_LINES_ABOVE_A_HEADER = 100
_LEAST_EVENNESS = 0.6


class Dialect(NamedTuple):
    separator: str
    name: str

    def rows(
        self, lines: Iterable[str], path: Path, skipped: Counter[str] | None = None
    ) -> Iterator[Row]:
        """Yield the rows that hold anything, each cell trimmed and trailing empty ones removed."""
        for number, cells in self.whole_rows(lines, path):
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells
            elif skipped is not None:
                skipped["blank rows"] += 1

    @property
    def splits_plainly(self) -> bool:
        return self in _SEPARATORS

    def cell(self, written: str) -> str:
        """Return the value of a cell that holds no separator."""
        return _unquote(written.strip()).strip()

    def whole_rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        allow_long_cells()
        rows: Iterable[Row]
        if self == _TABS:
            rows = _tab_rows(iter(lines))
        elif self == _SPACES:
            rows = enumerate(map(_between_spaces, lines), 1)
        elif self == _LITERALS:
            rows = enumerate((items_of(f"[{_unwrapped(line)}]") for line in lines), 1)
        elif self == _SHEET:
            rows = enumerate((line.split(self.separator) for line in lines), 1)
        else:
            rows = _csv_rows(lines, self.separator, path)
        for number, untrimmed in rows:
            if len(untrimmed) > MOST_COLUMNS:
                problem = f"the row has over {MOST_COLUMNS:,} cells. Put each row on its own line."
                raise InputError.at(path, number, problem)
            yield number, list(map(str.strip, untrimmed))


_TABS = Dialect("\t", "tabs")
_COMMAS = Dialect(",", "commas")
_SEMICOLONS = Dialect(";", "semicolons")
_BARS = Dialect("|", "bars")
_SPACES = Dialect(" ", "spaces")
_LITERALS = Dialect(",", "commas, in Python's quotes")
_SHEET = Dialect("\t", "columns")  # its cells hold no tab, and no quotes protect them
_SEPARATORS = (_TABS, _COMMAS, _SEMICOLONS, _BARS)


def allow_long_cells() -> None:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


def find_dialect(sample: Sequence[str], path: Path, roles: Roles) -> tuple[Dialect, list[Row]]:
    """Return the dialect under which a file's first lines make the most sense, and their rows."""
    if file_type(path) in SHEET_TYPES:
        return _SHEET, _sample_rows(_SHEET, sample, path)
    if _are_literals(sample):
        return _LITERALS, _sample_rows(_LITERALS, sample, path)
    expected = _COMMAS if file_type(path) == ".csv" else _TABS
    candidates = [expected, _TABS, _SEMICOLONS, _BARS, _COMMAS]  # a tie goes to the earlier
    parsed = {dialect: _sample_rows(dialect, sample, path) for dialect in candidates}

    def merit(dialect: Dialect) -> tuple[bool, bool, float]:
        rows = parsed[dialect]
        for at, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]):
            if roles.are_named_in(cells):
                return True, len(cells) > 1, _evenness(rows[at:], len(cells))
        width = usual_width(rows)
        evenness = _evenness(rows, width) if width > 1 else 0
        # A comma may be part of a name, but a tab hardly ever is.
        is_wide_enough = width >= len(roles) or dialect == _TABS
        return False, is_wide_enough and evenness >= _LEAST_EVENNESS, evenness

    best = max(parsed, key=merit)
    is_headed, is_table, evenness = merit(best)
    if not (is_headed or is_table):
        spaced = _sample_rows(_SPACES, sample, path)
        splits_every_line = all(len(cells) > 1 for _, cells in parsed[best])
        is_named = bool(spaced) and len(roles.recognise(spaced[0][1])) == len(spaced[0][1])
        fits = usual_width(spaced) - len(roles) in (0, int(is_named))  # R adds row numbers
        fits |= len(roles.numbered) == len(roles) < usual_width(spaced)
        if fits and len(roles) > 1 and parsed[expected] and not splits_every_line:
            return _SPACES, spaced
        if len(roles) == 1 or not evenness:
            best = expected
    return best, parsed[best]


def opening_rows(sample: Sequence[str], path: Path) -> Iterator[tuple[Dialect, Row]]:
    """Yield the rows that may be a header under any separator: all above them are narrower."""
    for dialect in [_SHEET] if file_type(path) in SHEET_TYPES else _SEPARATORS:
        widest = 1
        for number, cells in _sample_rows(dialect, sample[:_MOST_LINES_ABOVE_A_HEADER], path):
            if len(cells) > widest and not cells[0].startswith("# "):
                widest = len(cells)
                yield dialect, (number, cells)


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells, discounting lone cells, which titles also are."""
    widths = Counter(len(cells) for _, cells in rows if not is_comment(cells))
    return max(
        widths, key=lambda width: (widths[width] / (2 if width == 1 else 1), width), default=0
    )


def is_comment(cells: Sequence[str]) -> bool:
    """Markdown's fences count too, which come along when a table is pasted."""
    return len(cells) == 1 and cells[0].startswith(("#", "```")) and "\n" not in cells[0]


def _evenness(rows: Sequence[Row], width: int) -> float:
    return sum(len(cells) == width for _, cells in rows) / len(rows)


def _sample_rows(dialect: Dialect, sample: Sequence[str], path: Path) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # the sample may end inside a quoted cell
        rows.extend(dialect.rows(sample, path))
    return rows


def _are_literals(sample: Sequence[str]) -> bool:
    """Rows such as ('a', 'b'), as Python prints them. With double quotes alone, it is CSV."""
    rows = [line for line in sample if _unwrapped(line)]
    is_csv = all(line.lstrip().startswith('"') for line in rows)
    return not is_csv and all(_STRINGS.fullmatch(_unwrapped(line)) for line in rows)


def _unwrapped(line: str) -> str:
    return line.strip().lstrip("[(").rstrip(",)]")


def _between_spaces(line: str) -> list[str]:
    return list(map(_unquote, _SPACED_CELL.findall(line))) if '"' in line else line.split()


def _csv_rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
    edge, number = re.escape(separator), 1
    padded_cell = re.compile(rf'((?:^|{edge}) *+"(?:[^"]++|"")*+"?)(?: ++(?={edge}|$))?')

    def trimmed() -> Iterator[str]:
        """The strict reader takes no space after a closing quote."""
        for at, line in enumerate(lines, 1):
            if '" ' in line:
                opening = '"' * (at > number)  # a row's later lines start inside a quoted cell
                line = padded_cell.sub(r"\1", opening + line)[len(opening) :]
            yield line

    reader = csv.reader(trimmed(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        within = f"within {LONGEST_CELL:,} characters" if "limit" in str(error) else "at its end"
        problem = f"a cell opens with a quote that does not close {within}."
        advice = 'Wrap the whole cell in quotes, and double each quote inside it ("").'
        raise InputError.at(path, number, f"{problem}\n{advice}") from None


def _tab_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Split at tabs. Most TSV is written without quoting, so a stray quote is text.

    Quotes protect a tab or a line break only where that mends a row that is otherwise ragged.
    """
    ahead: deque[str] = deque()
    number = width = filled = 0  # the most cells so far, and the most without trailing tabs
    while line := ahead.popleft() if ahead else next(lines, ""):
        number += 1
        cells = line.split("\t")
        if '"' in line:
            joined = _lines_until_quotes_close(line, ahead, lines)
            if mended := _mended_row(joined, width, filled):
                yield number, mended
                for _ in joined[1:]:
                    ahead.popleft()
                    number += 1
                continue
            cells = [_unquote(cell.strip()) for cell in cells]
        if len(cells) > filled and line.strip():
            width, filled = max(width, len(cells)), max(filled, _filled_cells(line))
        yield number, cells


def _lines_until_quotes_close(line: str, ahead: deque[str], lines: Iterator[str]) -> list[str]:
    joined, quotes = [line], line.count('"')
    while quotes % 2 and len(joined) < _MOST_LINES_IN_A_TSV_CELL:
        if len(ahead) < len(joined):
            if not (following := next(lines, "")):
                break
            ahead.append(following)
        joined.append(ahead[len(joined) - 1])
        quotes += joined[-1].count('"')
    return joined


def _mended_row(joined: list[str], width: int, filled: int) -> list[str] | None:
    lines = list(filter(str.strip, joined))
    is_even = _all_are({line.count("\t") + 1 for line in lines}, width)
    if len(joined) > 1:
        trimmed = set(map(_filled_cells, lines))
        is_even = (is_even and width != 1) or (_all_are(trimmed, filled) and trimmed != {1})
    if is_even:
        return None
    if len(row := "".join(joined)) > LONGEST_CELL or not _QUOTED_TSV_ROW.fullmatch(row):
        return None
    cells = next(csv.reader(joined, delimiter="\t"))
    fits = width in (0, len(cells)) or (len(cells) >= filled and not any(cells[filled:]))
    return cells if fits else None


def _all_are(widths: set[int], known: int) -> bool:
    """For the first row nothing is known, and any one width will do."""
    return widths == {known} if known else len(widths) == 1


def _filled_cells(line: str) -> int:
    return line.rstrip().count("\t") + 1


def _unquote(cell: str) -> str:
    """Quotes around nothing but space are not a writer's: they are all that the cell has."""
    is_quoted = _QUOTED_CELL.fullmatch(cell) and not cell[1:-1].isspace()
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def values_in(cell: str, separator: str) -> list[str]:
    """Split a cell that holds several names, between separators or as a list."""
    return items_of(cell) if _LIST_OF_STRINGS.fullmatch(cell) else cell.split(separator)


def items_of(cell: str) -> list[str]:
    """Split a cell at its spaces, or as the list that JSON, pandas or NumPy wrote into it."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return cell.replace("\x02", " ").split()  # PaddleNLP's separator
    items = map("".join, _ITEM.findall(cell[1:-1]))
    return [_unescaped(item) if "\\" in item else item for item in items]


def _unescaped(item: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    # JSON writes an emoji as two escapes.
    halves = _ESCAPE.sub(character, item).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "replace")
