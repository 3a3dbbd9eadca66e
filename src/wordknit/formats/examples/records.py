"""Examples as records: JSON Lines, a JSON list, FewRel's lists by relation, Parquet or a frame."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import Kind
from wordknit.formats.base import ExampleRow
from wordknit.formats.examples.annotations import are_annotated, labelled
from wordknit.formats.examples.fields import (
    are_tagged,
    example_of,
    is_blank,
    layouts,
    mentions_of,
)
from wordknit.formats.examples.tools import Records, with_text
from wordknit.formats.files import file_type
from wordknit.formats.findings import findings, read_as
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, Columns, Roles
from wordknit.formats.tables.jsonl import decode_document, json_lines, looks_like_record
from wordknit.formats.tables.memory import IN_MEMORY
from wordknit.formats.tables.reader import Table
from wordknit.formats.tables.records import (
    format_of,
    has_stray_text,
    is_header,
    keys_with_words,
    record_id,
)
from wordknit.formats.tables.refusals import column_advice, id_advice

_TEXT_ROLES = ("text", "text2", "tokens")
_TOKEN_KEYS = {"tokens", "token", "words"}
_POSITION = re.compile(r"\d{1,9}")


def read_records(
    given: Records, path: Path, columns: Columns, task: Kind | None
) -> Iterator[ExampleRow]:
    """`task` is given for a file to predict, in which a record may be blank."""
    given = _under_header(given, layouts(columns, task))
    records = [(place, standard(_as_object(record) if task else record)) for place, record in given]
    if not task:
        records, columns = labelled(records, path, columns)
    every = layouts(columns, task)
    blank = _blank_places(records, path, every, task) if task else set()
    filled = [(place, record) for place, record in records if place not in blank]
    is_chosen = not task and "tags" in (columns or {})
    possible = [roles for roles in every if is_chosen or _may_fit(filled, roles)]
    ids = [record_id(record, every[-1]) for _, record in records]
    if every[-1].id_column and filled and all(row_id is None for row_id in ids):
        place, record = filled[0]
        first = record if isinstance(record, dict) else {}
        raise InputError(f"{path}, {place}: {id_advice(every[-1], list(first), [first.values()])}")
    seen = findings()

    @lru_cache
    def positions(keys: tuple[str, ...]) -> dict[str, int]:
        whole = (roles for roles in possible if roles.columns(keys, len(keys)))
        nearly = (roles for roles in possible if roles.without_labels().columns(keys, len(keys)))
        roles = next(chain(whole, nearly), every[-1])
        if not (found := roles.columns(keys, len(keys))) or roles.rivals(keys):
            rows = (
                one.values() for _, one in filled if isinstance(one, dict) and tuple(one) == keys
            )
            raise InputError(f"{path}, {place}: {column_advice(roles, keys, rows)}")
        seen.columns = seen.columns or {role: keys[at] for role, at in found.items()}
        return found

    for (place, record), row_id in zip(records, ids, strict=True):
        if place in blank:
            yield ExampleRow(place, id=row_id)
            continue
        try:
            if not isinstance(record, dict):
                wanted = "a dict, or a text and its label" if path == IN_MEMORY else "a JSON object"
                raise ValueError(f"expected {wanted}, not {excerpt(str(record))}")
            values, found = list(record.values()), positions(tuple(record))
            kind, example = example_of({role: values[at] for role, at in found.items()})
            mentions = mentions_of(record, example.text)
            yield ExampleRow(place, kind, example._replace(mentions=mentions), row_id)
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"{path}, {place}: {error}.") from None


def _under_header(records: Records, layouts: list[Roles]) -> Records:
    """Name the items of lists, if the first is a header."""
    if not (records and any(is_header(records[0][1], roles) for roles in layouts)):
        return records
    (_, header), *rows = records

    def named(row: Any) -> Any:
        fits = isinstance(row, list) and len(row) == len(header)
        return dict(zip(header, row, strict=True)) if fits else row

    return [(place, named(row)) for place, row in rows]


def _as_object(record: Any) -> Any:
    """A text to predict may be a bare string."""
    if isinstance(record, dict):
        return with_text(record)
    return {"text": record} if isinstance(record, str) and record.strip() else record


def _blank_places(records: Records, path: Path, layouts: list[Roles], task: Kind) -> set[str]:
    """A text may be empty, null or missing. But one that goes by another name is no gap."""
    fitting = [roles for roles in layouts if task != "pair" or "text2" in roles.headers]

    @lru_cache
    def text_keys(keys: tuple[str, ...]) -> list[str]:
        for roles in fitting:
            found = roles.positions(keys)
            places = [found.get(role, len(keys)) for role in _TEXT_ROLES if role in roles.headers]
            if max(places) < len(keys):
                return [keys[at] for at in places]
        return []

    objects = [(place, record) for place, record in records if isinstance(record, dict)]
    blank = {place for place, record in records if is_blank(record) or record == {}}
    if whole := [record for _, record in objects if text_keys(tuple(record))]:
        usual = {key for record in whole for key in keys_with_words(record)}
        for place, record in objects:
            texts = [record[key] for key in text_keys(tuple(record))]
            if not texts and has_stray_text(record, usual, fitting[-1]):
                advice = column_advice(fitting[-1], list(record), [record.values()])
                raise InputError(f"{path}, {place}: {advice}")
            if not texts or any(map(is_blank, texts)):
                blank.add(place)
    return blank


def _may_fit(records: Records, roles: Roles) -> bool:
    """Tell tags from the several labels of a text that is given as tokens."""
    if "tokens" not in roles.headers:
        return True
    sample = [record for _, record in records[:100] if isinstance(record, dict)]
    if not sample or not (found := roles.columns(keys := tuple(sample[0]), len(keys))):
        return False
    lists = [[record.get(keys[found[role]]) for role in roles.headers] for record in sample]
    if not all(isinstance(value, list) for value in lists[0]):
        return False
    return "tags" not in found or roles.is_sure("tags", keys[found["tags"]]) or are_tagged(lists)


def standard(record: Any) -> Any:
    """Name the items of a bare list, and move TACRED's ends past their last token."""
    if isinstance(record, list) and len(record) == len(PLAIN_EXAMPLES):
        return dict(zip(PLAIN_EXAMPLES.headers, record, strict=True))
    if isinstance(record, dict) and isinstance(record.get("token"), list):
        ends = [key for key in ("subj_end", "obj_end") if _POSITION.fullmatch(str(record.get(key)))]
        return record | {key: str(int(record[key]) + 1) for key in ends}
    return record


def records_in(table: Table, every_row: bool) -> Records:
    read_as(format_of(table.path))
    lines, path = table.load(), table.path
    filled = list(filter(None, map(str.strip, lines)))
    first = filled[0] if filled else "null"
    is_by_line = looks_like_record(first) or (file_type(path) != ".json" and first[-1] not in "[{,")
    has_blank_rows = every_row and looks_like_record(first) and not lines[0].strip()
    if not filled or (len(filled) > 1 and is_by_line) or has_blank_rows:
        rows = table.typed or json_lines(lines, path, every_row)
        return [(f"line {at}", record) for at, line, record in rows if every_row or line != ""]
    whole = decode_document("".join(lines), path, every_row)
    listed = _unwrapped(whole, path) if isinstance(whole, dict) else whole
    records = listed if isinstance(listed, list) else [listed]
    return [(f"example {number}", record) for number, record in enumerate(records, 1)]


def _unwrapped(whole: dict[str, Any], path: Path) -> list[Any]:
    """Return the records of a file that is one object."""
    if are_annotated([whole], None):
        return [whole]
    lists = {key: value for key, value in whole.items() if _are_records(value)}
    if "text" in PLAIN_EXAMPLES.recognise([key for key in whole if key not in lists]):
        columns = [part.values() if isinstance(part, dict) else part for part in whole.values()]
        sizes = {len(part) if isinstance(part, list | dict) else None for part in whole.values()}
        if None in sizes or len(sizes) > 1 or _TOKEN_KEYS.intersection(whole):
            return [whole]
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    if lists and all("h" in first and "relation" not in first for first, *_ in lists.values()):
        return [record | {"relation": key} for key, listed in lists.items() for record in listed]
    if len(lists) > 1:
        raise InputError(
            f"{path} holds several lists of examples: {excerpt(', '.join(lists))}.\n"
            "Save each split as a file of its own, with a label in every example."
        )
    return next(iter(lists.values()), [whole])


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
