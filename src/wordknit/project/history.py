"""`undo` and `remove`, and the disk that a project's history takes."""

from collections.abc import Iterable
from pathlib import Path

from wordknit.errors import ProjectError, SettingsError
from wordknit.formats.files import PathLike
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import ProjectFile, State, task_name
from wordknit.project.tasks import saved_task
from wordknit.project.versions import size_of
from wordknit.project.writer import UNDO_STEPS, writing
from wordknit.results.projects import Removed, Undone


def undo(path: PathLike, *, redo: bool = False) -> Undone:
    """Take back the last command that changed a project, or with `redo` the last `undo`."""
    folder = _opened(path)
    if not (folder.file().undone if redo else folder.file().earlier):
        raise ProjectError(
            f"Nothing has been undone in {folder.path} since its last change."
            if redo
            else f"{folder.path} has nothing to undo. It keeps the states before its last "
            f"{UNDO_STEPS} changes, back to its first training."
        )
    with writing(folder, "undo", folder.state) as writer:
        file = folder.file()
        if redo:
            (state, *undone), earlier = file.undone, [file.current, *file.earlier]
        else:
            (state, *earlier), undone = file.earlier, [file.current, *file.undone]
        writer.replace_file(ProjectFile(current=state, earlier=earlier, undone=undone))
    command = (state if redo else file.current).command
    return Undone(command=command, **_differences(file.current, state), disk=disk_use(folder))


def remove(path: PathLike, *, task: str | Iterable[str] = (), history: bool = False) -> Removed:
    """Remove tasks, which `undo` can bring back, or with `history` all that is kept for `undo`."""
    folder, names = _opened(path), [task] if isinstance(task, str) else list(task)
    if not names and not history:
        raise SettingsError("Say what to remove: --task NAME, or --history.")
    before, unfinished = folder.state, folder.unfinished_tasks()
    for name in names:
        if name not in unfinished:
            saved_task(folder, name)
    with writing(folder, " ".join(["remove", *names]), before) as writer:
        kept = {
            field: {part: value for part, value in values.items() if task_name(part) not in names}
            for field, values in (("parts", before.parts), ("checkpoints", before.checkpoints))
        }
        writer.commit(before.but(**kept))
        if history:
            writer.replace_file(ProjectFile(current=folder.state))
    return Removed(removed=names, disk=disk_use(folder))


def disk_use(folder: ProjectFolder) -> dict[str, int]:
    """Return the bytes that the current state needs, and those that only `undo` does."""
    file = folder.file()

    def places(states: list[State]) -> set[Path]:
        versions = {folder.place(name) for state in states for name in state.versions()}
        runs = {name for state in states for name in state.checkpoints.values()}
        return versions.union(map(folder.checkpoint, runs))

    current = places([file.current])
    return {
        "current": sum(map(size_of, current)),
        "undo": sum(map(size_of, places(file.states()) - current)),
        "undo_steps": len(file.earlier),
    }


def _opened(path: PathLike) -> ProjectFolder:
    folder = ProjectFolder(Path(path).expanduser())
    folder.check_is_project()
    return folder


def _differences(before: State, after: State) -> dict[str, list[str]]:
    (recipe, old), (new_recipe, new) = before.gist(), after.gist()
    restored = [part for part in new if new[part] != old.get(part)]
    return {
        "restored": ["recipe"] * (recipe != new_recipe) + restored,
        "removed": [part for part in old if part not in new],
    }
