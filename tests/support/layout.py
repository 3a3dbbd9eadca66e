"""Where a project keeps things, for the tests that look inside it or damage it."""

import json
from pathlib import Path

from wordknit.project.folder import ProjectFolder


def place(project, part):
    """Return the folder of a part's current version."""
    folder = ProjectFolder(Path(project))
    return folder.place(folder.pointer(part).version)


def manifest(project, part):
    return ProjectFolder(Path(project)).manifest(part)


def files(project, part):
    return {path.name: path.read_bytes() for path in place(project, part).iterdir()}


def versions(project):
    """Return the names of the versions that each part and task points at."""
    return ProjectFolder(Path(project)).state.gist()[1]


def checkpoints(project, kind=""):
    """Return the folders of the complete checkpoints."""
    found = Path(project).glob(f"unfinished/{kind or '[a-z]'}*/manifest.json")
    return [path.parent for path in found]


def leftovers(project):
    """Return what a finished command should not leave: drafts, and what nothing points at."""
    folder = ProjectFolder(Path(project))
    states = folder.file().states()
    names = {name for state in states for name in (*state.versions(), *state.checkpoints.values())}
    loose = [path for path in Path(project).glob("[uv][ne]*/*") if path.name not in names]
    return loose + [path for path in Path(project).rglob(".*") if path.name != ".lock"]


def drop(project, part):
    """Make it a project that never had this part."""
    file = json.loads((path := Path(project, "wordknit.json")).read_bytes())
    del file["current"]["parts"][part]
    path.write_text(json.dumps(file))
