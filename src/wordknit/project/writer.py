"""A project's one writer. Replacing the project file is its only commit."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wordknit import store
from wordknit.checkpoint import save_in_place_of
from wordknit.errors import ProjectError, WriteError, reporting_writes
from wordknit.progress import note
from wordknit.project import migration
from wordknit.project.folder import ProjectFolder
from wordknit.project.networks import NETWORK_FILES
from wordknit.project.state import ProjectFile, State, kind_of
from wordknit.project.versions import Fill, altered_files, write_version
from wordknit.project_layout import CHECKPOINTS, LOCK, MODEL_COPY, VERSIONS, WRITTEN_IN_PLACE
from wordknit.runtime.cluster import ALONE, Cluster

UNDO_STEPS = 3

# The user may have had a folder of the same name before there were versions.
_OURS = re.compile(rf"draft|\.?[a-z]+-([0-9a-f]{{32}}|\d+-{migration.UNKNOWN_RUN})(\.old)?")


class Writer:
    """All that one command commits is one step of undo. Of several processes, the leader writes."""

    def __init__(self, folder: ProjectFolder, command: str, cluster: Cluster = ALONE) -> None:
        self.cluster = cluster
        self.folder, self._command, self._at_start = folder, command, folder.file()
        self._earlier, self._is_change = _undo_stack(self._at_start), False

    @property
    def state(self) -> State:
        return self.folder.state

    def resume_last_command(self) -> None:
        """If the same command was cut off last time, make it and this run one step of undo."""
        last = self._at_start.current
        if last.is_cut_off and last.command == self._command:
            self._earlier, self._is_change = self._at_start.earlier, True

    def commit(self, state: State) -> None:
        self._is_change |= state.gist() != self._at_start.current.gist()
        if self._is_change:
            current = state.but(command=self._command, is_cut_off=True)
            self.replace_file(ProjectFile(current=current, earlier=self._earlier))
        else:
            self.replace_file(self._at_start.but(current=state))

    def end(self) -> None:
        if self._is_change:
            file = self.folder.file()
            self.replace_file(file.but(current=file.current.but(is_cut_off=False)))

    def replace_file(self, file: ProjectFile) -> None:
        if self.cluster.is_leader and file != self.folder.file():
            _write_file(self.folder, file)

    def write(
        self, kind: str, manifest: Mapping[str, Any], fill: Fill, name: str | None = None
    ) -> str:
        return write_version(self.folder.path, kind, manifest, fill, name)

    def start_checkpoint(self, part: str, run: str) -> Path:
        """Return where the run with the digest `run` keeps its checkpoint.

        That of another run stays for as long as undo can lead back to it.
        """
        name, last = f"{kind_of(part)}-{run}", self.state.checkpoints.get(part, "")
        displaces = last != name and self.folder.has_checkpoint(part)
        is_new = not store.find_folder(self.folder.checkpoint(name))
        self.cluster.barrier()  # all have looked
        if displaces and is_new and self.cluster.is_leader:
            if last.endswith(migration.UNKNOWN_RUN):  # only the run can tell whether it is its own
                migration.copy_folder(self.folder.checkpoint(last), self.folder.checkpoint(name))
            else:
                note(f"{kind_of(part)}: the cut-off run differs from this one; starting anew")
        if displaces:
            self._earlier, self._is_change = _undo_stack(self._at_start), True
        self.commit(self.state.but(checkpoints=self.state.checkpoints | {part: name}))
        self.cluster.barrier()
        return self.folder.checkpoint(name)

    def finish(self, part: str, saved: Callable[[], State]) -> None:
        """Commit the state of `saved`, which writes versions, and drop the part's checkpoint."""
        if not self.cluster.is_leader:
            return
        checkpoints = dict(self.state.checkpoints)
        name = checkpoints.pop(part, None)
        save_in_place_of(
            self.folder.checkpoint(name) if name else None,
            lambda: self.commit(saved().but(checkpoints=checkpoints)),
        )

    def roll_back_if_no_progress(self) -> None:
        """Restore the recipe if the run failed before it saved a part or a checkpoint."""
        now, before = self.state, self._at_start.current
        started = now.checkpoints.items() - before.checkpoints.items()
        has_progress = any(self.folder.has_checkpoint(part) for part, _ in started)
        if now.gist()[1] == before.gist()[1] and not has_progress:
            self.replace_file(self._at_start)


@contextmanager
def writing(
    folder: ProjectFolder, command: str, expected: State | None = None, cluster: Cluster = ALONE
) -> Iterator[Writer]:
    """Make the folder a project if need be, and keep other writers out.

    `expected` is the state that the command made its plan from.
    """
    if not cluster.is_leader:
        yield Writer(folder, command, cluster)
        return
    with _locked(folder):
        if expected is not None and folder.state.gist() != expected.gist():
            raise ProjectError(f"Another run has changed {folder.path}. Run this command again.")
        _create_or_migrate(folder)
        writer = Writer(folder, command, cluster)
        try:
            yield writer
        except BaseException as error:
            with suppress(ProjectError, WriteError):  # the first failure is the one to tell of
                if isinstance(error, Exception):
                    writer.roll_back_if_no_progress()
                _clean_up(folder)
            raise
        writer.end()
        _clean_up(folder)


def _check_can_write(folder: ProjectFolder) -> None:
    """Accept only a project, an empty folder or a new path."""
    path = folder.path
    if (path / store.PROJECT_MARKER).exists():
        folder.check_is_project()
    elif path.exists() and (
        not path.is_dir() or any(not entry.name.startswith(".") for entry in path.iterdir())
    ):
        raise ProjectError(
            f"{path} already exists and is not a wordknit project, so it is left alone.\n"
            "Give a new or empty folder."
        )


def check_is_free(folder: ProjectFolder, cluster: Cluster, is_to_write: bool) -> None:
    """Refuse a second writer before it reads its inputs, which can take long."""
    if not cluster.is_leader:
        return
    _check_can_write(folder)
    if is_to_write and folder.is_project():
        with _locked(folder):
            pass


def model_folder_problem(folder: ProjectFolder) -> str | None:
    """Tell if `DIR/encoder`, the copy for `transformers`, differs from the encoder's version."""
    digests = folder.manifest("encoder").get("files", {})
    copy = folder.path / MODEL_COPY
    copied = {name: digests[name] for name in NETWORK_FILES if name in digests}
    altered = altered_files(copy, copied)
    return f"the copy {copy / altered[0]} is damaged or missing" if altered else None


@contextmanager
def _locked(folder: ProjectFolder) -> Iterator[None]:
    _check_can_write(folder)
    # Unlike `rglob`, this passes over a folder that another writer takes away meanwhile.
    for parent, folders, files in os.walk(folder.path):
        folder.check_stays_inside(Path(parent, name) for name in folders + files)
    lock = FileLock(folder.path / LOCK, blocking=False)
    with reporting_writes(folder.path):
        folder.path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            problem = f"Another run is training {folder.path}. Wait for it to end."
            raise ProjectError(problem) from None
    try:
        yield
    finally:
        lock.release()


def _undo_stack(file: ProjectFile) -> list[State]:
    """Return the earlier states once the current one joins them. An empty project never does."""
    is_empty = file.current.gist() == State().gist()
    return file.earlier if is_empty else [file.current, *file.earlier][:UNDO_STEPS]


def _write_file(folder: ProjectFolder, file: ProjectFile) -> None:
    contents = file.model_dump(exclude_defaults=True)
    store.replace_versioned(folder.path / store.PROJECT_MARKER, contents, indent=2)


def _create_or_migrate(folder: ProjectFolder) -> None:
    file, old = folder.file(), folder.old_layout
    if not folder.is_project():
        _write_file(folder, file)
    elif store.read_json(folder.path / store.PROJECT_MARKER)["format"] == 1:
        note(f"project: moving {folder.path} to format {store.FORMAT_VERSION}")
        try:
            migration.copy_into_versions(folder.path, old, folder.path / CHECKPOINTS)
            _write_file(folder, file.but(has_old_folders=True))
        except WriteError:
            for copies in (VERSIONS, CHECKPOINTS):
                _remove_all_but(folder.path / copies, set())
            raise
    if (file := folder.file()).has_old_folders:
        migration.remove_old_folders(folder.path, file.current.parts)
        _write_file(folder, file.but(has_old_folders=False))
    _collect_garbage(folder)


def _clean_up(folder: ProjectFolder) -> None:
    _collect_garbage(folder)
    _copy_out_model(folder)


def _collect_garbage(folder: ProjectFolder) -> None:
    """Remove what nothing points at, and what killed writers left."""
    states = folder.file().states()
    _remove_all_but(folder.path / VERSIONS, {name for state in states for name in state.versions()})
    pointed_at = {name for state in states for name in state.checkpoints.values()}
    places = (store.find_folder(folder.checkpoint(name)) for name in pointed_at)
    _remove_all_but(folder.path / CHECKPOINTS, {place.name for place in places if place})
    store.remove(folder.scratch)
    store.remove_abandoned_drafts(folder.path)
    for inner in WRITTEN_IN_PLACE:
        for path in filter(store.is_draft, list(folder.path.glob(f"{inner}/.*"))):
            store.remove(path)


def _remove_all_but(parent: Path, kept: set[str]) -> None:
    for path in list(parent.glob("*")):
        if path.name not in kept and (_OURS.fullmatch(path.name) or store.is_draft(path)):
            store.remove(path)
    with suppress(OSError):
        parent.rmdir()  # if it is empty


def _copy_out_model(folder: ProjectFolder) -> None:
    """Keep `DIR/encoder` equal to the current encoder. Links would let a program alter that."""
    copy = folder.path / MODEL_COPY
    if not folder.has("encoder"):
        if any("encoder" in state.parts for state in folder.file().undone):
            for name in NETWORK_FILES:
                store.remove(copy / name)
            with suppress(OSError):
                copy.rmdir()
        return
    version = folder.pointer("encoder").version
    with suppress(ProjectError):  # a damaged encoder is reported when it is read
        if not model_folder_problem(folder):
            return
        folder.check_is_whole(version)
        with reporting_writes(copy), ExitStack() as replacements:
            copy.mkdir(exist_ok=True)
            # Its config goes first and comes last, so that a kill leaves no mixture that loads.
            for name in sorted(NETWORK_FILES, key=lambda name: name != "config.json"):
                draft = replacements.enter_context(store.replacing_file(copy / name))
                shutil.copyfile(folder.place(version) / name, draft)
            store.remove(copy / "config.json")
