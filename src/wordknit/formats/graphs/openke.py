"""OpenKE folders: numbered entities and relations, and rows of head, tail and relation numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import FileFormat, Triple
from wordknit.formats.files import read_lines
from wordknit.formats.names import GraphNames, tidy
from wordknit.progress import warn


def read_openke(path: Path, encoding: str, names: GraphNames) -> Iterator[Triple]:
    """`path` is one split's file, or the folder for its training split."""
    split = _file_in(path, "train") if path.is_dir() else path
    entities = _by_number(_file_in(split.parent, "entity"), encoding)
    relations = _by_number(_file_in(split.parent, "relation"), encoding)
    for number, line in _rows(split, encoding):
        try:
            head, tail, relation = line.split()
            yield entities[head], relations[relation], entities[tail]
        except (KeyError, ValueError):
            problem = "expected the numbers of a head, a tail and a relation, found"
            advice = "Each must be listed in entity2id.txt or relation2id.txt."
            raise InputError.at(split, number, f"{problem} {excerpt(line)}.\n{advice}") from None


def _is_openke(path: Path) -> bool:
    is_split = re.fullmatch(r"(train|valid|test)2id\.txt(\.\w+)?", path.name, re.IGNORECASE)
    folder = path if path.is_dir() else is_split and path.parent
    return bool(folder and any(folder.glob("entity2id.txt*")))


def _file_in(folder: Path, kind: str) -> Path:
    if found := min(folder.glob(f"{kind}2id.txt*"), default=None):
        return found
    raise InputError(f"{folder} has no {kind}2id.txt, which an OpenKE folder needs.")


def _by_number(path: Path, encoding: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for number, line in _rows(path, encoding):
        *label, key = line.rsplit(maxsplit=1)
        if not (label and key.isdecimal()) or key in labels:
            problem = f"expected an id and then a number of its own, found {excerpt(line)}."
            raise InputError.at(path, number, problem)
        labels[key] = tidy(label[0])
    return labels


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    promised, count = "", 0
    for number, line in enumerate(map(str.strip, read_lines(path, encoding)), 1):
        if line.isdecimal() and not (promised or count):
            promised = line
        elif line:
            count += 1
            yield number, line
    if promised not in ("", str(count)):
        warn(f"{path} says that it has {promised[:20]} rows, and has {count:,}. Is it whole?")


OPENKE = FileFormat("OpenKE", matches_path=_is_openke, read_triples=read_openke)
