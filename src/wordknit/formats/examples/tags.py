"""Telling tokens and tags by their values, under any names, and labels that a sign has joined."""

import re
from itertools import chain
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import ExampleRow
from wordknit.formats.examples.fields import SPAN_TAG, are_tagged, sequence_of
from wordknit.formats.names import tidy
from wordknit.formats.tables.columns import (
    PLAIN_EXAMPLES,
    TAGGED_WORDS,
    Columns,
    flags,
    plain_header,
    shown,
    switched_off,
)

_SAMPLE = 200
_HASH = re.compile(r"(?<=.)#(?=\w)")  # not that of C#


def tag_columns(objects: list[dict[str, Any]], path: Path, columns: Columns) -> dict[str, str]:
    """Return the keys of the tokens and the tags, if the values are such and none is chosen."""
    columns, sample = dict(columns or {}), objects[:_SAMPLE]
    if not sample or "tags" in columns or "tokens" in switched_off(columns):
        return {}
    keys = list(sample[0])
    lists = {key: [sequence_of(one.get(key)) for one in sample] for key in keys}
    plain, words = (
        {role: keys[at] for role, at in roles.positions(keys).items() if 0 <= at < len(keys)}
        for roles in (PLAIN_EXAMPLES.choosing(columns), TAGGED_WORDS.choosing(columns))
    )
    chosen = words.get("tokens") if "tokens" in columns else "text" in columns and plain.get("text")
    label = plain.get("label")
    pairs = [
        (tokens, tags)
        for tags in ([label] if label and "label" in columns else keys)
        for tokens in ([chosen] if chosen else keys)
        if tokens != tags and _are_tags_of(lists[tags], lists[tokens], label in (None, tags))
    ]
    tagged = [key for key in keys if _are_span_tags(lists[key]) and "O" in chain(*lists[key])]
    if not pairs and label in tagged:
        texts = [plain["text"]] if "text" in plain else [key for key in keys if key != label]
        pairs = [(text, label) for text in texts]  # whose reader will name the row with too few
    is_named = "tags" in words and TAGGED_WORDS.is_sure("tags", words["tags"])
    for role, at in (("tags", 1), ("tokens", 0)):
        names = (words.get(role), plain.get("label" if at else "text"))
        pairs = next(
            filter(None, ([pair for pair in pairs if pair[at] == name] for name in names)), pairs
        )
    if not pairs:
        return {}
    found = [dict(zip(("tokens", "tags"), map(_as_a_name, pair), strict=True)) for pair in pairs]
    if label and label not in pairs[0] and label not in tagged and not is_named and not chosen:
        found.append({"label": label})
    if len(found) > 1:
        rows = shown([keys, *(one.values() for one in sample)])
        raise InputError(
            f"{path}: cannot tell which columns hold the task.{rows}\n"
            f"Add {', or '.join(map(flags, found[:4]))}."
        )
    return found[0]


def _as_a_name(key: str) -> str:
    return f'"{key}"' if plain_header(key).isdecimal() else key


def _are_span_tags(column: list[list[Any]]) -> bool:
    tags = [str(tag) for tag in chain(*column)]
    are_spans = sum(bool(SPAN_TAG.fullmatch(tag)) for tag in tags) > 0.9 * len(tags)
    return are_spans and max(map(len, column)) > 1


def _are_tags_of(tags: list[list[Any]], tokens: list[list[Any]], may_be_any: bool) -> bool:
    """Tags such as parts of speech show only by their number, and by being fewer than the words."""
    if _are_span_tags(tokens) or not all(isinstance(item, str) for item in chain(*tags, *tokens)):
        return False
    pairs = list(zip(tokens, tags, strict=True))
    if _are_span_tags(tags):
        return 2 * sum(len(b) in (len(a), len("".join(a))) for a, b in pairs if len(b) > 1) > sum(
            len(b) > 1 for b in tags
        )
    return may_be_any and are_tagged(pairs) and len(set(chain(*tags))) < len(set(chain(*tokens)))


def with_labels_apart(rows: list[ExampleRow], path: Path, columns: Columns) -> list[ExampleRow]:
    """Part labels at the user's `separator`, or at doccano's # where that clearly joins them."""
    separator = (columns or {}).get("separator", "")
    labels = dict.fromkeys(label for row in rows for label in row.example.labels)
    if separator.lower() == "none" or any(row.kind == "tagging" for row in rows):
        return rows
    pattern = _HASH if separator in ("", "#") else re.compile(re.escape(separator))
    parts = {label: list(filter(None, map(tidy, pattern.split(label)))) for label in labels}
    joined = [label for label in labels if len(parts[label]) > 1]
    if not joined or not (separator or _are_joined(joined, parts, rows, path)):
        return rows

    def apart(row: ExampleRow) -> ExampleRow:
        own = dict.fromkeys(part for label in row.example.labels for part in parts[label])
        return row._replace(example=row.example._replace(labels=tuple(own)))

    return list(map(apart, rows))


def _are_joined(
    joined: list[str], parts: dict[str, list[str]], rows: list[ExampleRow], path: Path
) -> bool:
    """A joined label's parts stand alone too, or on either side. Those of FOOD#PRICES never do."""
    firsts, others = (
        {parts[label][0] for label in joined},
        {part for label in joined for part in parts[label][1:]},
    )
    alone = parts.keys() - set(joined)
    known = alone | (firsts & others)
    if not known or any(len(row.example.labels) > 1 for row in rows):
        return False
    if not (unsure := [label for label in joined if known.isdisjoint(parts[label])]):
        return True
    raise InputError(
        f"{path}: cannot tell whether {excerpt(unsure[0])} is one label or several."
        f"{shown((row.example.text, *row.example.labels) for row in rows)}\n"
        f"For several, add {flags({'separator': '#'})}, or put bars between them. "
        "For one, add --columns separator=none."
    )
