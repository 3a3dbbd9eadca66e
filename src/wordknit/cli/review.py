"""Suggested facts as a table for review. `--graph` reads back the rows that are left in it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from wordknit import store
from wordknit.entities.prediction.reasons import in_a_line
from wordknit.entities.prediction.suggestion import Suggestion
from wordknit.errors import SettingsError
from wordknit.formats.files import file_type, write_rows
from wordknit.formats.vectors.tables import as_text
from wordknit.overwrite import check_can_replace, guarded_files
from wordknit.progress import printable

Row: TypeAlias = list[str | float]

_HEADER = ["probability", "head_name", "relation_name", "tail_name", "reasons"]
_HEADER += ["head", "relation", "tail"]
_WIDTHS = [11, 32, 24, 32, 100]  # of the first columns, in characters
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def text_rows(suggestions: Iterable[Suggestion]) -> Iterator[list[str]]:
    """Yield a header and the rows, in which no cell can be taken for a formula."""
    yield list(_HEADER)
    for probability, *texts in _rows(suggestions):
        yield [f"{probability:.3f}", *(as_text(str(text)) for text in texts)]


def check_table(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".xlsx" and file_type(path) not in _SEPARATORS:
        raise SettingsError(f"--output writes a table, so {path} must end in .xlsx, .csv or .tsv.")
    check_can_replace([path], overwrite)


def write_table(suggestions: Iterable[Suggestion], path: Path, overwrite: bool) -> None:
    with guarded_files([path], overwrite):
        if path.suffix.lower() == ".xlsx":
            _write_workbook(_rows(suggestions), path)
            return
        header, *rows = text_rows(suggestions)
        header[0] = "\N{BYTE ORDER MARK}" + header[0]  # or Excel would misread UTF-8
        write_rows(path, [header, *rows], delimiter=_SEPARATORS[file_type(path)])


def _rows(suggestions: Iterable[Suggestion]) -> Iterator[Row]:
    for one in suggestions:
        words = one.head_name, one.relation_name, one.tail_name, in_a_line(one.reasons)
        one_line = (" ".join(text.split()) for text in words)
        yield [round(one.probability, 3), *one_line, one.head, one.relation, one.tail]


def _write_workbook(rows: Iterable[Row], path: Path) -> None:
    """Its cells have types, so an id such as 007 or MARCH1 stays as it is."""
    from openpyxl import Workbook

    sheet = (book := Workbook()).worksheets[0]
    sheet.append(_HEADER)
    for probability, *texts in rows:
        sheet.append([probability, *(printable(str(text)) for text in texts)])
    for cells in sheet.iter_rows(min_col=2):
        for cell in cells:
            cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula
    for letter, width in zip("ABCDE", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.freeze_panes = "A2"
    with store.replacing_file(path) as draft:
        book.save(draft)
