"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from wordknit.errors import InputError, excerpt
from wordknit.formats.files import open_seekable
from wordknit.formats.tables.columns import Remark, Roles
from wordknit.formats.tables.delimited import MOST_TITLE_ROWS
from wordknit.runtime.memory import check_memory

_MOST_ROWS = 1 << 20  # Excel's own limit


def sheet_lines(path: Path, layouts: Sequence[Roles], remark: Remark) -> Iterator[str]:
    """Yield the rows of the sheet that best fits one of `layouts`, with tabs between cells."""
    from openpyxl import load_workbook

    with open_seekable(path) as file:
        parts = ZipFile(file).infolist()
        held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
        check_memory(held, f"Unpacking {path}", "Save the sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # of styles that it cannot read
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if any(map(any, _rows(sheet, path)))]
        if not sheets:
            return
        best = max(sheets, key=lambda sheet: _fit(sheet, path, layouts))
        if others := [sheet.title for sheet in sheets if sheet is not best]:
            remark(
                f"{path}: reading the sheet {best.title!r}, and not {excerpt(', '.join(others))}. "
                "To read another, save it as a file of its own."
            )
        yield from ("\t".join(cells) + "\n" for cells in _rows(best, path))


def _fit(sheet: Any, path: Path, layouts: Sequence[Roles]) -> tuple[bool, ...]:
    """Tell whether a sheet is visible, has a fitting header, and is wide enough."""
    opening = list(islice(_rows(sheet, path), MOST_TITLE_ROWS))
    pairs = [(roles, cells) for roles in layouts for cells in opening]
    return (
        sheet.sheet_state == "visible",
        any(roles.are_named_in(cells) for roles, cells in pairs),
        any(sum(map(bool, cells)) >= len(roles) for roles, cells in pairs),
    )


def _rows(sheet: Any, path: Path) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MOST_ROWS:
            raise InputError(f"{path} has a sheet of over {_MOST_ROWS:,} rows. Save it as CSV.")
        yield [_shown(value).replace("\t", " ") for value in values]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel keeps
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).replace("_x000D_", "")  # Excel's carriage return
