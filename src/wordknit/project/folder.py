"""A project folder on disk: its marker, its one writer, and its saved parts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wordknit import store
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

_MARKER = "wordknit.json"
_LOCK = ".lock"


class ProjectFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def check_is_project(self) -> None:
        marker = self.path / _MARKER
        if not marker.is_file():
            problem = "is not a wordknit project" if self.path.exists() else "does not exist"
            raise ProjectError(f"{self.path} {problem}. `wordknit train` makes a project folder.")
        with reporting_damage(f"{marker} is damaged", 'It should hold {"format": 1}.'):
            store.read_versioned(marker)

    def check_can_train(self) -> None:
        """Accept only a project, an empty folder or a new path."""
        if (self.path / _MARKER).exists():
            self.check_is_project()
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(not entry.name.startswith(".") for entry in self.path.iterdir())
        ):
            raise ProjectError(
                f"{self.path} already exists and is not a wordknit project, so it is left alone.\n"
                "Give a new or empty folder."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make the folder a project if need be, and keep other writers out."""
        self.check_can_train()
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
            if not (self.path / _MARKER).exists():
                store.replace_versioned(self.path / _MARKER, {})
            yield
        finally:
            lock.release()

    def has(self, part: str) -> bool:
        return store.find_part(self.path / part) is not None

    def checkpoint(self, part: str) -> Path:
        """Return where a part lies while its training is unfinished."""
        return self.path / f"{part}.unfinished"

    @contextmanager
    def reading(self, part: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Yield a part's folder and manifest. A failure to load from it is reported as damage."""
        folder = store.find_part(self.path / part)
        if folder is None and self.checkpoint(part).exists():
            raise ProjectError(
                f"{self.path} has no {part} yet: their training is under way, or was cut off.\n"
                "The same `wordknit train` command goes on from where it stopped."
            )
        if folder is None:
            raise ProjectError(
                f"{self.path} has no {part} yet. "
                f"Run `wordknit train` on it with {PART_INPUTS[part]}."
            )
        with reporting_damage(f"{folder} is damaged", "Delete that folder and train again."):
            yield folder, store.read_versioned(folder / store.MANIFEST)

    def manifest(self, part: str) -> dict[str, Any]:
        with self.reading(part) as (_, manifest):
            return manifest

    def words(self) -> WordModel:
        with self.reading("words") as (folder, manifest):
            return load_words(folder, manifest)

    def entities(self) -> EntityModel:
        with self.reading("entities") as (folder, manifest):
            return load_entities(folder, manifest)

    def encoder_is_current(self, table: Vectors | None = None) -> bool:
        """Tell whether the encoder was trained with `table`, by default the saved entity table."""
        if "entities" not in self.manifest("encoder")["inputs"]:
            return True
        if table is None and not self.has("entities"):
            return False
        fingerprint = vectors_fingerprint(table or self.entities().vectors)
        return bool(self.manifest("encoder")["inputs"]["entities"] == fingerprint)

    def knowledge_of(self, part: str) -> tuple[Linker | None, Vectors | None]:
        """Return the linker and the entity table, if the encoder or task `part` takes entities."""
        if "entities" not in self.manifest(part)["inputs"]:
            return None, None
        return self.linker(), self.entities().vectors

    def linker(self) -> Linker:
        with self.reading("linker") as (folder, manifest):
            return load_linker(folder, manifest)


def check_linker_fits(project: Path, linkable: Iterable[str], with_vectors: Iterable[str]) -> None:
    if not set(with_vectors).issuperset(linkable):
        raise ProjectError(
            f"The linker and the entity vectors of {project} come from different graphs.\n"
            "Run `wordknit train` on it with --corpus and --graph, and without --only."
        )
