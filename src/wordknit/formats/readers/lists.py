"""Lists with an entry on each line: lexicons, and the linker's overrides."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError
from wordknit.formats.files import RECORD_TYPES, PathLike, existing_paths, file_type
from wordknit.formats.names import tidy
from wordknit.formats.registry import open_table
from wordknit.formats.tables.columns import NAME_LISTS, OVERRIDES
from wordknit.formats.tables.memory import IN_MEMORY, InMemory, Rows, has_even_columns, source_of

_COUNT = re.compile(r"(?<![\t,; ])[\t,; ]++\d++(?:[\t,; ]++[a-z]+)?$")  # jieba adds a tag
_NEARLY_ALL = 0.9


class OverrideLine(NamedTuple):
    path: Path
    number: int
    name: str
    entity: str  # empty to block the name


def read_lexicon(path: PathLike, encoding: str) -> list[str]:
    """Read words and phrases. A number that ends nearly every line is a count, and is left out."""
    [file] = existing_paths(path)
    if file_type(file) in RECORD_TYPES:
        rows = open_table(file, encoding, [NAME_LISTS]).rows(NAME_LISTS)
        return [name for _, (name,) in rows if name]
    lines = list(filter(None, map(str.strip, open_table(file, encoding).lines())))
    counted = [line for line in lines if _COUNT.search(line)]
    if len(counted) > _NEARLY_ALL * (len(lines) - 1) > 0:
        lines = [_COUNT.sub("", line) for line in lines]
    return [line.strip('"') for line in lines]


def as_overrides(pairs: Iterable[Iterable[str]]) -> list[OverrideLine]:
    return [OverrideLine(IN_MEMORY, number, *pair) for number, pair in enumerate(pairs, 1)]


def read_overrides(given: Rows, encoding: str) -> list[OverrideLine]:
    """Each line is a name to block, or NAME = ENTITY. In memory, a blocked name has None."""
    path = source_of(given)
    if isinstance(path, InMemory):
        table = path.table
        is_by_name = isinstance(table, Mapping) and not has_even_columns(table)
        source = InMemory(table.items()) if is_by_name else path
        rows = open_table(source, encoding, [OVERRIDES]).rows(OVERRIDES)
        return as_overrides(map(tidy, cells) for _, cells in rows)
    if file_type(path) in RECORD_TYPES:
        raise InputError(f"{path} should be a text file, with NAME or NAME = ENTITY on each line.")
    lines = []
    for number, whole in enumerate(open_table(path, encoding).lines(), 1):
        line = whole.partition(" # ")[0].strip()
        if line and line.split()[0].strip("#"):  # "#tag" is a name, and "# tag" a comment
            separator = next((sign for sign in ("\t", " = ", "=", "＝") if sign in line), None)
            name, _, entity = line.rpartition(separator) if separator else (line, "", "")
            if line.endswith("="):
                name, entity = line[:-1], ""
            name, entity = (" ".join(side.split()).strip(" =") for side in (name, entity))
            lines.append(OverrideLine(path, number, name, entity))
    return lines
