"""TSV, CSV and their relatives: finding the separator, and splitting lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from wordknit.errors import InputError
from wordknit.formats.columns import Roles
from wordknit.formats.lines import LONGEST_LINE, file_type

Row: TypeAlias = tuple[int, list[str]]  # the number of its first line, and its cells

_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class Dialect:
    separator: str | None  # None is any run of spaces
    name: str
    csv_quoting: bool  # whether quotes can protect a separator or a line break

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        """Yield the rows that hold anything, each cell trimmed and trailing empty ones removed."""
        for number, cells in self._parse(lines, path) if self.csv_quoting else self._split(lines):
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells

    def _split(self, lines: Iterable[str]) -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            cells = [cell.strip() for cell in line.split(self.separator)]
            yield number, [_unquote(cell) for cell in cells] if '"' in line else cells

    def _parse(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        reader = csv.reader(
            lines, delimiter=self.separator or " ", skipinitialspace=True, strict=True
        )
        number = 1
        try:
            for cells in reader:
                yield number, [cell.strip() for cell in cells]
                number = reader.line_num + 1
        except csv.Error:
            raise InputError.at(
                path,
                number,
                "a cell opens with a quote that does not close at its end.\n"
                'Wrap the whole cell in quotes, and double each quote inside it ("").',
            ) from None


# Most TSV files are written without quoting, so a stray quote in them is text.
_TABS = Dialect("\t", "tabs", csv_quoting=False)
_QUOTED_TABS = Dialect("\t", "tabs", csv_quoting=True)
_COMMAS = Dialect(",", "commas", csv_quoting=True)
_SEMICOLONS = Dialect(";", "semicolons", csv_quoting=True)
_BARS = Dialect("|", "bars", csv_quoting=True)
_SPACES = Dialect(None, "spaces", csv_quoting=False)


def find_dialect(sample: Sequence[str], path: Path, roles: Roles) -> tuple[Dialect, list[Row]]:
    """Return the dialect under which a file's first lines make the most sense, and their rows."""
    candidates = [_TABS, _QUOTED_TABS, _SEMICOLONS, _BARS, _COMMAS]  # a tie goes to the first
    if file_type(path) == ".csv":
        candidates.insert(2, candidates.pop())
    parsed = {dialect: _sample_rows(dialect, sample, path) for dialect in candidates}

    def merit(dialect: Dialect) -> tuple[bool, bool, float]:
        rows = parsed[dialect]
        width = usual_width(rows)
        headed = any(len(roles.recognise(cells)) == len(roles) for _, cells in rows[:20])
        even = sum(len(cells) == width for _, cells in rows) / max(len(rows), 1)
        return (
            headed,
            width > 1 and (width >= len(roles) or dialect.separator == "\t"),
            even if width > 1 else 0,
        )

    best = max(candidates, key=merit)
    if not any(merit(best)) and len(roles) > 1:
        spaced = _sample_rows(_SPACES, sample, path)
        if usual_width(spaced) == len(roles):
            return _SPACES, spaced
    return best, parsed[best]


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells, discounting lone cells, which titles also are."""
    widths = Counter(len(cells) for _, cells in rows if not is_comment(cells))
    return max(
        widths, key=lambda width: (widths[width] / (3 if width == 1 else 1), width), default=0
    )


def is_comment(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith("#")


def _sample_rows(dialect: Dialect, sample: Sequence[str], path: Path) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # the sample may end inside a quoted cell
        for row in dialect.rows(sample, path):
            rows.append(row)
    return rows


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _WHOLLY_QUOTED.fullmatch(cell) else cell
