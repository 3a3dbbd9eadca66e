"""JSON Lines: one object on each line, or one list of values in their usual order.

A file that is one JSON list of such records is read too, though not streamed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.columnar import IN_MEMORY
from wordknit.formats.columns import LIST_SEPARATOR, Roles
from wordknit.formats.findings import read_as
from wordknit.formats.lines import PARQUET_TYPES, file_type
from wordknit.text.characters import well_formed

# Numbers are ids here, and keep their spelling.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_LIST_OF_RECORDS = re.compile(r"\s*+\[\s*+([{[]|$)")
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
    positions, seen = lru_cache(roles.positions), read_as(record_format(path))
    is_a_list = len(roles) == 1 and not roles.numbered and file_type(path) == ".json"
    header: tuple[str, ...] = ()
    for place, (number, line, record) in enumerate(_records(lines, path, is_a_list)):
        if place == 0 and _is_header(record, roles):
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
            is_json = path != IN_MEMORY and file_type(path) not in PARQUET_TYPES
            wanted = "a JSON object with a string" if is_json else "one value"
            problem = f"expected {wanted} for each of: {roles}."
            raise InputError.at(path, number, f"{problem}\nThe line is {excerpt(line.strip())}.")
        yield number, [well_formed(value or "") for value in values], record


def _is_header(record: object, roles: Roles) -> bool:
    """Rows that came from a CSV may still have their header."""
    if not (isinstance(record, list) and len(record) > 1 and _is_list(record)):
        return False
    found = roles.recognise(record)
    is_sure = any(roles.is_sure(role, record[at]) for role, at in found.items())
    return is_sure and len(found) == len(roles)


def first_keys(sample: list[str]) -> list[str]:
    """Return the keys of the first object in a file's opening, which may break off anywhere."""
    text = "".join(sample).lstrip("[ \t\n")
    try:
        return list(_DECODER.raw_decode(text)[0]) if text.startswith("{") else []
    except (ValueError, RecursionError):
        return re.findall(r'"([^"]+)":', text)[:1]


def record_format(path: Path) -> str:
    return "Parquet" if file_type(path) in PARQUET_TYPES else "JSON"


def _records(lines: Iterable[str], path: Path, is_a_list: bool) -> Iterator[tuple[int, str, Any]]:
    """Yield each record with the number of the line that it starts on, and its text."""
    numbered, is_first = enumerate(lines, 1), True
    for number, line in numbered:
        if is_first and (_LIST_OF_RECORDS.match(line) or (is_a_list and line.startswith("["))):
            rest = (own for _, own in numbered)
            yield from _listed("".join(chain("\n" * (number - 1), [line], rest)), path)
        elif line.strip():
            is_first = False
            yield number, line, decode_record(line, path, number)


def _listed(text: str, path: Path) -> Iterator[tuple[int, str, Any]]:
    number, start, end = 1, 0, text.index("[") + 1
    for _ in decode_document(text, path):
        gap = _BETWEEN_RECORDS.match(text, end)
        assert gap, "it matches anywhere"
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        record, end = _DECODER.raw_decode(text, start)
        yield number, text[start:end], record


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def decode_document(text: str, path: Path) -> Any:
    """Decode a file that is one JSON value."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.colno})."
        raise InputError.at(path, error.lineno, problem) from None
    except RecursionError:
        raise InputError(f"The JSON of {path} is nested too deeply.") from None


def decode_record(line: str, path: Path, number: int) -> Any:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.pos + 1})"
    except RecursionError:
        problem = "the JSON is nested too deeply"
    raise InputError.at(
        path,
        number,
        f"{problem}: {excerpt(line.strip())}.\nPut one whole JSON object on each line.",
    )
