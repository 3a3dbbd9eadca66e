"""Ids that pandas has turned into floats, as it does to whole numbers with a gap among them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from wordknit.formats.tables.columns import Roles

_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.0")
_DECIMAL = re.compile(r"\d+\.\d+")


def is_an_id(role: str, roles: Roles) -> bool:
    """Beside a text, a head and a tail are its words."""
    return role.endswith("entity") or (
        role in ("id", "head", "relation", "tail") and "text" not in roles.headers
    )


def with_whole_ids(
    rows: Iterator[tuple[int, list[Any]]], columns: Sequence[int]
) -> Iterator[tuple[int, list[Any]]]:
    """Spell 5.0 as 5 in each of these columns that holds only such numbers.

    Beside a code such as 5.1, it is a code too. Rows are held back only while a column may qualify.
    """
    held, floats = [], list(columns)
    while floats and (row := next(rows, None)):
        held.append(row)
        others = [at for at in columns if row[1][at] and not _FLOAT.fullmatch(row[1][at])]
        are_codes = any(_DECIMAL.fullmatch(row[1][at]) for at in others)
        floats = [at for at in floats if at not in others and not are_codes]
    for number, cells in held:
        for at in floats:
            cells[at] = cells[at] and cells[at].removesuffix(".0")
        yield number, cells
    yield from rows
