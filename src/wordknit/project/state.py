"""The project file: the recipe, pointers to the current versions, and earlier states."""

from collections.abc import Iterator
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field

from wordknit.project.recipe import FolderName, Recipe, Record

#: The parts that `Project` has queries for. The part of another stage needs no entry.
PARTS = ("words", "entities", "linker", "encoder")

#: A stage's part, or "tasks/NAME".
Part: TypeAlias = Annotated[str, Field(pattern=r"^([a-z]+|tasks/[^./\\][^/\\]*)$")]

_TASK = "tasks/"


class Pointer(Record):
    """Names the current version of a part or a task."""

    version: FolderName
    #: For ERNIE, the versions that it reads text with. Only an update moves those of a task.
    entities: FolderName | None = None
    linker: FolderName | None = None
    #: `Recipe.key` of each input that the version is known to stand for, so that a run need not
    #: parse a file, or even find it, to tell that nothing has changed.
    keys: dict[str, str] = Field(default_factory=dict)

    def versions(self) -> list[str]:
        return list(filter(None, (self.version, self.entities, self.linker)))


class State(Record):
    recipe: Recipe = Recipe()
    parts: dict[Part, Pointer] = Field(default_factory=dict)
    checkpoints: dict[Part, FolderName] = Field(default_factory=dict)
    command: str = ""  # the one that led here
    is_cut_off: bool = False  # that command has not ended

    @property
    def tasks(self) -> list[str]:
        return sorted(filter(None, map(task_name, self.parts)))

    @property
    def networks(self) -> dict[str, Pointer]:
        """The encoder and the tasks."""
        parts = [part for part in self.parts if kind_of(part) in ("encoder", "task")]
        return {part: self.parts[part] for part in parts}

    def pointing(self, part: str, pointer: Pointer) -> Self:
        return self.but(parts=self.parts | {part: pointer})

    def versions(self) -> Iterator[str]:
        yield from self.recipe.copies()
        for pointer in self.parts.values():
            yield from pointer.versions()

    def gist(self) -> tuple[Any, ...]:
        """Return the recipe and the versions, without bookkeeping. Undo goes by these."""
        recipe = self.recipe.with_files(lambda _, file: file.but(digest="")).but(project="")
        return recipe, {part: pointer.versions() for part, pointer in self.parts.items()}


class ProjectFile(Record):
    current: State = State()
    earlier: list[State] = Field(default_factory=list)  # the latest first
    undone: list[State] = Field(default_factory=list)  # likewise
    #: After a migration, until the folders of format 1 have been removed.
    has_old_folders: bool = False

    def states(self) -> list[State]:
        return [self.current, *self.earlier, *self.undone]


def task_part(name: str) -> str:
    return _TASK + name


def task_name(part: str) -> str | None:
    return part.removeprefix(_TASK) if part.startswith(_TASK) else None


def kind_of(part: str) -> str:
    return "task" if task_name(part) else part
