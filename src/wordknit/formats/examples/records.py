"""Examples in JSON: a record on each line, a list of records, or FewRel's lists by relation."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example, Kind
from wordknit.formats.columns import Roles
from wordknit.formats.examples.fields import example_of, mentions_of
from wordknit.formats.jsonl import decode_document, decode_record, looks_like_record


def read_records(
    lines: list[str], path: Path, layouts: list[Roles]
) -> Iterator[tuple[str, Kind, Example]]:
    """Yield each example with its place in the file and its kind."""

    @lru_cache
    def positions(keys: tuple[str, ...], has_tokens: bool) -> dict[str, int]:
        for roles in layouts:
            found = roles.with_numbered(roles.recognise(keys))
            is_whole = len(found) == len(roles) and max(found.values()) < len(keys)
            if is_whole and (has_tokens or "tokens" not in found):
                return found
        raise ValueError(layouts[-1].advice(keys).removesuffix("."))

    for place, record in _records(lines, path):
        try:
            if not isinstance(record, dict):
                raise ValueError(f"expected a JSON object, not {excerpt(str(record))}")
            values = list(record.values())
            found = positions(tuple(record), any(isinstance(own, list) for own in values))
            kind, example = example_of({role: values[at] for role, at in found.items()})
            yield place, kind, example._replace(mentions=mentions_of(record, example.text))
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"{path}, {place}: {error}.") from None


def _records(lines: list[str], path: Path) -> Iterator[tuple[str, Any]]:
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if len(filled) > 1 and looks_like_record(filled[0][1].strip()):
        for number, line in filled:
            yield f"line {number}", decode_record(line, path, number)
        return
    whole = decode_document("".join(lines), path)
    if isinstance(whole, dict) and whole and all(map(_is_list_of_records, whole.values())):
        is_wrapper = len(whole) == 1 and not any("h" in own for own in next(iter(whole.values())))
        labels = {key: {} if is_wrapper else {"relation": key} for key in whole}
        whole = [own | labels[key] for key, listed in whole.items() for own in listed]
    for number, record in enumerate(whole if isinstance(whole, list) else [whole], 1):
        yield f"example {number}", record


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(own, dict) for own in value)
