"""`wordknit report`: gathering the sections into one page, and saving it."""

import base64
import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from wordknit import store
from wordknit.errors import ProjectError, reporting_damage
from wordknit.formats.files import PathLike
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import PARTS, task_part
from wordknit.reporting.inputs import input_files
from wordknit.reporting.rendering import render, source_of
from wordknit.reporting.sections import (
    Section,
    comparison_section,
    part_section,
    title_of,
    untested_section,
)
from wordknit.version import __version__

_FILE = "report.html"


def report(project: PathLike) -> Path:
    """Write `report.html` into a project, given as itself or by its folder, and return its path.

    The page needs no network. It tells of a part that cannot be read, and shows the others.
    """
    folder = ProjectFolder(Path(project).expanduser())
    folder.check_is_project()
    folder.check_stays_inside([path := folder.path / _FILE])
    with threadpool_limits(1):  # threads add up in any order, and the maps would vary
        sections = _part_sections(folder) | _comparison_sections(folder)
    style = source_of("report.css")
    script = source_of("report.js", "table.js", "plane.js", "explorer.js")
    page = render(
        "page.html",
        name=folder.path.resolve().name,
        version=__version__,
        files=input_files(folder.state.recipe),
        sections=sections,
        **{"style": style, "style_hash": _policy_hash(style)},
        **{"script": script, "script_hash": _policy_hash(script)},
    )
    with store.replacing_file(path) as draft:
        draft.write_bytes(page.encode())
    return path


def _part_sections(folder: ProjectFolder) -> dict[str, Section]:
    sections = {}
    tasks = {f"task-{at}": task_part(name) for at, name in enumerate(folder.state.tasks, 1)}
    for anchor, part in ({part: part for part in PARTS} | tasks).items():
        if folder.has(part):
            sections[anchor] = _or_problem(
                title_of(part), part, partial(part_section, folder, part)
            )
        elif folder.has_checkpoint(part):
            problem = "Its training is under way, or was cut off. The same command goes on with it."
            sections[anchor] = _problem(title_of(part), "Unfinished", problem)
    return sections


def _comparison_sections(folder: ProjectFolder) -> dict[str, Section]:
    files = sorted(filter(Path.is_file, folder.path.glob("comparisons/*/result.json")))
    files.sort(key=lambda file: -file.stat().st_mtime)  # the latest first
    sections = {}
    for at, file in enumerate(files, 1):
        title = f"Comparison {at}" if len(files) > 1 else "Comparison"
        source = file.parent.relative_to(folder.path).as_posix()
        make = partial(comparison_section, folder, title, file)
        sections[f"comparison-{at}"] = _or_problem(title, source, make)
    if not sections and (untested := untested_section(folder)):
        return {"untested": untested}
    return sections


def _or_problem(title: str, source: str, make: Callable[[], Section]) -> Section:
    try:
        with reporting_damage(f"{source} cannot be shown", "`wordknit inspect` checks a project."):
            return make()
    except ProjectError as error:
        return _problem(title, "Unreadable", str(error))


def _problem(title: str, state: str, problem: str) -> Section:
    return Section(title, state, "", render("problem.html", problem=problem))


def _policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
