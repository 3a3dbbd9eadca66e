"""Records from JSON Lines, or from a file that is one JSON list, which is not streamed."""

import json
import re
from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError, excerpt

#: The number of its first line; its JSON, if it was read from that; and a dict, a list or a lone
#: value. A blank row is (number, "", None).
Record: TypeAlias = tuple[int, str | None, Any]


class IntegerText(str):
    """An integer's spelling, which as a row's id is given back as a number."""


# Numbers are ids and labels here, and keep their spelling.
_decoder = partial(json.JSONDecoder, parse_float=str, parse_constant=lambda _: None, strict=False)
_DECODER, _ID_DECODER = _decoder(parse_int=str), _decoder(parse_int=IntegerText)
_LIST_OF_RECORDS = re.compile(r"\s*+\[\s*+([{[]|$)")
_NESTED = re.compile(r"""\[\s*+[\[({]\s*+[\d'"]|\{\s*+['"](choices|entities)""")
_BETWEEN_RECORDS = re.compile(r"[\s,]*")


def json_records(
    lines: Iterable[str], path: Path, every_row: bool, may_list_texts: bool
) -> Iterator[Record]:
    """With `may_list_texts`, a file that opens a list is one of records, whatever its items."""
    opening, rest = [""], iter(lines)
    while not opening[-1].strip() and (line := next(rest, None)) is not None:
        opening.append(line)
    whole = chain(opening[1:], rest)
    if _LIST_OF_RECORDS.match(opening[-1]) or (may_list_texts and opening[-1].startswith("[")):
        return _list_items("".join(whole), path, every_row)
    return json_lines(whole, path, every_row)


def json_lines(lines: Iterable[str], path: Path, every_row: bool = False) -> Iterator[Record]:
    """With `every_row`, an empty line is a blank row, unless it follows the last record."""
    last = 0
    for number, line in enumerate(lines, 1):
        if line.strip():
            if every_row:
                yield from ((empty, "", None) for empty in range(last + 1, number))
            last = number
            yield number, line, decode_record(line, path, number, every_row)


def looks_like_record(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return line.startswith("{") and isinstance(_DECODER.decode(line), dict)
    return False


def value_in(cell: str) -> Any:
    """Return the object, or the list of objects or lists, that JSON or pandas wrote into a cell."""
    if _NESTED.match(cell):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return _DECODER.decode(json.dumps(literal_eval(cell)))
    return [] if cell == "[]" else cell


def opening_record(sample: list[str]) -> dict[str, Any]:
    """Return the first object in a file's opening. If that breaks off, only its first key."""
    text = "".join(sample).lstrip("[ \t\n")
    with suppress(ValueError, RecursionError):
        return dict(_DECODER.raw_decode(text)[0]) if text.startswith("{") else {}
    return dict.fromkeys(re.findall(r'"([^"]+)":', text)[:1])


def decode_document(text: str, path: Path, has_ids: bool = False) -> Any:
    """Decode a file that is one JSON value."""
    try:
        return (_ID_DECODER if has_ids else _DECODER).decode(text)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.colno})."
        raise InputError.at(path, error.lineno, problem) from None
    except RecursionError:
        raise InputError(f"The JSON of {path} is nested too deeply.") from None


def decode_record(line: str, path: Path, number: int, has_ids: bool = False) -> Any:
    try:
        return (_ID_DECODER if has_ids else _DECODER).decode(line)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON ({error.msg}, column {error.pos + 1})"
    except RecursionError:
        problem = "the JSON is nested too deeply"
    advice = "Put one whole JSON object on each line."
    raise InputError.at(path, number, f"{problem}: {excerpt(line.strip())}.\n{advice}")


def _list_items(text: str, path: Path, has_ids: bool) -> Iterator[Record]:
    """Decode each item again, to find its line."""
    number, start, end = 1, 0, text.index("[") + 1
    for _ in decode_document(text, path):
        gap = _BETWEEN_RECORDS.match(text, end)
        assert gap, "it matches anywhere"
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        record, end = (_ID_DECODER if has_ids else _DECODER).raw_decode(text, start)
        yield number, text[start:end], record
