"""Examples in JSON: a record on each line, a list of records, or FewRel's lists by relation."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example, Kind
from wordknit.formats.columns import PLAIN_EXAMPLES, Roles
from wordknit.formats.examples.fields import are_tagged, example_of, mentions_of, without_labels
from wordknit.formats.findings import read_as
from wordknit.formats.jsonl import decode_document, decode_record, looks_like_record, record_format
from wordknit.formats.lines import file_type

_TOKEN_KEYS = {"tokens", "token", "words"}
_POSITION = re.compile(r"\d{1,9}")


def read_records(
    lines: list[str], path: Path, layouts: list[Roles]
) -> Iterator[tuple[str, Kind, Example]]:
    """Yield each example with its place in the file and its kind."""
    records = [(place, _standard(record)) for place, record in _records(lines, path)]
    possible = [own for own in layouts if "tokens" not in own.headers or _has_tokens(records, own)]

    seen = read_as(record_format(path))

    @lru_cache
    def positions(keys: tuple[str, ...]) -> dict[str, int]:
        for roles in possible:
            if found := _whole(roles, keys):
                seen.columns = seen.columns or {role: keys[at] for role, at in found.items()}
                return found
        nearest = next((own for own in possible if _whole(without_labels(own), keys)), layouts[-1])
        raise ValueError(nearest.advice(keys).removesuffix("."))

    for place, record in records:
        try:
            if not isinstance(record, dict):
                raise ValueError(f"expected a JSON object, not {excerpt(str(record))}")
            values, found = list(record.values()), positions(tuple(record))
            kind, example = example_of({role: values[at] for role, at in found.items()})
            yield place, kind, example._replace(mentions=mentions_of(record, example.text))
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"{path}, {place}: {error}.") from None


def _whole(roles: Roles, keys: tuple[str, ...]) -> dict[str, int] | None:
    found = roles.positions(keys)
    return found if len(found) == len(roles) and max(found.values()) < len(keys) else None


def _has_tokens(records: list[tuple[str, Any]], roles: Roles) -> bool:
    """Tell tags from the several labels of a text that is given as tokens."""
    sample = [record for _, record in records[:100] if isinstance(record, dict)]
    if not sample or not (found := _whole(roles, keys := tuple(sample[0]))):
        return False
    lists = [[record.get(keys[found[role]]) for role in roles.headers] for record in sample]
    if not all(isinstance(own, list) for own in lists[0]):
        return False
    return "tags" not in found or roles.is_sure("tags", keys[found["tags"]]) or are_tagged(lists)


def _standard(record: Any) -> Any:
    """Name the items of a bare list, and move TACRED's ends past their last token."""
    if isinstance(record, list) and len(record) == len(PLAIN_EXAMPLES):
        return dict(zip(PLAIN_EXAMPLES.headers, record, strict=True))
    if isinstance(record, dict) and isinstance(record.get("token"), list):
        ends = [key for key in ("subj_end", "obj_end") if _POSITION.fullmatch(str(record.get(key)))]
        return record | {key: str(int(record[key]) + 1) for key in ends}
    return record


def _records(lines: list[str], path: Path) -> list[tuple[str, Any]]:
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    first = filled[0][1].strip()
    is_by_line = looks_like_record(first) or (file_type(path) != ".json" and first[-1] not in "[{,")
    if len(filled) > 1 and is_by_line:
        return [(f"line {number}", decode_record(line, path, number)) for number, line in filled]
    whole = decode_document("".join(lines), path)
    listed = _unwrapped(whole, path) if isinstance(whole, dict) else whole
    records = listed if isinstance(listed, list) else [listed]
    return [(f"example {number}", record) for number, record in enumerate(records, 1)]


def _unwrapped(whole: dict[str, Any], path: Path) -> list[Any]:
    """Return the records of a file that is one object."""
    lists = {key: own for key, own in whole.items() if _is_list_of_records(own)}
    if "text" in PLAIN_EXAMPLES.recognise([key for key in whole if key not in lists]):
        columns = [own.values() if isinstance(own, dict) else own for own in whole.values()]
        sizes = {len(own) if isinstance(own, list | dict) else None for own in whole.values()}
        if None in sizes or len(sizes) > 1 or _TOKEN_KEYS.intersection(whole):
            return [whole]
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    if lists and all("h" in own[0] and "relation" not in own[0] for own in lists.values()):
        return [own | {"relation": key} for key, listed in lists.items() for own in listed]
    if len(lists) > 1:
        raise InputError(
            f"{path} holds several lists of examples: {excerpt(', '.join(lists))}.\n"
            "Save each split as a file of its own, with a label in every example."
        )
    return next(iter(lists.values()), [whole])


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(own, dict) for own in value)
