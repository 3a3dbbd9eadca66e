"""Texts to answer one by one. No row is left out, so that answers can be pasted beside them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from wordknit.errors import InputError
from wordknit.formats.corpora.mediawiki import Wiki
from wordknit.formats.corpora.reading import files_in
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.lines import existing_paths, file_type
from wordknit.formats.tables.arrow import IN_MEMORY, column_texts, frame_lines, is_frame
from wordknit.formats.tables.columns import QUERIES, TEXTS, Roles, RowId
from wordknit.formats.tables.jsonl import every_record
from wordknit.formats.tables.reader import (
    DELIMITED_TYPES,
    every_row,
    has_records,
    is_a_header,
    sample_of,
    table_lines,
)
from wordknit.progress import warn


class TextRow(NamedTuple):
    text: str
    id: RowId = None


def read_texts(path: Path, encoding: str, columns: Mapping[str, str] | None) -> Iterator[TextRow]:
    """Yield the documents of a corpus. An article's id is its title, and a file's its path."""
    [path], roles = existing_paths(path), TEXTS.choosing(columns).with_ids(columns)
    rows: Iterator[TextRow]
    if path.is_dir():
        rows = chain.from_iterable(
            _rows(file, roles, encoding, file.relative_to(path).as_posix())
            for file in files_in(path)
        )
    elif detect_format(path, encoding) == Format.MEDIAWIKI:
        articles = Wiki([path], encoding).documents(path)
        rows = (TextRow(article.text, article.entity) for article in articles)
    else:
        rows = _rows(path, roles, encoding)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path} is empty: it holds no text.")
    return chain([first], rows)


def read_queries(path: Path, encoding: str, columns: Mapping[str, str] | None) -> Iterator[TextRow]:
    """Yield each line of a text file, or a cell from each row of a table."""
    rows = _rows(existing_paths(path)[0], QUERIES.choosing(columns).with_ids(columns), encoding)
    return (TextRow(row.text.strip(), row.id) for row in rows)


def texts_of(given: Iterable[Any], roles: Roles) -> Iterable[Any]:
    """Return the texts of a frame or a column, with "" for a missing one. A list stays as it is."""
    if (texts := column_texts(given)) is not None:
        return texts
    if not is_frame(given):
        return iter(given)
    rows = every_record(frame_lines(given, roles, warn), IN_MEMORY, roles, warn)
    return [row.cells[0] for row in rows]


def _rows(path: Path, roles: Roles, encoding: str, file_id: str | None = None) -> Iterator[TextRow]:
    """With `file_id`, a text file is one row."""
    rest = table_lines(path, encoding, [roles])
    opening = sample_of(rest)
    lines = chain(opening, rest)
    is_table = file_type(path) in DELIMITED_TYPES or has_records(opening, path)
    if is_table or (opening and is_a_header(opening[0], roles)):
        return (TextRow(row.cells[0], row.id) for row in every_row(lines, path, roles))
    texts = lines if file_id is None else ["".join(lines)]
    return (TextRow(text.removesuffix("\n"), file_id) for text in texts)
