"""Which of a command's inputs each of its `--columns` belongs to."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from wordknit.errors import InputError, SettingsError, suggestion
from wordknit.formats.files import SHEET_TYPES, file_type
from wordknit.formats.findings import keeping_findings
from wordknit.formats.graphs.exports import as_export
from wordknit.formats.graphs.layouts import NODE_ROLES, graph_roles
from wordknit.formats.registry import open_table
from wordknit.formats.tables import columns as schemas
from wordknit.formats.tables.columns import Columns, Roles, check_roles, plain_header, switched_off
from wordknit.formats.tables.delimited import find_dialect
from wordknit.formats.tables.memory import InMemory, Source, is_frame
from wordknit.formats.tables.reader import Table
from wordknit.formats.tables.refusals import flags, shown

_GRAPH, _EXAMPLES = [schemas.GRAPH], [schemas.CHARACTER_SPANS, *schemas.EXAMPLE_LAYOUTS]
#: The layouts of each flag's files, the plainest last.
_LAYOUTS: dict[str, list[Roles]] = {
    **dict.fromkeys(["graph", "valid-triples", "retire-triples", "triples", "known"], _GRAPH),
    **dict.fromkeys(["train", "valid", "test"], _EXAMPLES),
    **{flag: [roles] for flag, roles in schemas.LABEL_TABLES.items()},
    **{"corpus": [schemas.TEXTS], "retire-entities": [schemas.ID_LISTS]},
}

Choices: TypeAlias = dict[str, str]  # by role
Given = TypeVar("Given", bound=Source)


@dataclass
class _Source:
    flag: str
    given: Source
    encoding: str

    @property
    def layouts(self) -> list[Roles]:
        return _LAYOUTS.get(self.flag, [])

    @property
    def scope(self) -> str:
        return os.path.abspath(self.given) if isinstance(self.given, Path) else ""  # noqa: PTH100

    @property
    def name(self) -> str:
        return Path(self.scope).name or self.flag

    def is_called(self, name: str) -> bool:
        spellings = name, os.path.abspath(Path(name).expanduser())  # noqa: PTH100
        is_its_file = self.scope and not {self.scope, self.name}.isdisjoint(spellings)
        return bool(is_its_file) or name.replace("_", "-") == self.flag

    def table(self, layouts: Sequence[Roles] = ()) -> Table:
        """Without `layouts`, it has all its columns."""
        return open_table(self.given, self.encoding, layouts, lambda _: None)

    @cached_property
    def headers(self) -> list[Sequence[str]] | None:
        """The first rows that may be its header, or None for what is no table to look into."""
        if not (self.layouts and _can_look_into(self.given)):
            return None
        with suppress(InputError):  # its reader will say why
            is_a_workbook = file_type(Path(self.scope)) in SHEET_TYPES  # whose sheet they pick
            table, roles = self.table(self.layouts * is_a_workbook), self.layouts[-1]
            if not table.has_records:
                rows = find_dialect(table.sample, table.path, roles)[1]
                return [header.cells for header in table.headers()] or [
                    cells for _, cells in rows[:1]
                ]
            first = table.first_keys() or next((row for *_, row in table.records(roles)), ())
            return [list(map(str, first))] if isinstance(first, list) else None
        return None

    @cached_property
    def export_roles(self) -> set[str]:
        """The roles that it has as an export of nodes or edges."""
        if self.layouts is _GRAPH and self.scope:
            with suppress(InputError):
                if export := as_export(self.table(self.layouts), None):
                    return export.roles
        return set()

    @cached_property
    def own_columns(self) -> Choices | None:
        """The number of each role's column, if its header names them all beyond doubt."""
        for roles, header in product(self.layouts, self.headers or ()):
            if (found := roles.columns(header, len(header))) and not roles.rivals(header):
                return {role: str(at + 1) for role, at in found.items()}
        return {} if self.export_roles else None

    def has_a_use_for(self, role: str) -> bool:
        if self.layouts is _GRAPH and role in (*schemas.EDGE_DETAILS, *NODE_ROLES):
            return role in schemas.EDGE_DETAILS or "id" in self.export_roles
        if role == "separator":
            return self.layouts is _EXAMPLES
        return any(role in (*roles.headers, "header") for roles in self.layouts)

    def has_column(self, name: str) -> bool:
        if name.isdecimal():
            return any(int(name) <= len(header) for header in self.headers or ())
        return any(plain_header(name) in map(plain_header, header) for header in self.headers or ())

    def fitting(self, offered: Choices) -> Choices:
        """A file whose header names the roles is read by it, unless it has every named column."""
        if self.headers is None or not offered:
            return offered
        options = {
            role: offered[role] for role in offered if role in ("separator", *switched_off(offered))
        }
        numbers = _numbers(offered)
        names = {role: offered[role] for role in offered.keys() - options.keys() - numbers.keys()}
        there = {role: name for role, name in names.items() if self.has_column(name)}
        if there or self.own_columns is not None:
            options.pop("header", None)
        if self.own_columns is None:
            return (
                options | there | (numbers if all(map(self.has_column, numbers.values())) else {})
            )
        options.pop("relation", None)
        agrees = numbers.items() <= self.own_columns.items()
        return options | there | numbers if there == names and (there or agrees) else options

    def roles(self, columns: Columns) -> Roles:
        return (
            graph_roles(columns) if self.layouts is _GRAPH else self.layouts[-1].choosing(columns)
        )

    def values(self, role: str, columns: Columns) -> set[str]:
        """Return what a role holds when it is read so, or nothing if it cannot be."""
        roles = self.roles(columns)
        with suppress(InputError), keeping_findings():
            at = list(roles.headers).index(role)
            return {cells[at] for _, cells in self.table([roles]).rows(roles)}
        return set()


def columns_by_input(
    columns: Columns, inputs: Mapping[Any, Any], encoding: str
) -> dict[str, Choices]:
    """Return the `columns` for each flag's input, in which each file has choices of its own.

    A key is a role, or a file or a flag and then a colon and a role: "pairs.csv:head".
    """
    by_input: dict[str, Choices] = {flag: {} for flag in inputs}
    if not columns:
        return by_input
    sources = [
        _Source(flag, given, encoding) for flag in inputs for given in _files_or_table(inputs[flag])
    ]
    for source, own in zip(sources, _divided(columns, sources), strict=True):
        prefix = f"{source.scope}:" if source.scope else ""
        by_input[source.flag] |= {prefix + role: name for role, name in own.items()}
    return by_input


def columns_by_file(
    columns: Columns, flag: str, paths: Sequence[Given], encoding: str
) -> dict[Given, Choices]:
    """Return the choices of each of one flag's files, by role."""
    sources = [_Source(flag, path, encoding) for path in paths]
    return dict(zip(paths, _divided(columns or {}, sources), strict=True))


def columns_of(path: Source, columns: Columns, encoding: str) -> Choices:
    """Return the choices of a command's only file, by role."""
    return columns_by_file(columns, "", [path], encoding)[path]


def inherited_columns(
    columns: Choices, flag: str, earlier: Path, later: Path, encoding: str
) -> Choices:
    """Return the choices for an earlier file that hold for a later one."""
    first, source = _Source(flag, earlier, encoding), _Source(flag, later, encoding)
    if source.headers == first.headers:
        return columns
    taken = source.fitting(columns)
    return taken if _has_the_same_order(source, first, taken) else {}


def _files_or_table(given: Any) -> Sequence[Source]:
    listed = list(given) if isinstance(given, list | tuple | set) else [given]
    if listed and all(isinstance(path, str | os.PathLike) for path in listed):
        return [Path(path).expanduser() for path in listed]
    if listed and isinstance(listed[0], InMemory):
        return listed
    return [] if given is None else [InMemory(given)]


def _can_look_into(source: Source) -> bool:
    """A look would use up a stream, and a `Graph` or the like has been read already."""
    if isinstance(source, Path):
        return True
    is_a_table = is_frame(source.table) or isinstance(source.table, list | tuple)
    return is_a_table and not isinstance(source.table, Iterator)


def _divided(columns: Mapping[str, object], sources: list[_Source]) -> list[Choices]:
    scoped = [(*str(key).rpartition(":")[::2], str(name)) for key, name in columns.items()]
    check_roles(role for _, role, _ in scoped)
    shared = {role: name for scope, role, name in scoped if not scope}
    own = [Choices() for _ in sources]
    for scope, role, name in scoped:
        called = [at for at, source in enumerate(sources) if scope and source.is_called(scope)]
        if scope and not called:
            hint = suggestion(scope, [source.name for source in sources], most=1)
            raise SettingsError(
                f"--columns names {scope!r}, which is no file or flag of this command.{hint}"
            )
        for at in called:
            own[at][role] = name
    taken = [shared] if len(sources) == 1 else _shared_out(shared, sources, own)
    return [
        _with_digit_keys(a | b, source) for a, b, source in zip(taken, own, sources, strict=True)
    ]


def _shared_out(shared: Choices, sources: list[_Source], own: list[Choices]) -> list[Choices]:
    """Give the choices that name no input to the files that they fit."""
    taken = []
    for source, mine in zip(sources, own, strict=True):
        offered = {role: shared[role] for role in shared if source.has_a_use_for(role)}
        taken.append({} if mine and _numbers(offered) else source.fitting(offered))
    for role, name in shared.items():
        users = [at for at, source in enumerate(sources) if source.has_a_use_for(role)]
        if users and not any(role in choices for choices in taken):
            # It overrules a header, or else it is a mistake that the file's reader will name.
            first = min(users, key=lambda at: (bool(own[at]), sources[at].own_columns is not None))
            for at in users:
                if sources[at].headers == sources[first].headers:
                    taken[at][role] = name
                elif name.isdecimal() and sources[at].flag == sources[first].flag and not own[at]:
                    raise _in_doubt(sources[at], sources[first], _numbers(shared))
    for layouts in (_GRAPH, _EXAMPLES):
        numbered = [
            at
            for at, source in enumerate(sources)
            if source.layouts is layouts and _numbers(taken[at])
        ]
        for at in numbered[1:]:
            if not _has_the_same_order(sources[at], sources[numbered[0]], taken[at]):
                taken[at] = {}
    return [{role: choices[role] for role in shared if role in choices} for choices in taken]


def _has_the_same_order(source: _Source, first: _Source, choices: Choices) -> bool:
    """Numbers fit any table that is wide enough, so two files must share a relation or a label."""
    is_alike = source.headers == first.headers or source.own_columns is not None
    if (
        is_alike
        or not _numbers(choices)
        or source.headers is None
        or (first.headers is None and not first.scope)
    ):
        return True
    roles = source.roles(choices).headers
    if not (role := next(filter(roles.__contains__, ("relation", "label", "tail")), None)):
        return True
    known, usual = first.values(role, choices), source.values(role, None)
    if not usual or (chosen := source.values(role, choices)) == usual or chosen & known:
        return True
    if usual & known and len(known) <= len(first.values(role, None) or known):
        return False
    raise _in_doubt(source, first, choices)


def _in_doubt(source: _Source, first: _Source, choices: Choices) -> InputError:
    usual = {role: str(at) for at, role in enumerate(source.roles(None).headers, 1)}
    alike, other = (
        flags({f"{source.name}:{role}": name for role, name in some.items()})
        for some in (choices, source.own_columns or usual)
    )
    lines = [[line.strip()] for line in source.table().sample if line.strip()]
    return InputError(
        f"{source.name}: cannot tell whether {flags(choices)} holds for it, as for {first.name}."
        f"{shown(lines or source.headers or ())}\nIf it does, add {alike}. If not, add {other}."
    )


def _with_digit_keys(choices: Choices, source: _Source) -> Choices:
    """Digits that are all keys of a JSON object name those keys. Quotes make them no numbers."""
    if (numbers := _numbers(choices)) and source.scope:
        with suppress(InputError):
            table = source.table()
            if table.has_records and set(numbers.values()) <= set(table.first_keys() or ()):
                return choices | {role: f'"{name}"' for role, name in numbers.items()}
    return choices


def _numbers(choices: Choices) -> Choices:
    return {role: name for role, name in choices.items() if name.isdecimal()}
