"""A project folder on disk: its marker, its one writer, and its saved parts."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wordknit import store
from wordknit.compute.cluster import cluster
from wordknit.entities.model import EntityModel, load_entities
from wordknit.errors import ProjectError, reporting_damage
from wordknit.linking.linker import Linker
from wordknit.linking.saving import load_linker
from wordknit.vectors import Vectors, vectors_fingerprint
from wordknit.words.model import WordModel, load_words

PARTS = ("words", "entities", "linker", "encoder")
#: The flags of `wordknit train` that each part is made from.
PART_INPUTS = {
    "words": "--corpus",
    "entities": "--graph",
    "linker": "--graph",
    "encoder": "--corpus and --graph",
}

CATCH_UP = "Train again with --corpus, --only encoder and the encoder's earlier settings."

_LOCK = ".lock"


class ProjectFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / ".shared"  # a file that the processes of one run pass on

    def is_project(self) -> bool:
        return (self.path / store.PROJECT_MARKER).is_file()

    def check_is_project(self) -> None:
        marker = self.path / store.PROJECT_MARKER
        if not self.is_project():
            problem = "is not a wordknit project" if self.path.exists() else "does not exist"
            raise ProjectError(f"{self.path} {problem}. `wordknit train` makes a project folder.")
        with reporting_damage(f"{marker} is damaged", 'It should hold {"format": 1}.'):
            self.check_stays_inside([marker])
            store.read_versioned(marker)

    def check_can_train(self) -> None:
        """Accept only a project, an empty folder or a new path."""
        if (self.path / store.PROJECT_MARKER).exists():
            self.check_is_project()
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(not entry.name.startswith(".") for entry in self.path.iterdir())
        ):
            raise ProjectError(
                f"{self.path} already exists and is not a wordknit project, so it is left alone.\n"
                "Give a new or empty folder."
            )

    def check_is_free(self) -> None:
        """Refuse a second writer before it reads its inputs, which can take long."""
        if not cluster().is_leader:
            return
        self.check_can_train()
        if self.is_project():
            with self.writing():
                pass

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make the folder a project if need be, and keep other writers out."""
        if not cluster().is_leader:
            yield
            return
        self.check_can_train()
        self.check_stays_inside(_entries(self.path))  # a writer reads checkpoints too
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise ProjectError(
                f"Another run is training {self.path}. Wait for it to end."
            ) from None
        except OSError as error:
            raise ProjectError(f"Cannot write to {self.path}: {error.strerror}.") from None
        try:
            if not (self.path / store.PROJECT_MARKER).exists():
                store.replace_versioned(self.path / store.PROJECT_MARKER, {})
            yield
        finally:
            lock.release()

    def has(self, part: str) -> bool:
        return store.find_part(self.path / part) is not None

    def checkpoint(self, part: str) -> Path:
        """Return where a part lies while its training is unfinished."""
        kind, _, name = part.partition("/")
        return self.path / f"{kind}.unfinished" / name

    def drop_checkpoint(self, part: str) -> None:
        store.remove_part(folder := self.checkpoint(part))
        if folder.parent != self.path:
            with suppress(OSError):  # it holds another task's
                folder.parent.rmdir()

    def tidy(self, part: str) -> None:
        store.remove_leftovers(self.path / part)

    def read(self, part: str, load: Callable[[Path, dict[str, Any]], store.Loaded]) -> store.Loaded:
        """Call `load` with a part's folder and manifest. A failure is reported as damage."""
        if not self.has(part) and self.checkpoint(part).exists():
            raise ProjectError(
                f"{self.path} has no {part} yet: their training is under way, or was cut off.\n"
                "The same `wordknit train` command goes on from where it stopped."
            )
        if not self.has(part):
            raise ProjectError(
                f"{self.path} has no {part} yet. "
                f"Run `wordknit train` on it with {PART_INPUTS[part]}."
            )
        folder = self.path / part
        with reporting_damage(f"{folder} is damaged", "Delete that folder and train again."):
            place = store.find_part(folder) or folder
            self.check_stays_inside([place, *_entries(place)])
            return store.read_part(folder, load)

    def manifest(self, part: str) -> dict[str, Any]:
        return self.read(part, _checked_manifest)

    def words(self) -> WordModel:
        return self.read("words", load_words)

    def entities(self) -> EntityModel:
        return self.read("entities", load_entities)

    def is_current(self, part: str) -> bool:
        """Tell whether a part that takes entities was trained with the saved table."""
        if (wanted := self.manifest(part)["inputs"].get("entities")) is None:
            return True
        return self.has("entities") and wanted == vectors_fingerprint(self.entities().vectors)

    def knowledge_of(self, part: str) -> tuple[Linker | None, Vectors | None]:
        """Return the linker and the entity table, if the encoder or task `part` takes entities."""
        if "entities" not in self.manifest(part)["inputs"]:
            return None, None
        return self.linker(), self.entities().vectors

    def check_knowledge(
        self, title: str, inputs: dict[str, str], linker: Linker, table: Vectors, advice: str
    ) -> None:
        """Refuse a network that was trained, from `inputs`, with another entity table."""
        if inputs["entities"] != vectors_fingerprint(table):
            raise ProjectError(
                f"{title} is out of date: the entity vectors have changed since it was trained.\n"
                f"{advice}"
            )
        check_linker_fits(self.path, linker.entities, table.keys)

    def linker(self) -> Linker:
        return self.read("linker", load_linker)

    def check_stays_inside(self, paths: Iterable[Path]) -> None:
        """Someone else's project could hold a link to any file of the user's."""
        root = os.path.realpath(self.path)
        for path in paths:
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise ProjectError(
                    f"{path} leads out of the project, which is read from its own folder alone.\n"
                    "If you trust it, put a copy of what it links to in its place."
                )


def _entries(folder: Path) -> list[Path]:
    """Unlike `rglob`, this passes over a folder that a writer takes away meanwhile."""
    return [Path(top, name) for top, inner, files in os.walk(folder) for name in inner + files]


def _checked_manifest(_: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(manifest["inputs"], dict):
        raise ValueError("its manifest has no inputs")
    return manifest


def check_linker_fits(project: Path, linkable: Iterable[str], with_vectors: Iterable[str]) -> None:
    if not set(with_vectors).issuperset(linkable):
        raise ProjectError(
            f"The linker and the entity vectors of {project} come from different graphs.\n"
            "Run `wordknit train` on it with --corpus and --graph, and without --only."
        )
