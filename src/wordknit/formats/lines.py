"""The one place where a user's file becomes lines of text."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from xopen import xopen

from wordknit.errors import InputError, excerpt, suggestion

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

LONGEST_LINE = 1 << 28

_LONGEST_NAME = 255
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_UNREADABLE = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "a spreadsheet"),
    **dict.fromkeys([".nt", ".ttl", ".rdf", ".owl", ".obo"], "an ontology file"),
    **dict.fromkeys([".pdf", ".doc", ".docx"], "a formatted document"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "an archive"),
    ".parquet": "a Parquet file",
    ".xml": "an XML file",
}
_ENCODING_ADVICE = "Name its encoding with --encoding, such as gbk, utf-16 or cp1252."


def existing_paths(paths: Paths) -> list[Path]:
    """Return one path or several as a list, having checked that each is there."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError("Expected the path of a file, or a list of paths.")
    found = [Path(path).expanduser() for path in given]
    for path in found:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
            if len(path.name) > _LONGEST_NAME:
                raise InputError(f"Expected the path of a file, not the text {excerpt(str(path))}.")
            beside = [other.name for other in path.parent.glob("*")]
            raise InputError(f"{path} does not exist.{suggestion(path.name, beside, most=1)}")
    return found


def file_type(path: Path) -> str:
    """Return the ending that tells a file's format: ".tsv" for "Graph.TSV.gz"."""
    name = Path(path.name.lower())
    return (Path(name.stem) if name.suffix in _COMPRESSED else name).suffix


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield each line with its end, which is "\\n" whatever the file uses."""
    _check_readable(path)
    number = 0
    try:
        with io.TextIOWrapper(xopen(path, "rb", threads=0), encoding=encoding) as file:
            while line := file.readline(LONGEST_LINE + 1):
                number += 1
                _check_line(line, path, number, encoding)
                yield line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        number += 1 + error.object[: error.start].count(b"\n")
        raise InputError.at(
            path, number, f"this is not {encoding} text.\n{_ENCODING_ADVICE}"
        ) from None
    except LookupError:
        raise InputError(f"{encoding!r} is not a text encoding. {_ENCODING_ADVICE}") from None
    except InputError:
        raise
    except Exception as error:  # each decompressor has an exception class of its own
        raise InputError(
            f"Cannot read {path}: {error}.\nCheck that it is whole and that you may read it."
        ) from error


def _check_readable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give the path of an ordinary file.")
    if kind := _UNREADABLE.get(file_type(path)):
        raise InputError(
            f"{path} is {kind}, which wordknit does not read.\n"
            "Save it as plain text, TSV, CSV or JSON Lines."
        )


def _check_line(line: str, path: Path, number: int, encoding: str) -> None:
    if len(line) > LONGEST_LINE:
        raise InputError.at(
            path, number, f"the line is over {LONGEST_LINE:,} characters long. Break it up."
        )
    if "\0" in line:
        raise InputError.at(
            path,
            number,
            f"it holds NUL characters, so it is not {encoding} text.\n{_ENCODING_ADVICE}",
        )
