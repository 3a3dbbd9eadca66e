"""Versions: folders that are named by their contents, and never changed."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from wordknit import store
from wordknit.errors import reporting_writes
from wordknit.project_layout import VERSIONS

Fill: TypeAlias = Callable[[Path], None]

_DRAFT = "draft"


def name_of(kind: str, manifest: Mapping[str, Any]) -> str:
    return f"{kind}-{store.fingerprint([json.dumps(manifest)])}"


def digest_in(name: str) -> str:
    return name.partition("-")[2]


def write_version(
    project: Path, kind: str, manifest: Mapping[str, Any], fill: Fill, name: str | None = None
) -> str:
    """Write a version, and return its name: a digest of its manifest, which has each file's.

    Nothing points at it yet, so a kill leaves only something for the next writer to remove.
    """
    store.remove(draft := project / VERSIONS / _DRAFT)
    try:
        with reporting_writes(f"the {kind} into {project}"):
            draft.mkdir(parents=True)
            fill(draft)
            files = {path.name: store.file_digest(path) for path in sorted(draft.iterdir())}
            whole = {"format": store.FORMAT_VERSION, **manifest, "files": files}
            store.write_json(draft / store.MANIFEST, whole, indent=2)
            name = name or name_of(kind, whole)
            _move_in(draft, project / VERSIONS / name, [*files, store.MANIFEST])
    finally:
        store.remove(draft)
    return name


def _move_in(draft: Path, folder: Path, files: list[str]) -> None:
    """A version that is there already may be open. Only its damaged files are replaced."""
    folder.mkdir(exist_ok=True)
    for file in files:
        new, saved = draft / file, folder / file
        if not saved.is_file() or store.file_digest(saved) != store.file_digest(new):
            shutil.copymode(draft / store.MANIFEST, new)  # safetensors writes for its owner alone
            store.flush(new)
            new.replace(saved)
    store.flush(folder)
    store.flush(folder.parent)


def altered_files(folder: Path, digests: Mapping[str, str]) -> list[str]:
    """Return those that are missing, or hold other bytes."""
    present = {path.name: path for path in folder.glob("*") if path.is_file()}
    return [
        file
        for file, digest in digests.items()
        if file not in present or store.file_digest(present[file]) != digest
    ]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
