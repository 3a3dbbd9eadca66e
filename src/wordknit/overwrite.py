"""Guards for exports: replace only what wordknit wrote, unless told to, and never a project."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_dir

from wordknit import store
from wordknit.errors import WordknitError, reporting_writes
from wordknit.project_layout import PROJECT_ENTRIES

_MOST_RECORDS = 1_000


class FolderLayout(NamedTuple):
    """What tells an earlier export from any other folder."""

    marker: str  # a file that every such export has
    entries: Sequence[str]  # patterns of all its paths


@contextmanager
def guarded_files(paths: Sequence[Path], overwrite: bool) -> Iterator[None]:
    """Guard the writing or removal of `paths`, and then remember what they hold."""
    check_can_replace(paths, overwrite)
    yield
    _remember(paths)


def check_can_replace(paths: Sequence[Path], overwrite: bool) -> None:
    """Refuse a file that is not ours, or was edited. `overwrite` does not apply in a project."""
    for path in paths:
        with reporting_writes(path):
            project, size = _project_around(path), path.stat().st_size if path.is_file() else None
        if size is None or (overwrite and not project) or _is_ours(path):
            continue
        if project:
            raise _project_error(path, project)
        if size:
            raise WordknitError(
                f"{path} exists, and wordknit did not write it or it has been edited since, so it "
                "is left alone.\nName a new file, or add --overwrite."
            )


@contextmanager
def guarded_folder(path: Path, layout: FolderLayout, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, which appears as `path`, or replaces an export there, once whole."""
    target = Path(os.path.realpath(path))
    with reporting_writes(path):
        project, entries = _project_around(path), _entries(target)
    if target.is_file() or target == Path.cwd():
        raise WordknitError(f"{path} exists, and is left alone. Name a new folder.")
    if entries:
        if project:
            raise _project_error(path, project)
        _check_is_export(path, entries, layout)
        if not overwrite:
            raise WordknitError(
                f"{path} holds an earlier export, and is left alone.\n"
                "Name a new folder, or add --overwrite."
            )
    with reporting_writes(path), store.draft_beside(target, target.name) as staging:
        new, old = staging / "new", staging / "old"
        staging.mkdir()
        new.mkdir()
        yield new
        for written in new.rglob("*"):
            store.flush(written)
        try:
            if entries:
                target.rename(old)
            elif target.exists():
                target.rmdir()  # fails if something was put there meanwhile
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _check_is_export(folder: Path, entries: list[str], layout: FolderLayout) -> None:
    others = [
        entry
        for entry in entries
        if not any(fnmatchcase(entry, pattern) for pattern in layout.entries)
    ]
    if others or layout.marker not in entries:
        raise WordknitError(
            f"{folder} holds {(others or entries)[0]}, which is not from such an export, so it is "
            "left alone.\nName a new folder."
        )


def _entries(folder: Path) -> list[str]:
    """Two levels are enough to tell an export, and the folder may be a user's whole home."""
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _project_around(path: Path) -> Path | None:
    """Return the project that `path` lies in, having refused a place that the project uses."""
    target = Path(os.path.realpath(path))
    folders = [target, *target.parents]
    for depth, folder in enumerate(folders):
        if (folder / store.PROJECT_MARKER).is_file():
            entry = folders[depth - 1].name.lower() if depth else ""
            is_reserved = any(fnmatchcase(entry, pattern) for pattern in PROJECT_ENTRIES)
            if is_reserved or any((inner / store.MANIFEST).is_file() for inner in folders[:depth]):
                raise _project_error(path, folder)
            return folder
    return None


def _project_error(path: Path, project: Path) -> WordknitError:
    return WordknitError(
        f"{path} may belong to the project folder {project}, so it is left alone, even with "
        "--overwrite.\nName a path outside it."
    )


def _is_ours(path: Path) -> bool:
    try:
        return _record_of(path).read_bytes() == store.file_digest(path).encode()
    except (OSError, RuntimeError):  # the latter without a home folder
        return False


def _remember(paths: Sequence[Path]) -> None:
    """Without a record, the next run only asks for --overwrite, so a failure here is no error."""
    with suppress(OSError, RuntimeError):
        _records().mkdir(0o700, parents=True, exist_ok=True)
        for path in filter(Path.exists, paths):
            _record_of(path).write_text(store.file_digest(path))
        newest_first = sorted(_records().iterdir(), key=os.path.getmtime, reverse=True)
        for record in newest_first[_MOST_RECORDS:]:
            record.unlink()


def _records() -> Path:
    return Path(user_state_dir("wordknit", appauthor=False), "written")


def _record_of(path: Path) -> Path:
    """A file for each path, so that runs side by side need no lock."""
    return _records() / store.fingerprint([os.path.realpath(path)])
