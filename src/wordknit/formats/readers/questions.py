"""The rows in memory that a `_many` method is to answer, each with its id."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from wordknit.corpus import Document
from wordknit.errors import InputError
from wordknit.formats.registry import open_table
from wordknit.formats.tables.arrow import ArrowReader
from wordknit.formats.tables.columns import Columns, Roles
from wordknit.formats.tables.memory import (
    Data,
    InMemory,
    is_column,
    peeked,
    row_labels,
    with_fields,
)
from wordknit.results.answers import Question

_NOUNS = {"lookup": ("term", "terms"), "similar": ("query", "queries")}


def questions_of(given: Data, roles: Roles, columns: Columns) -> Iterator[Question]:
    """Return the values of a list or a column, or the texts of a frame. A missing one is ""."""
    labels, (rest, has_fields) = row_labels(given), with_fields(given)
    if not has_fields:
        is_typed = is_column(given) or hasattr(given, "tolist")
        values = (value if type(value) is str else _as_text(value, is_typed) for value in rest)
        return map(Question, values, repeat(None), labels)
    roles = roles.choosing(columns).with_ids(columns)
    # A doubtful column is refused now, and not when the first answer is asked for.
    _, rows = peeked(open_table(InMemory(rest), "utf-8", [roles]).every_row(roles))
    return (Question(row.cells[0], row.id, label) for row, label in zip(rows, labels, strict=False))


def _as_text(value: Any, is_typed: bool) -> Any:
    """A column's numbers are texts, as in a file. In a list, what is no text is a mistake."""
    if isinstance(value, Document):
        return value.text
    text = ArrowReader().text(value)
    return text if is_typed or text == "" else value


def text_questions(method: str, given: Data, roles: Roles, columns: Columns) -> Iterator[Question]:
    """Return what `questions_of` does, for a `method` that takes one text."""
    if isinstance(given, str):
        one, many = _NOUNS.get(method, ("text", "texts"))
        raise InputError(f"{method}_many takes a list of {many}. For one {one}, use {method}.")
    questions = questions_of(given, roles, columns)
    return (Question(one_text(text), row_id, label) for text, row_id, label in questions)


def one_text(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected one string, not a {type(text).__name__}.")
    return text
