"""`wordknit inspect`: what a project holds, or how a file is read."""

from collections.abc import Mapping
from typing import Any

from wordknit.errors import ProjectError
from wordknit.formats.inspection import FileKind, describe_file
from wordknit.formats.readers.graphs import DEFAULT_LANGUAGE
from wordknit.formats.tables.memory import InMemory, Rows, look_like_paths, source_of
from wordknit.project.folder import ProjectFolder
from wordknit.project.history import disk_use
from wordknit.project.plan import has_earlier_graph
from wordknit.project.state import PARTS, kind_of, task_name, task_part
from wordknit.project.tasks import knowledge_of
from wordknit.project.versions import size_of
from wordknit.project.writer import model_folder_problem
from wordknit.results.projects import InputSummary, ProjectSummary


def inspect(
    path: Rows,
    *,
    kind: FileKind | None = None,
    language: str = DEFAULT_LANGUAGE,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> ProjectSummary | InputSummary:
    """Describe a project, or a file or a frame as it is read: as the `kind` that it looks like."""
    found = source_of(path, look_like_paths)
    if isinstance(found, InMemory):
        found = found.for_several_passes()
    elif kind is None and ((folder := ProjectFolder(found)).is_project() or folder.is_export()):
        return ProjectSummary(_describe_project(folder))
    return InputSummary(describe_file(found, kind, language, encoding, columns))


def _describe_project(folder: ProjectFolder) -> dict[str, Any]:
    folder.check_is_project()
    tasks = sorted({*folder.state.tasks, *folder.unfinished_tasks()})
    named = dict.fromkeys([*PARTS, *folder.state.parts, *folder.state.checkpoints])
    parts = [part for part in named if not task_name(part)]
    started = [part for part in parts if folder.has(part) or folder.has_checkpoint(part)]
    recipe = folder.state.recipe.moved_to(folder.path)
    return {
        **{"path": str(folder.path), "kind": "project"},
        "recipe": recipe.model_dump(exclude_defaults=True),
        "flags": recipe.described(),
        "parts": {part: _describe_part(folder, part) for part in started},
        "tasks": {name: _describe_part(folder, task_part(name)) for name in tasks},
        "disk": disk_use(folder),
    }


def _describe_part(folder: ProjectFolder, part: str) -> dict[str, Any]:
    """A damaged part is described as such, so that the others still show."""
    if not folder.has(part):
        return {"state": "unfinished", "has_checkpoint": True}
    try:
        facts = _facts(folder, part)
    except ProjectError as error:
        facts = {"state": "unreadable", "problem": str(error)}
    return facts | {"has_checkpoint": folder.has_checkpoint(part)}


def _facts(folder: ProjectFolder, part: str) -> dict[str, Any]:
    pointer, manifest = folder.pointer(part), folder.manifest(part)
    for version in pointer.versions():
        folder.check_is_whole(version)
    place = folder.place(pointer.version)
    facts = {
        **{"state": "ready", "format": manifest["format"], "settings": manifest["settings"]},
        **{"path": str(place), "bytes": size_of(place)},
    }
    if part == "linker":
        sizes = {name: manifest.get("sizes", {}).get(name, 0) for name in ("types", "descriptions")}
        facts |= sizes | {"hierarchy": manifest.get("hierarchy", [])}
        return facts | {"count": len(folder.linker().entities)}
    if part in ("words", "entities"):
        return facts | {"count": len(getattr(folder, part)().vectors)}
    if kind_of(part) not in ("encoder", "task"):
        return facts
    facts["has_earlier_graph"] = has_earlier_graph(folder, part)
    try:
        knowledge_of(folder, part, pointer)
    except ProjectError as error:
        return facts | {"state": "out of date", "problem": str(error)}
    if task_name(part):
        return facts
    if problem := model_folder_problem(folder):
        return facts | {"state": "unreadable", "problem": f"{problem}. `wordknit train` mends it."}
    has_earlier_linker = pointer.linker and pointer.linker != folder.pointer("linker").version
    is_behind = facts["has_earlier_graph"] or has_earlier_linker
    return facts | ({"state": "out of date"} if is_behind else {})
