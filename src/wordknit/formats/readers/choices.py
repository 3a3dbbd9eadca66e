"""Which of a command's inputs each of its `--columns` belongs to."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, SettingsError, suggestion
from wordknit.formats.findings import keeping_findings
from wordknit.formats.graphs.exports import as_export
from wordknit.formats.graphs.layouts import NODE_ROLES, graph_roles
from wordknit.formats.registry import open_table
from wordknit.formats.tables import columns as schemas
from wordknit.formats.tables.columns import Columns, Roles, check_roles, flags, plain_header, shown
from wordknit.formats.tables.reader import Table

_EXAMPLES = [schemas.CHARACTER_SPANS, *schemas.EXAMPLE_LAYOUTS]
#: The layouts of each flag's files, the plainest last.
_LAYOUTS: dict[str, list[Roles]] = {
    **{flag: [schemas.GRAPH] for flag in ("graph", "valid-triples", "retire-triples")},
    **{flag: [schemas.GRAPH] for flag in ("triples", "known")},
    **{flag: [roles] for flag, roles in schemas.LABEL_TABLES.items()},
    **{flag: list(_EXAMPLES) for flag in ("train", "valid", "test")},
    "corpus": [schemas.TEXTS],
    "retire-entities": [schemas.ID_LISTS],
}


@dataclass
class _Source:
    flag: str
    given: Any  # a path, or a table in memory
    encoding: str

    @property
    def layouts(self) -> list[Roles]:
        return _LAYOUTS.get(self.flag, [])

    def is_called(self, scope: str) -> bool:
        if not isinstance(self.given, Path):
            return scope.replace("_", "-") == self.flag
        paths = {os.path.abspath(path) for path in (Path(scope).expanduser(), self.given)}  # noqa: PTH100
        return scope.replace("_", "-") == self.flag or scope == self.given.name or len(paths) == 1

    def table(self) -> Table:
        return open_table(self.given, self.encoding, self.layouts, lambda _: None)

    @cached_property
    def headers(self) -> list[Sequence[str]] | None:
        """What may be its header, or None for what is no table or has none to look at."""
        if not isinstance(self.given, Path):
            names = getattr(self.given, "column_names", getattr(self.given, "columns", None))
            first = self.given[0] if isinstance(self.given, list | tuple) and self.given else None
            names = first if isinstance(first, Mapping) else names
            return None if names is None else [list(map(str, names))]
        with suppress(InputError):  # its reader will say why
            table = open_table(self.given, self.encoding, (), lambda _: None)
            lone = [line.strip().strip('"') for line in table.sample[:1]]
            return [header.cells for header in table.headers()] or [lone]
        return None

    @cached_property
    def export_roles(self) -> set[str]:
        """The roles that it has as an export of nodes or edges."""
        if self.layouts == [schemas.GRAPH] and isinstance(self.given, Path):
            with suppress(InputError):
                if export := as_export(self.table(), None):
                    return export.roles
        return set()

    @cached_property
    def names_its_roles(self) -> bool:
        pairs = ((roles, header) for roles in self.layouts for header in self.headers or ())
        is_named = any(roles.are_named_in(row) and not roles.rivals(row) for roles, row in pairs)
        return is_named or bool(self.export_roles)

    def has_a_use_for(self, role: str) -> bool:
        if self.layouts == [schemas.GRAPH] and role in (*schemas.EDGE_DETAILS, *NODE_ROLES):
            return role in schemas.EDGE_DETAILS or "id" in self.export_roles
        if role in ("header", "separator"):
            return bool(self.layouts) and (role == "header" or self.layouts[0] in _EXAMPLES)
        return any(role in roles.headers for roles in self.layouts)

    def has_column(self, name: str) -> bool:
        if name.isdecimal():
            return any(int(name) <= len(header) for header in self.headers or ())
        return any(plain_header(name) in map(plain_header, header) for header in self.headers or ())

    def fitting(self, offered: Mapping[str, str]) -> dict[str, str]:
        """A file whose header names the roles is read by it, unless it has every named column."""
        if self.headers is None:
            return dict(offered)
        kept = {role: name for role, name in offered.items() if _is_no_column(role, name)}
        there = {role: name for role, name in offered.items() if self.has_column(name)}
        numbers = [role for role, name in offered.items() if name.isdecimal()]
        is_whole = len(kept | there) == len(offered)
        if self.names_its_roles:
            kept = {role: name for role, name in kept.items() if role not in ("header", "relation")}
            return kept | there if is_whole and len(numbers) < max(len(there), 1) else kept
        if not there.keys() >= set(numbers):
            there = {role: name for role, name in there.items() if role not in numbers}
        return kept | there

    def roles(self, columns: Columns) -> Roles:
        plainest = self.layouts[-1]
        return graph_roles(columns) if plainest is schemas.GRAPH else plainest.choosing(columns)

    def values(self, role: str, columns: Columns) -> set[str]:
        """Return what a role holds when it is read so, or nothing if it cannot be."""
        roles = self.roles(columns)
        with suppress(InputError), keeping_findings():
            at = list(roles.headers).index(role)
            return {cells[at] for _, cells in self.table().rows(roles)}
        return set()


def columns_by_input(
    columns: Columns, inputs: Mapping[str, Any], encoding: str
) -> dict[str, dict[str, str]]:
    """Return the `columns` for each flag's input, in which each file has choices of its own.

    A key is a role, or a file or a flag and then a colon and a role: "pairs.csv:head".
    """
    by_input: dict[str, dict[str, str]] = {flag: {} for flag in inputs}
    if not columns:
        return by_input
    sources = [
        _Source(flag, given, encoding) for flag in inputs for given in _files_or_table(inputs[flag])
    ]
    for source, own in zip(sources, _divided(columns, sources), strict=True):
        prefix = f"{os.path.abspath(source.given)}:" if isinstance(source.given, Path) else ""  # noqa: PTH100
        by_input[source.flag] |= {prefix + role: name for role, name in own.items()}
    return by_input


def columns_by_file(
    columns: Columns, flag: str, paths: Sequence[Path], encoding: str
) -> dict[Path, dict[str, str]]:
    """Return the choices of each of one flag's files, by role."""
    sources = [_Source(flag, path, encoding) for path in paths]
    return dict(zip(paths, _divided(columns or {}, sources), strict=True))


def columns_of(path: Path, columns: Columns, encoding: str) -> dict[str, str]:
    """Return the choices of a command's only file, by role."""
    return columns_by_file(columns, "", [path], encoding)[path]


def inherited_columns(
    columns: dict[str, str], flag: str, earlier: Path, later: Path, encoding: str, is_same: bool
) -> dict[str, str]:
    """Return the choices for an earlier file that hold for a later one, or for its new contents."""
    first, source = _Source(flag, earlier, encoding), _Source(flag, later, encoding)
    taken = source.fitting(columns)
    if is_same:
        return (
            columns
            if any(map(str.isdecimal, columns.values())) or not source.names_its_roles
            else taken
        )
    if source.headers == first.headers:
        return columns
    is_numbered = source.has_a_use_for("relation") and any(map(str.isdecimal, taken.values()))
    return (
        {} if is_numbered and not _has_the_same_order(source, first, taken, "relation") else taken
    )


def _files_or_table(given: Any) -> list[Any]:
    listed = list(given) if isinstance(given, list | tuple | set) else [given]
    if listed and all(isinstance(path, str | os.PathLike) for path in listed):
        return [Path(path).expanduser() for path in listed]
    return [] if given is None else [given]


def _divided(columns: Mapping[str, object], sources: list[_Source]) -> list[dict[str, str]]:
    scoped = [(*str(key).rpartition(":")[::2], str(name)) for key, name in columns.items()]
    check_roles(role for _, role, _ in scoped)
    shared = {role: name for scope, role, name in scoped if not scope}
    own = [dict[str, str]() for _ in sources]
    for scope, role, name in scoped:
        called = [at for at, source in enumerate(sources) if scope and source.is_called(scope)]
        if scope and not called:
            known = [getattr(source.given, "name", source.flag) for source in sources]
            raise SettingsError(
                f"--columns names {scope!r}, which is no file or flag of this command."
                f"{suggestion(scope, map(str, known), most=1)}"
            )
        for at in called:
            own[at][role] = name
    taken = [shared] if len(sources) == 1 else _shared_out(shared, sources, own)
    return [
        _with_digit_keys(a | b, source) for a, b, source in zip(taken, own, sources, strict=True)
    ]


def _shared_out(
    shared: dict[str, str], sources: list[_Source], own: list[dict[str, str]]
) -> list[dict[str, str]]:
    """Give the choices that name no input to the files that they fit."""
    offers = [
        {role: name for role, name in shared.items() if source.has_a_use_for(role) and not mine}
        for source, mine in zip(sources, own, strict=True)
    ]
    taken = [
        source.fitting(offer) if offer else {}
        for source, offer in zip(sources, offers, strict=True)
    ]
    for role, name in shared.items():
        users = [at for at, source in enumerate(sources) if source.has_a_use_for(role)]
        if users and not any(role in choices for choices in taken):
            # It overrules a header, or else it is a mistake that the file's reader will name.
            first = min(users, key=lambda at: (role not in offers[at], sources[at].names_its_roles))
            for at in users:
                if at == first or sources[at].headers == sources[first].headers:
                    taken[at][role] = name
    for role in ("relation", "label"):  # their values recur from file to file
        alike = [at for at, source in enumerate(sources) if shared and source.has_a_use_for(role)]
        numbered = [at for at in alike if any(map(str.isdecimal, taken[at].values()))]
        for at in numbered[1:]:
            if not _has_the_same_order(sources[at], sources[numbered[0]], taken[at], role):
                taken[at] = {}
    return taken


def _has_the_same_order(
    source: _Source, first: _Source, numbers: dict[str, str], role: str
) -> bool:
    """Numbers fit any table that is wide enough, so two files must agree on what they hold."""
    if source.headers == first.headers or not all(
        isinstance(one.given, Path) for one in (source, first)
    ):
        return True
    role = role if role in source.roles(numbers).headers else "tail"  # with relation=none
    known, usual = first.values(role, numbers), source.values(role, None)
    if not usual or (chosen := source.values(role, numbers)) == usual or chosen & known:
        return True
    if usual & known and len(known) <= len(first.values(role, None) or known):
        return False
    rows = ([line.strip()] for line in source.table().sample if line.strip())
    theirs = {f"{source.given.name}:{key}": name for key, name in numbers.items()}
    usual_place = list(source.roles(None).headers).index(role)
    raise InputError(
        f"{source.given}: cannot tell whether {flags(numbers)} holds for it, as for {first.given}."
        f"{shown(rows)}\nIf it does, add {flags(theirs)}. If it has the usual order, add "
        f"{flags({f'{source.given.name}:{role}': usual_place + 1})}."
    )


def _with_digit_keys(columns: dict[str, str], source: _Source) -> dict[str, str]:
    """Digits that are all keys of a JSON object name those keys. Quotes make them no numbers."""
    digits = {name for name in columns.values() if name.isdecimal()}
    if digits and isinstance(source.given, Path):
        with suppress(InputError):
            table = source.table()
            if table.has_records and digits <= set(table.first_keys() or ()):
                return {
                    role: f'"{name}"' if name in digits else name for role, name in columns.items()
                }
    return columns


def _is_no_column(role: str, name: str) -> bool:
    return role == "separator" or name.lower() == "none"
