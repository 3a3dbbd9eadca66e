"""Telling from their values what labelled records hold: classes, character spans or tags."""

from pathlib import Path
from typing import Any

from wordknit.errors import InputError
from wordknit.formats.examples import tools
from wordknit.formats.examples.spans import are_labelled_spans
from wordknit.formats.examples.tags import tag_columns
from wordknit.formats.examples.tools import Records
from wordknit.formats.findings import findings
from wordknit.formats.tables.columns import (
    EXAMPLE_LAYOUTS,
    PLAIN_EXAMPLES,
    TAGGED_WORDS,
    Columns,
    plain_header,
    switched_off,
)
from wordknit.formats.tables.refusals import flags, shown


def are_annotated(objects: list[dict[str, Any]], columns: Columns) -> bool:
    """Tell from a file's first objects whether it holds spans, tags or a tool's answers."""
    if any(map(tools.is_from_a_tool, objects)) or tools.has_answers(objects):
        return True
    return bool(_has_spans(columns) or _span_keys(objects) or tag_columns(objects, columns))


def labelled(records: Records, path: Path, columns: Columns) -> tuple[Records, Columns]:
    """Return the records that hold a true label, and the columns that their values show."""
    columns, choices = dict(columns or {}), list[str]()
    if not all(isinstance(record, dict) for _, record in records):
        return records, columns
    if any(tools.is_a_task(record) for _, record in records):
        records, choices = tools.of_label_studio(records, path)
    elif tools.has_answers([record for _, record in records]):
        records = list(tools.of_prodigy(records, columns))
    records = [(place, tools.with_text(record)) for place, record in records]
    objects = [record for _, record in records]
    tasks = _span_or_choice_tasks(objects, choices, columns) or tag_columns(objects, columns)
    if len(tasks) > 1:
        rows = shown([objects[0], *(record.values() for record in objects)])
        advice = f"Add {', or '.join(map(flags, tasks[:4]))}."
        raise InputError(f"{path}: cannot tell which of its columns hold the task.{rows}\n{advice}")
    for task in tasks:
        # Quotes say that digits are a key, and no column's number.
        named = {role: f'"{key}"' if key.isdecimal() else key for role, key in task.items()}
        columns = named if "tags" in named else columns | named
    records = tools.annotated_rows(records, columns, _has_spans(columns))
    records = records if columns.keys() & {"spans", "label"} else tools.classified_rows(records)
    return _with_spans(records, columns["spans"]) if _has_spans(columns) else records, columns


def _has_spans(columns: Columns) -> bool:
    return "spans" in (columns or {}).keys() - switched_off(columns)


def _span_keys(objects: list[dict[str, Any]]) -> list[str]:
    """Gold `mentions` link a text, and are no task."""
    keys = (key for one in objects for key, value in one.items() if are_labelled_spans(value))
    return [key for key in dict.fromkeys(keys) if key.lower() != "mentions"]


def _span_or_choice_tasks(
    objects: list[dict[str, Any]], choices: list[str], columns: dict[str, str]
) -> list[dict[str, str]]:
    """Return the columns of each task that the objects may be meant for."""
    if _has_spans(columns):
        return [{}]
    spans = [] if "spans" in columns else _span_keys(objects)
    if label := columns.get("label"):
        return [{"spans": key} for key in spans if plain_header(key) == plain_header(label)]
    if spans:
        filled = (key for one in objects for key, value in one.items() if value)
        others = [key for key in dict.fromkeys(filled) if key not in spans]
        if _have_another_layout(objects[0], others, columns):
            return []
        classes = (key for key in others if "label" in PLAIN_EXAMPLES.recognise([key]))
        choices = list(dict.fromkeys([*choices, *classes]))
    return [{"spans": key} for key in spans] + [{"label": key} for key in choices]


def _have_another_layout(first: dict[str, Any], keys: list[str], columns: Columns) -> bool:
    """Spans beside a head and a tail, say, are not the task."""
    for roles in (roles for roles in EXAMPLE_LAYOUTS if roles is not PLAIN_EXAMPLES):
        found = roles.choosing(columns).columns(keys, len(keys))
        if found and (roles is not TAGGED_WORDS or type(first.get(keys[found["tokens"]])) is list):
            return True
    return False


def _with_spans(records: Records, name: str) -> Records:
    """A record without the key has no spans, as long as some record has it."""
    keys = (key for _, one in records for key in one if plain_header(key) == plain_header(name))
    relations = [one["relations"] for _, one in records if isinstance(one.get("relations"), list)]
    findings().skipped["relations between spans"] += sum(map(len, relations))
    key = next(keys, None)
    return [(place, one | {key: one.get(key) or []}) for place, one in records] if key else records
