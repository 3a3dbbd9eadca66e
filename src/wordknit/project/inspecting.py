"""`wordknit inspect`: what a project holds, or how a file is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.errors import ProjectError
from wordknit.formats.describing import FileKind, describe_file
from wordknit.formats.graphs import DEFAULT_LANGUAGE
from wordknit.formats.lines import PathLike, existing_paths
from wordknit.project.folder import PARTS, ProjectFolder
from wordknit.project.networks import check_network_files
from wordknit.project.tasks import task_names


def inspect(
    path: PathLike,
    *,
    kind: FileKind | None = None,
    language: str = DEFAULT_LANGUAGE,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Describe a project, or a file as it would be read: as the `kind` that it looks like."""
    [found] = existing_paths(path)
    if kind is None and (folder := ProjectFolder(found)).is_project():
        return _describe_project(folder)
    return describe_file(found, kind, language, encoding, columns)


def _describe_project(folder: ProjectFolder) -> dict[str, Any]:
    folder.check_is_project()
    unfinished = store.part_names(folder.checkpoint("tasks"))
    tasks = {name: f"tasks/{name}" for name in sorted({*task_names(folder), *unfinished})}
    started = [own for own in PARTS if folder.has(own) or folder.checkpoint(own).exists()]
    return {
        **{"path": str(folder.path), "kind": "project"},
        "parts": {part: _describe_part(folder, part) for part in started},
        "tasks": {name: _describe_part(folder, part) for name, part in tasks.items()},
    }


def _describe_part(folder: ProjectFolder, part: str) -> dict[str, Any]:
    """A damaged part is described as such, so that the others still show."""
    is_unfinished = folder.checkpoint(part).exists()
    if not folder.has(part):
        return {"state": "unfinished", "has_checkpoint": True}
    try:
        own = folder.read(part, lambda place, manifest: _facts(folder, part, place, manifest))
    except ProjectError as error:
        own = {"state": "unreadable", "problem": str(error)}
    return own | {"has_checkpoint": is_unfinished}


def _facts(
    folder: ProjectFolder, part: str, place: Path, manifest: dict[str, Any]
) -> dict[str, Any]:
    facts = {
        "state": "ready" if _is_ready(folder, part) else "out of date",
        **{name: manifest[name] for name in ("format", "settings")},
        "bytes": sum(own.stat().st_size for own in place.iterdir()),
    }
    if part == "linker":
        return facts | {"count": len(folder.linker().entities)}
    if part in ("words", "entities"):
        return facts | {"count": len(getattr(folder, part)().vectors)}
    check_network_files(place)
    return facts


def _is_ready(folder: ProjectFolder, part: str) -> bool:
    if not folder.is_current(part):
        return False
    linker, table = folder.knowledge_of(part)
    return linker is None or table is None or all(own in table for own in linker.entities)
