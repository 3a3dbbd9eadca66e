"""The linker's overrides: on each line a name to block, or NAME = ENTITY."""

from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError
from wordknit.formats.lines import PathLike, existing_paths, file_type
from wordknit.formats.tables.reader import RECORD_TYPES, table_lines


class OverrideLine(NamedTuple):
    path: Path
    number: int
    name: str
    entity: str  # empty to block the name


def read_overrides(given: PathLike, encoding: str) -> list[OverrideLine]:
    [path] = existing_paths(given)
    if file_type(path) in RECORD_TYPES:
        raise InputError(f"{path} should be a text file, with NAME or NAME = ENTITY on each line.")
    lines = []
    for number, whole in enumerate(table_lines(path, encoding), 1):
        line = whole.partition(" # ")[0].strip()
        if line and line.split()[0].strip("#"):  # "#tag" is a name, and "# tag" a comment
            separator = next((own for own in ("\t", " = ", "=", "＝") if own in line), None)
            name, _, entity = line.rpartition(separator) if separator else (line, "", "")
            if line.endswith("="):
                name, entity = line[:-1], ""
            name, entity = (" ".join(own.split()).strip(" =") for own in (name, entity))
            lines.append(OverrideLine(path, number, name, entity))
    return lines
