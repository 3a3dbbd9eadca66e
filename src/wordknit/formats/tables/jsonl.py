"""JSON Lines: one object on each line, or one list of values in their usual order.

A file that is one JSON list of such records is read too, though not streamed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, tee
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.formats.findings import read_as
from wordknit.formats.lines import PARQUET_TYPES, file_type
from wordknit.formats.tables.arrow import IN_MEMORY
from wordknit.formats.tables.columns import LIST_SEPARATOR, InputRow, Roles, RowId
from wordknit.text.characters import well_formed

_Record: TypeAlias = tuple[int, str, Any]  # the number of its first line, its text and its value


class _Integer(str):
    """A number's spelling, which as a row's id is given back as a number."""


# Numbers are ids here, and keep their spelling.
_decoder = partial(json.JSONDecoder, parse_float=str, parse_constant=lambda _: None, strict=False)
_DECODER, _ROW_DECODER = _decoder(parse_int=str), _decoder(parse_int=_Integer)
_LONGEST_INTEGER = 100
_LIST_OF_RECORDS = re.compile(r"\s*+\[\s*+([{[]|$)")
_LETTER = re.compile(r"[^\W\d_]")
_BETWEEN_RECORDS = re.compile(r"[\s,]*")


def looks_like_record(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def read_records(
    lines: Iterable[str], path: Path, roles: Roles, remark: Callable[[str], None]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line number and its value for each role. Null is empty."""
    return ((number, values) for number, values, _ in whole_records(lines, path, roles, remark))


def whole_records(
    lines: Iterable[str], path: Path, roles: Roles, remark: Callable[[str], None]
) -> Iterator[tuple[int, list[str], object]]:
    """Yield what `read_records` does, and the record itself."""
    read = _with_values(_records(lines, path, roles, False), path, roles, remark)
    return ((number, values, record) for number, values, record, _ in read)


def every_record(
    lines: Iterable[str], path: Path, roles: Roles, remark: Callable[[str], None]
) -> Iterator[InputRow]:
    """Like `read_records`, but an empty line, or an object without any text, is a blank row."""
    records, ahead = tee(_records(lines, path, roles, True))
    objects = ((number, record) for number, _, record in ahead if isinstance(record, dict | list))
    usual = _check_keys(objects, path, roles)
    del ahead, objects  # or `tee` would keep every record for them
    for number, values, record, keys in _with_values(records, path, roles, remark, True):
        if isinstance(record, dict):
            if keys:
                usual.update(keys_with_words(record))
            elif has_stray_text(record, usual, roles):
                raise InputError.at(path, number, roles.advice(list(record)))
        yield InputRow(number, values, record_id(record, roles, keys))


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
    if isinstance(value := record[at], _Integer) and len(value) <= _LONGEST_INTEGER:
        return int(value)
    return str(value or "") or None if isinstance(value, str | None) else json.dumps(value)


def _check_keys(records: Iterable[tuple[int, Any]], path: Path, roles: Roles) -> set[str]:
    """A key that no object has is no gap: it goes by another name. Return the usual keys so far."""
    first, has_roles, has_id, usual = None, False, not roles.id_column, set[str]()
    for number, record in records:
        if isinstance(record, list):
            return usual
        keys = list(record)
        first = first or (keys and (number, keys))
        if len(roles.positions(keys)) == len(roles):
            has_roles, usual = True, usual | keys_with_words(record)
        has_id = has_id or roles.id_position(keys, len(keys)) is not None
        if has_roles and has_id:
            return usual
    if first:
        advice = roles.id_advice if has_roles else roles.advice
        raise InputError.at(path, first[0], advice(first[1]))
    return usual


def _with_values(
    records: Iterable[_Record],
    path: Path,
    roles: Roles,
    remark: Callable[[str], None],
    may_be_blank: bool = False,
) -> Iterator[tuple[int, list[str], object, Sequence[str]]]:
    """Yield each record's line number, its value for each role, itself and its keys."""
    positions, seen = lru_cache(roles.positions), read_as(record_format(path))
    header: tuple[str, ...] = ()
    place = -1  # among those that are not blank
    for number, line, record in records:
        if may_be_blank and (
            not (record or isinstance(record, bool))
            or (isinstance(record, dict) and len(positions(tuple(record))) < len(roles))
        ):
            yield number, [""] * len(roles), record, ()
            continue
        place += 1
        if place == 0 and is_header(record, roles):
            header = tuple(record)
            continue
        keys = header if isinstance(record, list) and len(record) == len(header) else ()
        values = record if isinstance(record, list) else [record]
        if isinstance(record, dict):
            keys, values = tuple(record), list(record.values())
        if keys or roles.numbered:
            found = positions(keys)
            if len(found) < len(roles) or not all(0 <= at < len(values) for at in found.values()):
                raise InputError.at(path, number, roles.advice(keys))
            values = [values[found[role]] for role in roles.headers]
            if keys and place == bool(header):
                seen.columns = {role: keys[found[role]] for role in roles.headers}
                if file_type(path) not in PARQUET_TYPES and (doubt := roles.doubt(keys, found)):
                    remark(f"{path}: {doubt}")
        values = [str(value).lower() if isinstance(value, bool) else value for value in values]
        if roles.has_lists:
            values = [LIST_SEPARATOR.join(value) if _is_list(value) else value for value in values]
        if len(values) != len(roles) or not all(isinstance(value, str | None) for value in values):
            wanted = "one value" if is_columnar(path) else "a JSON object with a string"
            problem = f"expected {wanted} for each of: {roles}."
            raise InputError.at(path, number, f"{problem}\nThe line is {excerpt(line.strip())}.")
        yield number, [well_formed(value or "") for value in values], record, keys


def is_header(record: object, roles: Roles) -> bool:
    """Rows that came from a CSV may still have their header."""
    if not (isinstance(record, list) and len(record) > 1 and _is_list(record)):
        return False
    found = roles.recognise(record)
    is_sure = any(roles.is_sure(role, record[at]) for role, at in found.items())
    return (is_sure or any(map(roles.names_the_id, record))) and len(found) == len(roles)


def first_keys(sample: list[str]) -> list[str]:
    """Return the keys of the first object in a file's opening, which may break off anywhere."""
    text = "".join(sample).lstrip("[ \t\n")
    try:
        return list(_DECODER.raw_decode(text)[0]) if text.startswith("{") else []
    except (ValueError, RecursionError):
        return re.findall(r'"([^"]+)":', text)[:1]


def record_format(path: Path) -> str:
    return "Parquet" if file_type(path) in PARQUET_TYPES else "JSON"


def json_lines(lines: Iterable[str], path: Path, every_row: bool) -> Iterator[_Record]:
    """With `every_row`, an empty line is None, unless it only follows a file's last record."""
    last = number = 0
    for number, line in enumerate(lines, 1):
        if line.strip():
            if every_row:
                yield from ((empty, "", None) for empty in range(last + 1, number))
            last = number
            yield number, line, decode_record(line, path, number, every_row)
    if every_row and is_columnar(path):  # where it is a row of nulls
        yield from ((empty, "", None) for empty in range(last + 1, number + 1))


def is_columnar(path: Path) -> bool:
    return path == IN_MEMORY or file_type(path) in PARQUET_TYPES


def _records(lines: Iterable[str], path: Path, roles: Roles, every_row: bool) -> Iterator[_Record]:
    is_a_list = len(roles) == 1 and not roles.numbered and file_type(path) == ".json"
    opening, rest = [""], iter(lines)
    while not opening[-1].strip() and (line := next(rest, None)) is not None:
        opening.append(line)
    whole = chain(opening[1:], rest)
    if _LIST_OF_RECORDS.match(opening[-1]) or (is_a_list and opening[-1].startswith("[")):
        yield from _listed("".join(whole), path, every_row)
    else:
        yield from json_lines(whole, path, every_row)


def _listed(text: str, path: Path, every_row: bool) -> Iterator[_Record]:
    number, start, end = 1, 0, text.index("[") + 1
    for _ in decode_document(text, path):
        gap = _BETWEEN_RECORDS.match(text, end)
        assert gap, "it matches anywhere"
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        record, end = (_ROW_DECODER if every_row else _DECODER).raw_decode(text, start)
        yield number, text[start:end], record


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def decode_document(text: str, path: Path, has_ids: bool = False) -> Any:
    """Decode a file that is one JSON value."""
    try:
        return (_ROW_DECODER if has_ids else _DECODER).decode(text)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.colno})."
        raise InputError.at(path, error.lineno, problem) from None
    except RecursionError:
        raise InputError(f"The JSON of {path} is nested too deeply.") from None


def decode_record(line: str, path: Path, number: int, has_ids: bool = False) -> Any:
    try:
        return (_ROW_DECODER if has_ids else _DECODER).decode(line)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.pos + 1})"
    except RecursionError:
        problem = "the JSON is nested too deeply"
    raise InputError.at(
        path,
        number,
        f"{problem}: {excerpt(line.strip())}.\nPut one whole JSON object on each line.",
    )
