"""Checking, by what they hold, columns that were taken by their position."""

from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import PLAIN_EXAMPLES, Roles
from wordknit.formats.findings import findings
from wordknit.progress import warn

Fields: TypeAlias = list[tuple[int, dict[str, Any]]]  # each row's line number, and its cells

_TOTALS = ("total", "grand total", "sum", "合计", "总计")


def mended(rows: Fields, path: Path, roles: Roles) -> Fields:
    """Swap a label that comes first with its text, and drop a header in the user's own words."""
    if roles == PLAIN_EXAMPLES and _recur(rows, "text") and not _recur(rows, "label"):
        warn(f"{path}: reading its first column as the label. --columns can say otherwise.")
        columns = findings().columns
        columns.update(text=columns.get("label", ""), label=columns.get("text", ""))
        rows = [(at, {"text": own["label"], "label": own["text"]}) for at, own in rows]
    # Such a header shows by a label that, unlike all others, never recurs.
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
    if not (all(labels) and (_recur(rows, "label") or (are_short and are_words))):
        number, cells = next((own for own in rows if own[1]["label"]), rows[0])
        raise InputError.at(
            path,
            number,
            f"there is no header, and {excerpt(cells['label'])} does not look like a label.\n"
            "Wrap a text that holds the separator in quotes, or say which column is the text "
            "with --columns text=NUMBER.",
        )
    warn(
        f"{path} has no header. Its column of {excerpt(labels[0])} is taken for labels, and unused."
    )


def _recur(rows: Fields, role: str) -> bool:
    """Each value comes twice on average, but for a header's."""
    return len(rows) > 3 and 2 * len({own[role] for _, own in rows[1:]}) <= len(rows)
