"""JSON Lines: one object on each line, or one list of values in their usual order."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import LIST_SEPARATOR, Roles
from wordknit.text.characters import well_formed

# Numbers are ids here, and keep their spelling.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def looks_like_record(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def read_records(lines: Iterable[str], path: Path, roles: Roles) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line number and its value for each role. Null is empty."""
    return ((number, values) for number, values, _ in whole_records(lines, path, roles))


def whole_records(
    lines: Iterable[str], path: Path, roles: Roles
) -> Iterator[tuple[int, list[str], object]]:
    """Yield what `read_records` does, and the record itself."""
    recognise = lru_cache(roles.recognise)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = decode_record(line, path, number)
        keys: tuple[str, ...] = ()
        values = record if isinstance(record, list) else [record]
        if isinstance(record, dict):
            keys, values = tuple(record), list(record.values())
        if keys or roles.numbered:
            found = roles.with_numbered(recognise(keys))
            if len(found) < len(roles) or not all(0 <= at < len(values) for at in found.values()):
                raise InputError.at(path, number, roles.advice(keys))
            values = [values[found[role]] for role in roles.headers]
        if roles.has_lists:
            values = [LIST_SEPARATOR.join(value) if _is_list(value) else value for value in values]
        if len(values) != len(roles) or not all(isinstance(value, str | None) for value in values):
            problem = f"expected a JSON object with a string for each of: {roles}."
            raise InputError.at(path, number, f"{problem}\nThe line is {excerpt(line.strip())}.")
        yield number, [well_formed(value or "") for value in values], record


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
