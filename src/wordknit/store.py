"""JSON and arrays on disk, their fingerprints, and atomic writes of files and folders."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, repeat
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import ProjectError, WordknitError, reporting_writes

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
PROJECT_MARKER = "wordknit.json"

_BLOCK = 1 << 24  # characters; a large linker's would take a gigabyte to encode at once
_TEXTS_AT_ONCE = 64  # few, since they may be whole documents
_DRAFT = ".wordknit-draft-"


def fingerprint(*pieces: NDArray[Any] | Iterable[str]) -> str:
    """Return a digest of arrays and runs of strings, the same on every machine."""
    digest = hashlib.sha256()
    for piece in pieces:
        if isinstance(piece, np.ndarray):
            digest.update(repr(piece.shape).encode())
            digest.update(np.ascontiguousarray(piece, piece.dtype.newbyteorder("<")).data)
        else:
            encoded = _encoded(piece)
            while block := list(islice(encoded, _TEXTS_AT_ONCE)):
                digest.update(b"\xff".join([*block, b""]))
        digest.update(b"\xfe")  # neither separator occurs in UTF-8
    return digest.hexdigest()[:32]


def running_fingerprints(texts: Iterable[str]) -> Iterator[str]:
    """Yield the `fingerprint` of the first text, of the first two, and so on."""
    digest = hashlib.sha256()
    for encoded in _encoded(texts):
        digest.update(encoded + b"\xff")
        (whole := digest.copy()).update(b"\xfe")
        yield whole.hexdigest()[:32]


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    return map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    # A path that is no UTF-8 holds lone surrogates, which this writes as JSON's escapes.
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(text[at : at + _BLOCK] for at in range(0, len(text), _BLOCK))
        file.write("\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_array(path: Path, array: NDArray[Any]) -> None:
    with path.open("wb") as file:
        # Given a real file, NumPy writes through C's buffer, and misses a full disk on closing it.
        sink: Any = SimpleNamespace(write=file.write)
        np.save(sink, array, allow_pickle=False)


def read_array(path: Path) -> NDArray[Any]:
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def read_versioned(path: Path) -> dict[str, Any]:
    """Read a JSON object that carries a format version, refusing one from a later release."""
    contents: dict[str, Any] = read_json(path)
    if contents["format"] > FORMAT_VERSION:
        raise ProjectError(
            f"{path.parent} was saved in format {contents['format']}, and this wordknit reads "
            f"formats up to {FORMAT_VERSION}. Upgrade wordknit to open it."
        )
    return contents


def replace_versioned(path: Path, contents: dict[str, Any], indent: int | None = None) -> None:
    """Atomically write what `read_versioned` reads."""
    with replacing_file(path) as draft:
        write_json(draft, {"format": FORMAT_VERSION} | contents, indent=indent)


def runs_of(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the recipes of a part's first run and of its updates."""
    return [manifest, *manifest.get("updates", [])]


def asked_so_far(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that the user gave, over all those runs."""
    return {name: value for run in runs_of(manifest) for name, value in run["asked"].items()}


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():
        raise WordknitError(
            f"{path} is a folder, a pipe or a device. Name an ordinary file to write."
        )
    target = Path(os.path.realpath(path))  # a link stays a link
    with reporting_writes(path), draft_beside(target, path.name) as draft:
        yield draft
        flush(draft)
        draft.replace(target)
        flush(target.parent)


@contextmanager
def replacing_folder(folder: Path, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to fill, then swap it in for `folder` with its manifest.

    It is for what only a project's one writer reads, such as a checkpoint. The old folder steps
    aside first. If the process dies between the two renames, `find_folder` finds it there.
    """
    previous = _previous(folder)
    with reporting_writes(folder), draft_beside(folder, folder.name) as draft:
        draft.mkdir(parents=True)
        yield draft
        write_json(draft / MANIFEST, {"format": FORMAT_VERSION, **manifest}, indent=2)
        for path in [*draft.iterdir(), draft]:
            flush(path)
        if folder.exists():
            remove(previous)
            folder.rename(previous)
        draft.rename(folder)
        flush(folder.parent)
        remove(previous)


def find_folder(folder: Path) -> Path | None:
    """Return where the last complete contents of a `replacing_folder` lie, if there are any."""
    return next((path for path in (folder, _previous(folder)) if (path / MANIFEST).exists()), None)


def remove_folder(folder: Path) -> None:
    """Remove the manifest first, so that `find_folder` ignores a half-removed folder."""
    for path in (_previous(folder), folder):
        remove(path / MANIFEST)
        remove(path)
    remove_abandoned_drafts(folder.parent)


def remove(path: Path) -> None:
    """Remove a file or a folder, as far as that is allowed: Windows keeps what is open."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts whose process was killed."""
    for draft in list(folder.glob(f"{_DRAFT}*")):
        import psutil

        process = draft.name.removeprefix(_DRAFT).partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            remove(draft)


def is_draft(path: Path) -> bool:
    return path.name.startswith(_DRAFT)


def flush(path: Path) -> None:
    """Call fsync, so that a power cut cannot keep a rename and lose what was renamed."""
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some network drives cannot flush a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def draft_beside(target: Path, name: str) -> Iterator[Path]:
    """Yield a temporary path beside `target`. It ends in `name`, which may pick a compression."""
    remove_abandoned_drafts(target.parent)
    remove(draft := target.with_name(f"{_DRAFT}{os.getpid()}.{name}"))
    try:
        yield draft
    finally:
        remove(draft)


def _previous(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.old")


def write_fields(folder: Path, prefix: str, arrays: NamedTuple) -> None:
    """Write each array of a named tuple as PREFIX_FIELD.npy."""
    for field, array in arrays._asdict().items():
        write_array(folder / f"{prefix}_{field}.npy", array)


def read_fields(folder: Path, prefix: str, fields: Iterable[str]) -> list[Any]:
    return [read_array(folder / f"{prefix}_{field}.npy") for field in fields]
