"""Reading a project folder: its project file, and the versions that this points at."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from wordknit import store
from wordknit.entities.model import IMPORTED, EntityModel, load_entities
from wordknit.errors import DamageError, ProjectError, reporting_damage
from wordknit.formats.saved import advice_to_open
from wordknit.linking.linker import Linker
from wordknit.linking.saving import BUNDLE_MARKER, load_linker
from wordknit.project import migration
from wordknit.project.networks import TOKENIZER_FILE
from wordknit.project.state import Pointer, ProjectFile, State, task_name
from wordknit.project.versions import altered_files
from wordknit.project_layout import CHECKPOINTS, SCRATCH, VERSIONS
from wordknit.words.model import WordModel, load_words

Loaded = TypeVar("Loaded")

#: The flags of `wordknit train` that each part is made from.
_PART_INPUTS = {
    "words": "--corpus",
    "entities": "--graph",
    "linker": "--graph",
    "encoder": "--corpus and --graph",
}
_REMAKE = "Or run `wordknit train` to make it again."
_REMAKE_BY_KIND = {
    "task": "Or run `wordknit finetune` to make it again.",
    "input": "Or drop it from the recipe with --forget.",
    "entities": "Or run `wordknit train`, and `finetune` for a task that reads it.",
    "linker": "Or run `wordknit train`, and `finetune` for a task that reads it.",
}
_AN_EXPORT = (
    "It is an exported model, as its README.md describes.\n"
    "Ask this of the project that it came from."
)
_A_BARE_NETWORK = (
    f"It has a network's files, but not an export's {BUNDLE_MARKER}.\n"
    "Copy an export with its subfolder, or make one with `wordknit export`."
)


class ProjectFolder:
    """Read-only access to a project. Each call goes by the project file as it is at that time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / SCRATCH
        self._parsed: tuple[bytes | None, ProjectFile] = None, ProjectFile()
        self.old_layout = migration.OldLayout()
        self._loaded: dict[str, Any] = {}

    def is_project(self) -> bool:
        return (self.path / store.PROJECT_MARKER).is_file()

    def is_export(self) -> bool:
        return (self.path / BUNDLE_MARKER).is_file()

    def check_is_project(self) -> None:
        if not self.is_project():
            problem = "is not a wordknit project" if self.path.exists() else "does not exist"
            advice = advice_to_open(self.path) or "`wordknit train` makes a project folder."
            if self.is_export():
                advice = _AN_EXPORT
            elif (self.path / TOKENIZER_FILE).is_file():
                advice = _A_BARE_NETWORK
            raise ProjectError(f"{self.path} {problem}. {advice}")
        self.file()

    def file(self) -> ProjectFile:
        """Return the project file, which is empty for a folder that is no project yet."""
        marker = self.path / store.PROJECT_MARKER
        advice = f"Put back a copy of it, or mend it by hand: it names the folders in {VERSIONS}."
        with reporting_damage(f"{marker} is damaged", advice):
            if not self.is_project():
                return ProjectFile()
            if (written := marker.read_bytes()) != self._parsed[0]:
                self.check_stays_inside([marker])
                contents = store.read_versioned(marker)
                if contents.pop("format") == 1:
                    self.old_layout = migration.old_layout(self.path, self.check_stays_inside)
                    self._parsed = written, ProjectFile(current=self.old_layout.state)
                else:
                    self.old_layout = migration.OldLayout()
                    self._parsed = written, ProjectFile.model_validate(contents)
        return self._parsed[1]

    @property
    def state(self) -> State:
        return self.file().current

    def has(self, part: str) -> bool:
        return part in self.state.parts

    def pointer(self, part: str) -> Pointer:
        if pointer := self.state.parts.get(part):
            return pointer
        if self.has_checkpoint(part):
            raise ProjectError(
                f"{self.path} has no {part} yet: their training is under way, or was cut off.\n"
                "The same `wordknit train` command goes on from where it stopped."
            )
        command = "finetune" if task_name(part) else "train"
        flags = f" with {_PART_INPUTS[part]}" if part in _PART_INPUTS else ""
        raise ProjectError(f"{self.path} has no {part} yet. Run `wordknit {command}` on it{flags}.")

    def has_checkpoint(self, part: str) -> bool:
        name = self.state.checkpoints.get(part)
        return bool(name and store.find_folder(self.checkpoint(name)))

    def checkpoint(self, name: str) -> Path:
        return self.old_layout.places.get(name) or self.path / CHECKPOINTS / name

    def place(self, version: str) -> Path:
        self.file()
        return self.old_layout.places.get(version) or self.path / VERSIONS / version

    def consistently(self, read: Callable[[], Loaded]) -> Loaded:
        """Call `read`, and again if it failed because a writer removed what it was reading."""
        while True:
            before = self.file()
            try:
                return read()
            except DamageError:
                if self.file() is before:
                    raise

    def read(self, part: str, load: Callable[[Path, dict[str, Any]], Loaded]) -> Loaded:
        """Call `load` with the folder and the manifest of a part's current version."""
        return self.consistently(lambda: self.read_version(self.pointer(part).version, load))

    def read_version(self, version: str, load: Callable[[Path, dict[str, Any]], Loaded]) -> Loaded:
        place, kind = self.place(version), version.partition("-")[0]
        advice = f"Put back a copy of {place}. {_REMAKE_BY_KIND.get(kind, _REMAKE)}"
        with reporting_damage(f"In {self.path}, the saved {kind} is damaged", advice):
            self.check_stays_inside([place, *(files := list(place.iterdir()))])
            for file in filter(Path.is_file, files):
                file.open("rb").close()  # safetensors calls a forbidden file a missing one
            manifest = store.read_versioned(place / store.MANIFEST)
            return load(place, manifest | self.old_layout.additions.get(version, {}))

    def manifest(self, part: str) -> dict[str, Any]:
        return self.read(part, _checked_manifest)

    def manifest_of(self, version: str) -> dict[str, Any]:
        return self.read_version(version, _checked_manifest)

    def check_is_whole(self, version: str) -> None:
        """Compare every byte with the manifest. Format 1 has no digests, so it is loaded."""

        def check(place: Path, manifest: dict[str, Any]) -> None:
            if "files" not in manifest:
                migration.check_loads(version, place, manifest)
            elif altered := altered_files(place, manifest["files"]):
                raise ValueError(f"{altered[0]} is not what was saved")

        self.read_version(version, check)

    def is_whole(self, version: str) -> bool:
        try:
            self.check_is_whole(version)
        except DamageError:
            return False
        return True

    def words(self) -> WordModel:
        return self.read("words", load_words)

    def entities(self, version: str | None = None) -> EntityModel:
        return self._load_once("entities", version, load_entities)

    def linker(self, version: str | None = None) -> Linker:
        return self._load_once("linker", version, load_linker)

    def has_imported_entities(self, version: str | None = None) -> bool:
        """Tell whether a version, by default the current one, came from --entity-vectors."""
        if version is None and not self.has("entities"):
            return False
        manifest = self.manifest_of(version or self.pointer("entities").version)
        return bool(manifest["settings"]["model"] == IMPORTED)

    def _load_once(
        self, part: str, version: str | None, load: Callable[[Path, dict[str, Any]], Loaded]
    ) -> Loaded:
        """Cache them: the encoder and the tasks mostly share one linker and one large table."""
        if version is None:
            return self.consistently(
                lambda: self._load_once(part, self.pointer(part).version, load)
            )
        loaded: Loaded | None = self._loaded.get(version)
        if loaded is None:
            loaded, in_use = self.read_version(version, load), set(self.state.versions())
            kept = {name: other for name, other in self._loaded.items() if name in in_use}
            self._loaded = kept | {version: loaded}
        return loaded

    def unfinished_tasks(self) -> list[str]:
        parts = filter(self.has_checkpoint, self.state.checkpoints)
        return list(filter(None, map(task_name, parts)))

    def check_stays_inside(self, paths: Iterable[Path]) -> None:
        """Refuse links out of the folder: someone else's project could point at any file."""
        root = os.path.realpath(self.path)
        for path in paths:
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise ProjectError(
                    f"{path} leads out of the project, which is read from its own folder alone.\n"
                    "If you trust it, put a copy of what it links to in its place."
                )


def _checked_manifest(_: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(manifest["inputs"], dict):
        raise ValueError("its manifest has no inputs")
    return manifest
