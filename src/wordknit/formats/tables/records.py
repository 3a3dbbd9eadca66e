"""Finding each role's value in records, whether they come from JSON or from Arrow."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import tee
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.files import PARQUET_TYPES, file_type
from wordknit.formats.findings import read_as
from wordknit.formats.tables.columns import LIST_SEPARATOR, InputRow, Roles, RowId
from wordknit.formats.tables.delimited import Row
from wordknit.formats.tables.jsonl import IntegerText, Record
from wordknit.formats.tables.memory import IN_MEMORY
from wordknit.formats.tables.refusals import column_advice, id_advice
from wordknit.text.characters import well_formed

_LONGEST_INTEGER = 100
_LETTER = re.compile(r"[^\W\d_]")


def record_cells(
    records: Iterable[Record], path: Path, roles: Roles, may_be_blank: bool = False
) -> Iterator[tuple[int, list[str], object, Sequence[str]]]:
    """Yield each record's line number, its cell for each role, itself and its keys."""
    seen, width = read_as(format_of(path)), len(roles)
    positions, columns = lru_cache(roles.positions), lru_cache(roles.columns)
    rivals = lru_cache(roles.rivals)
    header: tuple[str, ...] = ()
    index = -1  # among those that are not blank
    for number, line, record in records:
        if may_be_blank and (
            not (record or isinstance(record, bool))
            or (isinstance(record, dict) and len(positions(tuple(record))) < width)
        ):
            yield number, [""] * width, record, ()
            continue
        index += 1
        if index == 0 and is_header(record, roles):
            header = tuple(record)
            continue
        if isinstance(record, dict):
            keys, values = tuple(record), list(record.values())
        else:
            values = record if isinstance(record, list) else [record]
            keys = header if len(values) == len(header) else ()
        if keys or roles.numbered:
            if not (found := columns(keys, len(values))) or rivals(keys):
                raise InputError.at(path, number, column_advice(roles, keys, [values]))
            values = [values[at] for at in found.values()]
            if keys and index == bool(header):
                seen.columns = {role: keys[at] for role, at in found.items()}
        cells: list[Any] = [_cell(value, roles) for value in values]
        if len(cells) != width or None in cells:
            wanted = "a JSON object with a string" if line else "one value"
            shown = excerpt((line or json.dumps(record, ensure_ascii=False)).strip())
            problem = f"expected {wanted} for each of: {roles}.\nThe line is {shown}."
            raise InputError.at(path, number, problem)
        yield number, cells, record, keys


def format_of(path: Path) -> str:
    if path == IN_MEMORY:
        return "rows in memory"
    return "Parquet" if file_type(path) in PARQUET_TYPES else "JSON"


def with_gaps(records: Iterable[Record], path: Path, roles: Roles) -> Iterator[Row]:
    """Yield empty cells for a record that lacks a role, as long as some record has them all."""
    records, ahead = tee(records)
    _check_keys(ahead, path, roles)
    del ahead
    return ((number, cells) for number, cells, _, _ in record_cells(records, path, roles, True))


def every_record(records: Iterable[Record], path: Path, roles: Roles) -> Iterator[InputRow]:
    """Yield a row for each record. An empty line, or an object without any text, is a blank one."""
    records, ahead = tee(records)
    usual = _check_keys(ahead, path, roles)
    del ahead  # or `tee` would keep every record for it
    for number, cells, record, keys in record_cells(records, path, roles, True):
        if isinstance(record, dict):
            if keys:
                usual.update(keys_with_words(record))
            elif has_stray_text(record, usual, roles):
                raise InputError.at(
                    path, number, column_advice(roles, list(record), [record.values()])
                )
        yield InputRow(number, cells, record_id(record, roles, keys))


def is_header(record: object, roles: Roles) -> bool:
    """Rows that came from a CSV may still have their header."""
    if not (isinstance(record, list) and len(record) > 1 and _are_strings(record)):
        return False
    found = roles.recognise(record)
    is_sure = any(roles.is_sure(role, record[at]) for role, at in found.items())
    return (is_sure or any(map(roles.names_the_id, record))) and len(found) == len(roles)


def keys_with_words(record: dict[str, Any]) -> set[str]:
    return {
        key
        for key, value in record.items()
        if value and not isinstance(value, bool) and _LETTER.search(str(value))
    }


def has_stray_text(record: dict[str, Any], usual: set[str], roles: Roles) -> bool:
    """Tell whether a record that lacks its text may have it under another key.

    `usual` are the keys that hold words in records that do have a text.
    """
    return not all(map(roles.is_bookkeeping, keys_with_words(record) - usual))


def record_id(record: object, roles: Roles, keys: Sequence[str] = ()) -> RowId:
    """`keys` name the values of a list."""
    if isinstance(record, dict):
        keys, record = tuple(record), list(record.values())
    if not isinstance(record, list) or (at := roles.id_position(keys, len(record))) is None:
        return None
    if isinstance(value := record[at], IntegerText) and len(value) <= _LONGEST_INTEGER:
        return int(value)
    return str(value or "") or None if isinstance(value, str | None) else json.dumps(value)


def _check_keys(records: Iterable[Record], path: Path, roles: Roles) -> set[str]:
    """Refuse a role or an id column that no object has. Return the usual keys so far."""
    first, has_roles, has_id, usual = None, False, not roles.id_column, set[str]()
    for number, _, record in records:
        if isinstance(record, list):
            return usual
        if not isinstance(record, dict):
            continue
        keys = list(record)
        first = first or (record and (number, record))
        if len(roles.positions(keys)) == len(roles):
            has_roles, usual = True, usual | keys_with_words(record)
        has_id = has_id or roles.id_position(keys, len(keys)) is not None
        if has_roles and has_id:
            return usual
    if first:
        advice = id_advice if has_roles else column_advice
        raise InputError.at(path, first[0], advice(roles, list(first[1]), [first[1].values()]))
    return usual


def _cell(value: object, roles: Roles) -> str | None:
    """Return None for a value that fits no cell."""
    if isinstance(value, str):
        return well_formed(str(value))
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if roles.has_lists and isinstance(value, list) and _are_strings(value):
        return well_formed(LIST_SEPARATOR.join(value))
    return None


def _are_strings(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)
