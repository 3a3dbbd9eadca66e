"""What Label Studio, Prodigy and doccano export, as records of a text and its labels or spans."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError
from wordknit.formats.examples.spans import are_labelled_spans
from wordknit.formats.findings import findings
from wordknit.formats.tables.columns import (
    EXAMPLE_LAYOUTS,
    PLAIN_EXAMPLES,
    TAGGED_WORDS,
    Columns,
    flags,
    plain_header,
    shown,
)

#: Each record after its place, as messages give it: "line 3".
Records: TypeAlias = list[tuple[str, Any]]

_ANSWERS = ("accept", "reject", "ignore")
_UNANNOTATED = "tasks with no annotation"


def is_from_a_tool(objects: list[dict[str, Any]]) -> bool:
    """Tell from a file's first objects whether it needs `unpacked`."""
    is_known = any(_is_a_task(one) or "annotation_id" in one for one in objects)
    return is_known or _has_answers(objects) or bool(_span_keys(objects))


def to_predict(records: Records) -> Records:
    """Every record is answered, whatever its annotator said."""
    return [(place, _data_of(one) if isinstance(one, dict) else one) for place, one in records]


def unpacked(records: Records, path: Path, columns: Columns) -> tuple[Records, dict[str, str]]:
    """Return the records that hold a true label, and `columns` with the key of any spans."""
    columns = dict(columns or {})
    if not all(isinstance(record, dict) for _, record in records):
        return records, columns
    if any(_is_a_task(record) for _, record in records):
        records = _of_label_studio(records, path, columns)
    elif _has_answers([record for _, record in records]):
        records = list(_of_prodigy(records, columns))
    records = [(place, _data_of(record)) for place, record in records]
    if "spans" not in columns and (key := _key_of_spans(records, path, columns)):
        columns["spans"] = f'"{key}"' if key.isdecimal() else key
    if any("annotation_id" in record for _, record in records):
        records = _annotated_rows(records, columns)
    if columns.get("spans", "none").lower() != "none":
        records = _with_spans(records, columns["spans"])
    return records, columns


def _is_a_task(record: dict[str, Any]) -> bool:
    """Label Studio's full JSON. Its first releases said "completions"."""
    annotations = record.get("annotations", record.get("completions"))
    return isinstance(record.get("data"), dict) and isinstance(annotations, list)


def _data_of(record: dict[str, Any]) -> dict[str, Any]:
    """Bring the text out of `data`, and leave out Prodigy's tokens, which only repeat it."""
    if _is_a_task(record):
        texts = [key for key, value in record["data"].items() if isinstance(value, str)]
        data = {"text" if texts == [key] else key: value for key, value in record["data"].items()}
        return {key: record[key] for key in record.keys() & {"id"}} | data
    if isinstance(record.get("data"), str) and "text" not in PLAIN_EXAMPLES.recognise(list(record)):
        return {"text" if key == "data" else key: value for key, value in record.items()}
    if isinstance(tokens := record.get("tokens"), list) and tokens and isinstance(tokens[0], dict):
        return {key: value for key, value in record.items() if key != "tokens"}
    return record


def _of_label_studio(records: Records, path: Path, columns: dict[str, str]) -> Records:
    """Each control of the labelling form becomes a key, as in its JSON-MIN."""
    skipped, done, choices = findings().skipped, Records(), dict[str, None]()
    for place, task in records:
        try:
            every = task.get("annotations", task.get("completions")) or []
            if not (
                made := [
                    one for one in every if not (one.get("was_cancelled") or one.get("skipped"))
                ]
            ):
                skipped[_UNANNOTATED] += 1
                continue
            skipped["other annotations of a task"] += len(made) - 1
            best = max(reversed(made), key=lambda one: bool(one.get("ground_truth")))
            controls: dict[str, Any] = {}
            for result in best.get("result") or []:
                value, name = result.get("value") or {}, str(result.get("from_name", "label"))
                if "labels" in value and "start" in value:
                    controls.setdefault(name, []).append(value)
                elif "choices" in value and "start" not in value:
                    controls[name], choices[name] = value["choices"], None
                else:
                    skipped["results that are neither spans nor choices"] += 1
            done.append((place, _data_of(task) | controls | {"annotation_id": "1"}))
        except (AttributeError, TypeError):
            raise InputError(
                f"{path}, {place}: this is no task of Label Studio. Export it again."
            ) from None
    if len(choices) > 1 and columns.keys().isdisjoint(["label", "spans"]):
        raise _several_tasks(path, done, [{"label": name} for name in choices])
    if len(choices) == 1 and not _span_keys([record for _, record in done]):
        columns.setdefault("label", *choices)
    elif len(choices) == 1 and columns.keys().isdisjoint(["label", "spans"]):
        keys = _span_keys([record for _, record in done])
        raise _several_tasks(path, done, [{"label": next(iter(choices))}, {"spans": keys[0]}])
    return done


def _annotated_rows(records: Records, columns: dict[str, str]) -> Records:
    """Label Studio leaves out the key of a control that was not used."""
    roles = PLAIN_EXAMPLES.choosing(columns)
    labels = (
        list(one)[at]
        for _, one in records
        if (at := roles.recognise(list(one)).get("label")) is not None
    )
    has_spans = columns.get("spans", "none").lower() != "none"
    needed = ["annotation_id", *filter(None, [None if has_spans else next(labels, None)])]
    kept = [(place, one) for place, one in records if all(map(one.get, needed))]
    findings().skipped[_UNANNOTATED] += len(records) - len(kept)
    return kept


def _has_answers(objects: list[dict[str, Any]]) -> bool:
    answers = [str(one["answer"]).lower() for one in objects if one.get("answer")]
    return bool(answers) and all(answer in _ANSWERS for answer in answers)


def _of_prodigy(records: Records, columns: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """Only what was accepted is true, unless the answer itself is the label to learn."""
    skipped, labels_of = findings().skipped, dict[str, list[str]]()
    is_the_label = columns.get("label", "").lower() == "answer"
    for place, record in records:
        answer = str(record.get("answer") or "accept").lower()
        if answer == "ignore" or (answer == "reject" and not is_the_label):
            skipped["ignored answers" if answer == "ignore" else "rejected answers"] += 1
            continue
        record = {key: value for key, value in record.items() if is_the_label or key != "answer"}
        if record.get("_view_id") in ("classification", "choice") and "spans" not in columns:
            record.pop("spans", None)  # a pattern's matches, which are only highlighted
        if isinstance(spans := record.get("spans"), list):
            record["spans"] = [span for span in spans if not _is_rejected(span)]
            skipped["rejected spans"] += len(spans) - len(record["spans"])
        if isinstance(record.get("accept"), list):
            record["label"] = record.pop("accept")
        elif (
            isinstance(label := record.get("label"), str)
            and "_input_hash" in record
            and not is_the_label
        ):
            # It asks of one label at a time, so a text may come again with another.
            is_new = (
                key := json.dumps([record["_input_hash"], record.get("text")])
            ) not in labels_of
            record["label"] = labels_of.setdefault(key, [])
            record["label"].append(label)
            if not is_new:
                continue
        yield place, record


def _is_rejected(span: object) -> bool:
    return isinstance(span, dict) and span.get("answer") in _ANSWERS[1:]


def _span_keys(objects: list[dict[str, Any]]) -> list[str]:
    """Gold `mentions` link a text, and are no task."""
    keys = (key for one in objects for key, value in one.items() if are_labelled_spans(value))
    return [key for key in dict.fromkeys(keys) if key.lower() != "mentions"]


def _key_of_spans(records: Records, path: Path, columns: dict[str, str]) -> str | None:
    """Spans beside the fields of another kind of task are not that task's."""
    objects = [record for _, record in records]
    named = plain_header(columns.get("label", ""))
    keys = [key for key in _span_keys(objects) if named in ("", plain_header(key))]
    others = [
        key for key in dict.fromkeys(key for one in objects for key in one) if key not in keys
    ]
    layouts = (roles for roles in EXAMPLE_LAYOUTS if roles is not PLAIN_EXAMPLES)
    if not keys or (
        not named
        and any(_is_laid_out(objects[0], others, roles.choosing(columns)) for roles in layouts)
    ):
        return None
    filled = [key for key in others if any(one.get(key) for one in objects)]
    classes = [key for key in filled if key == "cats" or "label" in PLAIN_EXAMPLES.recognise([key])]
    if len(keys) > 1 or (classes and not named):
        choices = [{"spans": key} for key in keys] + [{"label": key} for key in classes]
        raise _several_tasks(path, records, choices)
    return keys[0]


def _is_laid_out(first: dict[str, Any], keys: list[str], roles: Any) -> bool:
    if not (found := roles.columns(keys, len(keys))):
        return False
    return roles != TAGGED_WORDS or isinstance(first.get(keys[found["tokens"]]), list)


def _with_spans(records: Records, name: str) -> Records:
    """A record without the key has no spans, as long as some record has it."""
    keys = (key for _, one in records for key in one if plain_header(key) == plain_header(name))
    relations = (one.get("relations") for _, one in records)
    findings().skipped["relations between spans"] += sum(
        len(some) for some in relations if isinstance(some, list)
    )
    key = next(keys, None)
    return [(place, one | {key: one.get(key) or []}) for place, one in records] if key else records


def _several_tasks(path: Path, records: Records, choices: list[dict[str, str]]) -> InputError:
    rows = (record.values() for _, record in records)
    return InputError(
        f"{path}: cannot tell which of its annotations is the task.{shown(rows)}\n"
        f"Add {' or '.join(map(flags, choices))}."
    )
