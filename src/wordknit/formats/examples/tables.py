"""Examples in CSV and TSV, whose header tells the kind of task."""

from collections.abc import Iterator
from pathlib import Path

from wordknit.errors import InputError
from wordknit.examples import Example, Kind
from wordknit.formats.columns import Roles
from wordknit.formats.delimited import MOST_TITLE_ROWS, find_dialect
from wordknit.formats.examples.fields import example_of
from wordknit.formats.table import SAMPLE_LINES, table_rows


def read_rows(
    lines: list[str], path: Path, layouts: list[Roles]
) -> Iterator[tuple[str, Kind, Example]]:
    flat = [roles for roles in layouts if "tokens" not in roles.headers] or layouts
    roles = next((own for own in flat if _has_header(lines, path, own)), flat[-1])
    for number, cells in table_rows(iter(lines), path, roles):
        try:
            yield f"line {number}", *example_of(dict(zip(roles.headers, cells, strict=True)))
        except ValueError as error:
            raise InputError.at(path, number, f"{error}.") from None


def _has_header(lines: list[str], path: Path, roles: Roles) -> bool:
    _, rows = find_dialect(lines[:SAMPLE_LINES], path, roles)
    return any(
        len(roles.with_numbered(roles.recognise(cells))) == len(roles)
        for _, cells in rows[:MOST_TITLE_ROWS]
    )
