"""Saving and opening parts: folders of JSON and arrays that are swapped in whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import ProjectError, WordknitError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PROJECT_MARKER = "wordknit.json"

Loaded = TypeVar("Loaded")


def fingerprint(*pieces: NDArray[Any] | Iterable[str]) -> str:
    """Return a digest of arrays and runs of strings, the same on every machine."""
    digest = hashlib.sha256()
    for piece in pieces:
        if isinstance(piece, np.ndarray):
            digest.update(repr(piece.shape).encode())
            digest.update(np.ascontiguousarray(piece, piece.dtype.newbyteorder("<")).data)
        else:
            for text in piece:
                digest.update(text.encode(errors="surrogatepass") + b"\xff")
        digest.update(b"\xfe")  # neither separator occurs in UTF-8
    return digest.hexdigest()[:32]


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    path.write_text(text + "\n", encoding="utf-8")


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
    """Write, whole or not at all, what `read_versioned` reads."""
    with replacing_file(path) as draft:
        write_json(draft, {"format": FORMAT_VERSION} | contents, indent=indent)


def runs_of(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the recipes of a part's first run and of its updates."""
    return [manifest, *manifest.get("updates", [])]


def asked_so_far(manifest: dict[str, Any]) -> dict[str, Any]:
    return {name: value for run in runs_of(manifest) for name, value in run["asked"].items()}


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():
        raise WordknitError(
            f"{path} is a folder, a pipe or a device. Name an ordinary file to write."
        )
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{os.getpid()}.{path.name}")  # the ending still picks a compression
    try:
        yield draft
        _flush(draft)
        draft.replace(target)
    except OSError as error:
        raise _write_error(path, error) from error
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def replacing_part(folder: Path, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to fill, then swap it in for `folder` with its manifest.

    A folder cannot be renamed over another, so the old one steps aside first. If the process dies
    between the two renames, `find_part` finds it there.
    """
    draft, previous = _draft(folder), _previous(folder)
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        yield draft
        write_json(draft / MANIFEST, {"format": FORMAT_VERSION, **manifest}, indent=2)
        for path in draft.iterdir():
            shutil.copymode(draft / MANIFEST, path)  # safetensors writes for its owner alone
            _flush(path)
        _flush(draft)
        if folder.exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        draft.rename(folder)
        _flush(folder.parent)
        shutil.rmtree(previous, ignore_errors=True)
    except Exception as error:  # safetensors and tokenizers report a full disk in their own classes
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        raise _write_error(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which appears as `path` once it is complete."""
    target = Path(os.path.realpath(path))
    if target.exists() and (target.is_file() or any(target.iterdir()) or target == Path.cwd()):
        raise WordknitError(f"{path} exists, and is left alone. Name a new folder.")
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        draft.mkdir()
        yield draft
        for own in draft.rglob("*"):
            _flush(own)
        if target.exists():
            target.rmdir()
        draft.rename(target)
    except OSError as error:
        raise _write_error(path, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def find_part(folder: Path) -> Path | None:
    """Return where the last complete version of a part lies, if there is one."""
    places = folder, _previous(folder), folder  # a swap may end between the first two looks
    return next((path for path in places if path.is_dir()), None)


def read_part(folder: Path, load: Callable[[Path, dict[str, Any]], Loaded]) -> Loaded:
    """Call `load` with a part's place and manifest, and again if a writer swapped it meanwhile."""
    while True:
        before = _version(place := find_part(folder) or folder)
        try:
            loaded = load(place, read_versioned(place / MANIFEST))
        except Exception:
            if _version(place) == before and place == (find_part(folder) or folder):
                raise
        else:
            if _version(place) == before:
                return loaded


def _version(place: Path) -> tuple[int, int] | None:
    try:
        status = (place / MANIFEST).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def part_names(parent: Path) -> list[str]:
    """Return the names of the complete parts in a folder."""
    names = {path.name for path in parent.glob("*")}
    names |= {path.name[1:].removesuffix(".old") for path in parent.glob(".*.old")}
    return sorted(name for name in names if not name.startswith(".") and find_part(parent / name))


def remove_part(folder: Path) -> None:
    """It becomes a draft first, so that a removal that is cut off leaves no half of it."""
    for path in (_previous(folder), folder):
        shutil.rmtree(_draft(folder), ignore_errors=True)
        if path.exists():
            path.rename(_draft(folder))
    shutil.rmtree(_draft(folder), ignore_errors=True)


def remove_leftovers(folder: Path) -> None:
    """Remove the draft and the replaced version that a killed writer may have left."""
    shutil.rmtree(_draft(folder), ignore_errors=True)
    if folder.exists():
        shutil.rmtree(_previous(folder), ignore_errors=True)


def _draft(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.new")


def _previous(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.old")


def _flush(path: Path) -> None:
    """A power cut must not keep a rename and lose what was renamed."""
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


def _write_error(path: Path, error: Exception) -> WordknitError:
    cause = getattr(error, "strerror", None) or error
    return WordknitError(
        f"Cannot write {path}: {cause}. What was there is unchanged.\n"
        "Check that its folder exists, can be written to and has room."
    )
