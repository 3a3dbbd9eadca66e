"""Checking, by what they hold, columns that were taken by their position."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.formats.findings import findings
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, Roles
from wordknit.progress import warn

Fields: TypeAlias = list[tuple[int, dict[str, Any]]]  # each row's line number, and its cells

_ID_HEADER = re.compile(r"\w+([ _](?i:id)|I[Dd])")
_TOTALS = ("total", "grand total", "sum", "合计", "总计")


def with_labels_last(rows: Fields, path: Path, roles: Roles) -> Fields:
    """Swap a label that comes first with its text."""
    if roles == PLAIN_EXAMPLES and _recur(rows, "text") and not _recur(rows, "label"):
        warn(f"{path}: reading its first column as the label. --columns can say otherwise.")
        columns = findings().columns
        columns.update(text=columns.get("label", ""), label=columns.get("text", ""))
        rows = [(at, {"text": own["label"], "label": own["text"]}) for at, own in rows]
    return rows


def without_header(rows: Fields, path: Path) -> Fields:
    """A header in the user's own words shows by a label that, unlike all others, never recurs."""
    (number, first), counts = rows[0], Counter(own["label"] for _, own in rows[1:])
    if number > 1 or first["label"] in counts or min(counts.values(), default=0) < 2:
        return rows
    warn(f"{path}: taking line 1 for a header, since no other row is labelled {first['label']!r}.")
    return rows[1:]


def without_total(rows: Fields, path: Path) -> Fields:
    """A spreadsheet may end in the sum of its numeric labels."""
    labels = [own.get("label", "") for _, own in rows]
    if len(rows) < 2 or rows[-1][1]["text"].lower().rstrip(":") not in _TOTALS:
        return rows
    if labels[-1] in labels[:-1] or not labels[-1].lstrip("-").replace(".", "").isdecimal():
        return rows
    warn(f"{path}, line {rows[-1][0]}: skipped as a row of totals.")
    return rows[:-1]


def check_labels_are_last(rows: Fields, path: Path) -> None:
    """In a file to predict, a further column may be the rest of a text, or the text after an id."""
    texts, labels = ([own[role] for _, own in rows] for role in ("text", "label"))
    are_short = sum(map(len, labels)) < sum(map(len, texts))
    are_words = not any(" " in label for label in labels)
    are_labels = all(labels) and (_recur(rows, "label") or (are_short and are_words))
    if not are_labels or _ID_HEADER.fullmatch(texts[0]):
        number, cells = next((own for own in rows if own[1]["label"]), rows[0])
        found = ", ".join(excerpt(cell, 30) for cell in cells.values())
        raise InputError.at(
            path,
            number,
            f"cannot tell which column holds the text. Found: {found}.\n"
            "Say which with --columns text=NAME, where NAME is a header or a column's number, "
            "or wrap a text that holds the separator in quotes.",
        )
    warn(
        f"{path} has no text header, so its first row is read as text too. "
        f"Its column of {excerpt(labels[0])} is taken for labels, and unused."
    )


def _recur(rows: Fields, role: str) -> bool:
    """Each value comes twice on average, but for a header's."""
    return len(rows) > 3 and 2 * len({own[role] for _, own in rows[1:]}) <= len(rows)
