"""Wording the refusal of a doubtful table: its first rows, and the flags that settle it."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from wordknit.errors import excerpt
from wordknit.formats.tables.columns import BOOKKEEPING, Roles, plain_header, plain_headers, stem_of

_HEADER = re.compile(r"(?!\d+$).{1,40}")
_MOST_EXAMPLES = 4
_SHOWN_ROWS = 3
_SHOWN_CELLS = 12

Rows: TypeAlias = Iterable[Iterable[object]]


def shown(rows: Rows) -> str:
    """Return the first rows on lines of their own, for a refusal."""
    cells = (islice(row, _SHOWN_CELLS) for row in islice(rows, _SHOWN_ROWS))
    return "".join("\n  " + "  ".join(excerpt(str(cell), 30) for cell in row) for row in cells)


def flags(columns: Mapping[str, object]) -> str:
    return " ".join(f"--columns {shlex.quote(f'{role}={name}')}" for role, name in columns.items())


def id_advice(roles: Roles, header: Sequence[str], rows: Rows) -> str:
    return column_advice(Roles({"id": ()}, chosen={"id": roles.id_column or "id"}), header, rows)


def column_advice(roles: Roles, header: Sequence[str], rows: Rows) -> str:
    """Say how to name the columns, for a header that leaves a role open or in doubt."""
    found, rivals = roles.positions(header), roles.rivals(header)
    placed = {role for role, at in found.items() if 0 <= at < len(header)} - rivals.keys()
    missing = [role for role in roles.headers if role not in placed] or list(roles.headers)
    wanted = [
        f"{role} ({roles.chosen[role]!r})" if role in roles.chosen else role for role in missing
    ]
    examples = ", or ".join(map(flags, _examples(roles, header, missing)))
    opening = "Perhaps" if len(missing) == 1 else "If they stand in this order"
    advice = [
        f"cannot tell which column holds the {', '.join(wanted)}. "
        f"Found: {', '.join(excerpt(cell, 30) for cell in header[:_SHOWN_CELLS])}." + shown(rows),
        f"Say which with {flags(dict.fromkeys(missing, 'NAME'))}, "
        "where NAME is a header or a column's number from 1.",
        *([f"{opening}: {examples}."] if examples else []),
        *(["If the edges have none, add --columns relation=none."] * (missing == ["relation"])),
    ]
    return "\n".join(advice)


def _examples(roles: Roles, header: Sequence[str], missing: list[str]) -> list[dict[str, str]]:
    """Return each likely column for one open role, or one way to fill several."""
    found, rivals = roles.positions(header), roles.rivals(header)
    plain = list(map(plain_header, header))
    taken = [at for role, at in found.items() if role not in missing]

    def likely(role: str) -> list[int]:
        if role in rivals:
            return [at for at in sorted([*rivals[role], found[role]]) if at not in taken]
        stems = tuple(stem_of(header[at]) for at in taken if stem_of(header[at]) != plain[at])
        free = [
            at for at, name in enumerate(plain) if at not in taken and not name.startswith(stems)
        ]
        named = [at for at in free if plain[at] in plain_headers(tuple(roles.headers[role]))]
        return named or [at for at in free if not BOOKKEEPING.fullmatch(plain[at])]

    def spelt(at: int) -> str:
        is_a_name = header.count(header[at]) == 1 and _HEADER.fullmatch(header[at])
        return header[at] if is_a_name else str(at + 1)

    if len(missing) == 1:
        return [{missing[0]: spelt(at)} for at in likely(missing[0])[:_MOST_EXAMPLES]]
    example = {}
    for role in missing:
        if not (places := likely(role)):
            return []
        example[role] = spelt(places[0])
        taken.append(places[0])
    return [example]
