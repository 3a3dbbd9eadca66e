"""Several labels in one cell, joined by another sign than the bar."""

import re
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import ExampleRow
from wordknit.formats.names import tidy
from wordknit.formats.tables.columns import Columns
from wordknit.formats.tables.refusals import flags, shown

_HASH = re.compile(r"(?<=.)#(?=\w)")  # not that of C#


def with_labels_apart(rows: list[ExampleRow], path: Path, columns: Columns) -> list[ExampleRow]:
    """Part labels at the user's `separator`, or at doccano's # where that clearly joins them."""
    labels = list(dict.fromkeys(label for row in rows for label in row.example.labels))
    if any(row.kind == "tagging" for row in rows):
        return rows
    separator = (columns or {}).get("separator") or _separator_of(labels, rows, path)
    if separator.lower() == "none":
        return rows
    parts = {label: _parts(label, separator) for label in labels}

    def apart(row: ExampleRow) -> ExampleRow:
        own = dict.fromkeys(part for label in row.example.labels for part in parts[label])
        return row._replace(example=row.example._replace(labels=tuple(own)))

    return list(map(apart, rows))


def _parts(label: str, separator: str) -> list[str]:
    parts = _HASH.split(label) if separator == "#" else label.split(separator)
    return list(filter(None, map(tidy, parts))) or [label]


def _separator_of(labels: list[str], rows: list[ExampleRow], path: Path) -> str:
    """A joined label's parts stand alone too, or on either side. Those of FOOD#PRICES never do."""
    for sign in "" if any(len(row.example.labels) > 1 for row in rows) else "#;,":
        joined = {label: parts for label in labels if len(parts := _parts(label, sign)) > 1}
        alone = set(labels) - joined.keys()
        if sign == "#":
            later = {part for parts in joined.values() for part in parts[1:]}
            known = alone | later.intersection(parts[0] for parts in joined.values())
            unsure = [label for label, parts in joined.items() if known and known.isdisjoint(parts)]
            if joined and known and not unsure:
                return sign
        else:
            unsure = [label for label, parts in joined.items() if alone.issuperset(parts)]
        if unsure:
            raise InputError(
                f"{path}: cannot tell whether {excerpt(unsure[0])} is one label or several."
                f"{shown((row.example.text, *row.example.labels) for row in rows)}\n"
                f"For several, add {flags({'separator': sign})}, or put bars between them. "
                "For one, add --columns separator=none."
            )
    return "none"
