"""What Label Studio, Prodigy and doccano wrap around a text and its labels or spans."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError
from wordknit.formats.findings import findings
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, Columns

#: Each record after its place, as messages give it: "line 3".
Records: TypeAlias = list[tuple[str, Any]]

_ANSWERS = ("accept", "reject", "ignore")
_UNANNOTATED = "tasks with no annotation"
_ROW_ID = "annotation_id"  # in Label Studio's JSON-MIN and CSV


def is_a_task(record: dict[str, Any]) -> bool:
    """Label Studio's full JSON."""
    return isinstance(record.get("data"), dict) and isinstance(_annotations(record), list)


def is_from_a_tool(record: dict[str, Any]) -> bool:
    is_doccanos = isinstance(record.get("data"), str) and isinstance(record.get("label"), list)
    return is_a_task(record) or _ROW_ID in record or is_doccanos


def has_answers(objects: list[dict[str, Any]]) -> bool:
    """Prodigy's, and not the answers to questions."""
    answers = [str(one["answer"]).lower() for one in objects if one.get("answer")]
    are_known = bool(answers) and set(answers) <= set(_ANSWERS)
    return are_known and ("question" not in objects[0] or "_input_hash" in objects[0])


def with_text(record: dict[str, Any]) -> dict[str, Any]:
    """Bring the text out of `data`, and leave out Prodigy's tokens, which only repeat it."""
    if is_a_task(record):
        texts = [value for value in record["data"].values() if isinstance(value, str)]
        only = {"text": texts[0]} if len(texts) == 1 else {}
        return {"id": record.get("id")} | record["data"] | only  # type: ignore[no-any-return]
    if isinstance(record.get("data"), str) and "text" not in PLAIN_EXAMPLES.recognise(list(record)):
        return record | {"text": record["data"]}
    if isinstance(tokens := record.get("tokens"), list) and tokens and isinstance(tokens[0], dict):
        return {key: value for key, value in record.items() if key != "tokens"}
    return record


def of_label_studio(records: Records, path: Path) -> tuple[Records, list[str]]:
    """Make a key of each control of the form, as JSON-MIN does. Name those that are choices."""
    done, choices = list[tuple[str, Any, dict[str, Any]]](), dict[str, None]()
    for place, task in records:
        controls: dict[str, Any] = {}
        try:
            if (results := _results(task)) is None:
                findings().skipped[_UNANNOTATED] += 1
                continue
            for result in results:
                value, name = result.get("value") or {}, str(result.get("from_name", "label"))
                if "labels" in value and "start" in value:
                    controls.setdefault(name, []).append(value)
                elif "choices" in value and "start" not in value:
                    controls[name], choices[name] = value["choices"], None
                else:
                    findings().skipped["results that are neither spans nor choices"] += 1
        except (AttributeError, TypeError):
            problem = "this is no task of Label Studio. Export it again."
            raise InputError(f"{path}, {place}: {problem}") from None
        done.append((place, task, controls))
    # Imported data may hold an earlier label under a control's name, which nobody confirmed.
    unused = {name: None for *_, controls in done for name in controls}
    return [
        (place, with_text(task) | unused | controls | {_ROW_ID: place})
        for place, task, controls in done
    ], list(choices)


def _annotations(task: dict[str, Any]) -> Any:
    return task.get("annotations", task.get("completions"))  # as its first releases said


def _results(task: dict[str, Any]) -> Any:
    """Return those of the annotation that is marked as the ground truth, or else of the last."""
    made = [one for one in _annotations(task) if not one.get("was_cancelled", one.get("skipped"))]
    if not made:
        return None
    findings().skipped["other annotations of a task"] += len(made) - 1
    return max(reversed(made), key=lambda one: bool(one.get("ground_truth"))).get("result") or []


def annotated_rows(records: Records, columns: Columns, has_spans: bool) -> Records:
    """Label Studio leaves out a control that was not used: no spans, or else no label."""
    if not any(_ROW_ID in record for _, record in records):
        return records
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    label = PLAIN_EXAMPLES.choosing(columns).recognise(keys).get("label")
    needed = [_ROW_ID] if has_spans or label is None else [_ROW_ID, keys[label]]
    kept = [(place, record) for place, record in records if all(map(record.get, needed))]
    findings().skipped[_UNANNOTATED] += len(records) - len(kept)
    return kept


def classified_rows(records: Records) -> Records:
    """doccano exports every text. Where none has two labels, one without any is yet to be done."""
    labels = [record.get("label") if "Comments" in record else None for _, record in records]
    if not all(isinstance(some, list) and len(some) < 2 for some in labels):
        return records
    if len({str(some) for some in labels if some}) < 2:  # a lone label, which a text has or lacks
        return records
    findings().skipped[_UNANNOTATED] += labels.count([])
    return [(place, record) for place, record in records if record["label"]]


def of_prodigy(records: Records, columns: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """Only what was accepted is true, unless the answer itself is the label to learn."""
    skipped, accepted = findings().skipped, dict[str, list[Any]]()
    is_the_label = columns.get("label", "").lower() == "answer"
    for place, given in records:
        answer, record = str(given.get("answer")).lower(), dict(given)
        if answer == "ignore" or (answer == "reject" and not is_the_label):
            skipped["ignored answers" if answer == "ignore" else "rejected answers"] += 1
            continue
        if record.get("_view_id") in ("classification", "choice") and "spans" not in columns:
            record.pop("spans", None)  # a pattern's matches, which are only highlighted
        if isinstance(spans := record.get("spans"), list):
            record["spans"] = [span for span in spans if not _is_rejected(span)]
            skipped["rejected spans"] += len(spans) - len(record["spans"])
        if _has_no_choice(record) and not is_the_label:
            skipped[_UNANNOTATED] += 1
            continue
        if isinstance(record.get("accept"), list):
            record["label"] = record.pop("accept")
        elif (key := _asked_of(record)) and not is_the_label:
            asked = json.dumps([record["_input_hash"], record.get("text"), key])
            is_new, value = asked not in accepted, record[key]
            record[key] = accepted.setdefault(asked, [])
            record[key] += value if key == "spans" else [value]
            if not is_new:
                continue
        yield place, record


def _has_no_choice(record: dict[str, Any]) -> bool:
    """Where several options may be chosen, none is an answer too."""
    config = record.get("config")
    is_single = isinstance(config, dict) and config.get("choice_style") == "single"
    return is_single and record.get("accept") == [] and record.get("_view_id") != "blocks"


def _asked_of(record: dict[str, Any]) -> str | None:
    """A binary question is of one label or one span, so its text may come again with another."""
    if "_input_hash" not in record:
        return None
    if record.get("_view_id") == "ner" and isinstance(record.get("spans"), list):
        return "spans"
    return "label" if isinstance(record.get("label"), str) else None


def _is_rejected(span: object) -> bool:
    return isinstance(span, dict) and span.get("answer") in _ANSWERS[1:]
