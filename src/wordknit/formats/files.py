"""The one place where a user's file is opened, and becomes lines of text."""

import csv
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TextIO, TypeAlias

from xopen import xopen

from wordknit import store
from wordknit.errors import InputError, WordknitError, excerpt, first_line, suggestion
from wordknit.runtime.batches import batches_of

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

LONGEST_LINE = 1 << 28  # bytes, as UTF-8
DEEPEST_NESTING = 1_000
SHEET_TYPES = {".xlsx", ".xlsm"}
PARQUET_TYPES = {".parquet", ".pq"}
BINARY_TABLES = SHEET_TYPES | PARQUET_TYPES
RECORD_TYPES = {".jsonl", ".ndjson", ".json"} | PARQUET_TYPES
DELIMITED_TYPES = {".tsv", ".csv", ".tab"} | SHEET_TYPES

_BLOCK = 1 << 20  # characters
_LONGEST_NAME = 255
_COMPRESSED = {".gz", ".gzip", ".bz2", ".xz", ".zst"}
_UNREADABLE = {
    **dict.fromkeys([".xls", ".xlsb", ".ods"], ("a spreadsheet", "Save it as .xlsx or CSV.")),
    **dict.fromkeys([".pdf", ".doc", ".docx"], ("a formatted document", "Save it as plain text.")),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], ("an archive", "Unpack it.")),
}
_SIGNATURES = {
    b"PK\x03\x04": "a workbook or an archive. Rename it to end in .xlsx, or unpack it",
    b"PAR1": "a Parquet file. Rename it to end in .parquet",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as .xlsx, CSV or plain text",
    b"\x93NUM": "a NumPy array, which has no keys. Save it in word2vec's format",
}
_ENCODING_ADVICE = "Name its encoding with --encoding, such as gbk, utf-16 or cp1252."


def existing_paths(paths: PathLike | Iterable[object]) -> list[Path]:
    """Return one path or several as a list, having checked that each is there."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    is_a_table = hasattr(paths, "items")  # whose keys would pass for paths
    found = [Path(path).expanduser() for path in given if isinstance(path, str | os.PathLike)]
    if is_a_table or not given or len(found) < len(given):
        raise InputError("Expected the path of a file, or a list of paths.")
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


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Unpack a file as it is read. What fails inside the block is reported as the file's fault."""
    _check_readable(path)
    try:
        with xopen(path, "rb", threads=0) as file:
            yield file
    except (WordknitError, MemoryError):
        raise
    except Exception as error:  # each decompressor and parser has exception classes of its own
        raise InputError(
            f"Cannot read {path}: {first_line(error).rstrip('.')}.\n"
            "Check that it is whole, that it is what its name says and that you may read it."
        ) from error


@contextmanager
def open_seekable(path: Path) -> Iterator[BinaryIO]:
    with open_bytes(path) as file:
        if path.suffix.lower() not in _COMPRESSED:
            yield file
            return
        with TemporaryFile() as unpacked:
            shutil.copyfileobj(file, unpacked)
            yield unpacked


def read_lines(path: Path, encoding: str, *, is_verbatim: bool = False) -> Iterator[str]:
    """Yield each line with its end, which is "\\n" whatever the file uses.

    Joined files leave byte-order marks on later lines. Those go too, unless `is_verbatim`.
    """
    number, piece = 0, min(_BLOCK, LONGEST_LINE)
    with open_bytes(path) as raw:
        try:
            with io.TextIOWrapper(raw, encoding=encoding) as file:
                while line := file.readline(piece):
                    is_kept = is_verbatim and number > 0
                    if len(line) == piece:
                        line = _whole_line(line, file, path, number + 1)
                    number += 1
                    if "\0" in line and not is_kept:
                        problem = f"it holds NUL characters, so it is not {encoding} text."
                        raise _not_text(path, number, problem)
                    yield line if is_kept else line.removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            number += 1 + error.object[: error.start].count(b"\n")
            raise _not_text(path, number, f"this is not {encoding} text.") from None
        except UnicodeError:
            problem = f"it has no byte-order mark, as {encoding} must. Try {encoding}-le."
            raise _not_text(path, 1, problem) from None
        except LookupError:
            raise InputError(f"{encoding!r} is not a text encoding. {_ENCODING_ADVICE}") from None


def write_rows(path: Path, rows: Iterable[Iterable[Any]], **dialect: Any) -> None:
    """Write a CSV or TSV file, compressed if its name says so."""
    with (
        store.replacing_file(path) as draft,
        xopen(draft, "wt", encoding="utf-8", newline="", threads=0) as file,
    ):
        csv.writer(file, **dialect).writerows(rows)


def in_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Join lines for a parser that starts an unfinished token again whenever it is fed."""
    return map("".join, batches_of(lines, len, _BLOCK))


def _check_readable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give the path of an ordinary file.")
    if file_type(path) in _UNREADABLE:
        kind, advice = _UNREADABLE[file_type(path)]
        raise InputError(f"{path} is {kind} of a kind that wordknit does not read.\n{advice}")


def _whole_line(opening: str, file: TextIO, path: Path, number: int) -> str:
    """Gather a long line as bytes: one emoji would make all of it four times the size as text."""
    line = bytearray(opening.encode())
    while not line.endswith(b"\n") and (more := file.readline(_BLOCK)):
        line += more.encode()
        if len(line) > LONGEST_LINE:
            problem = f"the line is over {LONGEST_LINE:,} bytes long. Break it up."
            raise InputError.at(path, number, problem)
    return line.decode()


def _not_text(path: Path, number: int, problem: str) -> InputError:
    with open_bytes(path) as file:
        if kind := _SIGNATURES.get(file.read(4)):
            return InputError(f"{path} is {kind}.")
    return InputError.at(path, number, f"{problem}\n{_ENCODING_ADVICE}")
