"""The recipe: the inputs and settings that a project is trained from."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

from wordknit import store
from wordknit.corpus import Corpus
from wordknit.errors import SettingsError, excerpt, suggestion
from wordknit.formats.corpora import read_corpus
from wordknit.formats.graphs import DEFAULT_LANGUAGE
from wordknit.settings.corpus import DocumentUnit
from wordknit.settings.run import SECTIONS
from wordknit.settings.section import DEFAULT_SEED

#: What an input is for, spelt as its flag is.
Role: TypeAlias = Literal[
    "corpus",
    "graph",
    "names",
    "aliases",
    "entity-vectors",
    "valid-triples",
    "links",
    "overrides",
    "retire-entities",
    "retire-triples",
]
#: The name of a folder in the project. The pattern keeps someone else's project from leading out.
FolderName: TypeAlias = Annotated[str, Field(pattern=r"^[a-z]+-[a-z0-9-]+$")]

ROLES: tuple[Role, ...] = get_args(Role)
RETIRING: tuple[Role, ...] = ("retire-entities", "retire-triples")
GRAPH_ROLES: tuple[Role, ...] = ("graph", "names", "aliases", *RETIRING)

_OPTIONS = ("seed", "language", "encoding", "columns", "updates")
#: The roles behind each input that a part's manifest records.
_MADE_OF: dict[str, tuple[Role, ...]] = {
    "graph": ("graph", "names", "entity-vectors", *RETIRING),
    "aliases": (*GRAPH_ROLES, "entity-vectors"),
    "entity-vectors": ("graph", "names", "entity-vectors", *RETIRING),
}


class Record(BaseModel):
    """A piece of the project file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class File(Record):
    path: str  # absolute
    digest: str = ""  # of its bytes when they were last seen


class Input(Record):
    """Files and how to read them, or the project's copy of what was given in memory.

    With neither, it is an input of a project from before recipes, which only the user can name.
    """

    files: list[File] = Field(default_factory=list)
    kept: FolderName | None = None
    encoding: str = "utf-8"
    columns: dict[str, str] = Field(default_factory=dict)
    document: DocumentUnit | None = None

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files]

    @property
    def is_named(self) -> bool:
        return bool(self.files or self.kept)

    def contents(self) -> list[object]:
        """Return all that decides what is read."""
        digests = [file.digest for file in self.files]
        return [digests, self.kept, self.encoding, sorted(self.columns.items()), self.document]

    def is_same_as(self, other: "Input") -> bool:
        """Edited files are the same input, and so are moved ones."""
        has_same_paths = bool(self.files) and self.paths == other.paths
        return has_same_paths or self.contents()[:2] == other.contents()[:2]


class Update(Record):
    inputs: dict[Role, Input] = Field(default_factory=dict)
    #: A copy of what it changed in the graph, which stands in once its files are used again.
    change: FolderName | None = None

    @property
    def reads_graph_files(self) -> bool:
        return not self.inputs.keys().isdisjoint(GRAPH_ROLES)

    def without(self, roles: Iterable[Role]) -> Self:
        dropped = set(roles)
        return self.but(
            inputs={role: self.inputs[role] for role in self.inputs if role not in dropped}
        )


class Recipe(Record):
    inputs: dict[Role, Input] = Field(default_factory=dict)
    updates: list[Update] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    seed: int = DEFAULT_SEED
    language: str = DEFAULT_LANGUAGE
    project: str = ""  # where the project lay when these paths were right

    def all_of(self, role: Role) -> list[Input]:
        """Return the first input of a role, and those that updates added."""
        steps = [self.inputs, *(update.inputs for update in self.updates)]
        return [inputs[role] for inputs in steps if role in inputs]

    def key(self, name: str) -> str:
        """Return a digest of the bytes behind a manifest's input. It takes no parsing."""
        roles = _MADE_OF.get(name) or [role for role in ROLES if role == name]
        pieces: list[object] = [[given.contents() for given in self.all_of(role)] for role in roles]
        if name == "corpus":
            pieces.append(self.settings.get("corpus.document"))
        if name in _MADE_OF:
            copies = [step.change for step in self.updates if not step.reads_graph_files]
            pieces += [self.language, list(filter(None, copies))]
        return store.fingerprint([json.dumps(pieces)])

    def open_corpus(self, given: Input) -> Corpus:
        document = given.document or self.settings.get("corpus.document")
        return read_corpus(
            given.paths, document=document, encoding=given.encoding, columns=given.columns
        )

    def copies(self) -> Iterator[str]:
        """Yield the versions that it points at."""
        yield from (given.kept for role in ROLES for given in self.all_of(role) if given.kept)
        yield from (update.change for update in self.updates if update.change)

    def with_files(self, changed: Callable[[Role, File], File]) -> Self:
        def each(inputs: Mapping[Role, Input]) -> dict[Role, Input]:
            return {
                role: given.but(files=[changed(role, file) for file in given.files])
                for role, given in inputs.items()
            }

        updates = [update.but(inputs=each(update.inputs)) for update in self.updates]
        return self.but(inputs=each(self.inputs), updates=updates)

    def moved_to(self, project: Path) -> Self:
        """Files inside a project move with it. So did others, if they are now only beside it."""
        before, now = self.project, os.path.abspath(project)  # noqa: PTH100 (links stay links)

        def moved(_: Role, file: File) -> File:
            if not before or Path(file.path).anchor != Path(before).anchor:
                return file
            beside = os.path.normpath(Path(now, os.path.relpath(file.path, before)))
            has_moved = Path(beside).exists() and not Path(file.path).exists()
            is_inside = Path(file.path).is_relative_to(before)
            return file.but(path=beside) if is_inside or has_moved else file

        return self if before == now else self.with_files(moved).but(project=now)

    def replacing(self, role: Role, given: Input) -> Self:
        """Another input takes the place of the role's first, and of what updates added to that."""
        first = self.inputs.get(role)
        is_other = first is not None and first.is_named and not given.is_same_as(first)
        recipe = self._without_updates_of(role) if is_other else self
        return recipe.but(inputs=self.inputs | {role: given})

    def forgetting(self, typed: str) -> Self:
        """Drop an input, a setting, a section of settings or an option."""
        name = typed.strip().lower().removeprefix("--")
        if role := next((role for role in ROLES if role == name.replace("_", "-")), None):
            inputs = {other: given for other, given in self.inputs.items() if other != role}
            return self._without_updates_of(role).but(inputs=inputs)
        if name in ("encoding", "columns"):
            plain = {name: getattr(Input(), name)}
            return self.but(
                inputs={role: given.but(**plain) for role, given in self.inputs.items()}
            )
        if name in _OPTIONS:
            return self.but(**{name: getattr(Recipe(), name)})
        known = [full for kind in SECTIONS for full in (kind.section, *kind.names())]
        if name not in known:
            hint = suggestion(name, [*ROLES, *_OPTIONS, *known], most=1)
            raise SettingsError(
                f"--forget cannot name {excerpt(typed)}.{hint}\nIt takes an input such as aliases, "
                f"a setting such as words.dim, a section such as words, or {', '.join(_OPTIONS)}."
            )
        settings = self.settings.items()
        return self.but(
            settings={key: value for key, value in settings if name not in (key, key.split(".")[0])}
        )

    def _without_updates_of(self, role: Role) -> Self:
        """What updates changed in a graph goes with that graph."""
        updates = [
            update.without(GRAPH_ROLES).but(change=None) if role == "graph" else update
            for update in self.updates
        ]
        for at, update in enumerate(updates):
            rest = update.without([role])
            was_last_file = update.reads_graph_files and not rest.reads_graph_files
            updates[at] = rest.but(change=None) if was_last_file else rest
        return self.but(updates=[update for update in updates if update.inputs or update.change])

    def described(self) -> list[str]:
        """Return a line for each input and update, and one for the settings."""

        def flags(inputs: Mapping[Role, Input]) -> Iterator[str]:
            for role, given in inputs.items():
                unnamed = "(a copy in the project)" if given.kept else "(not recorded)"
                reading = [f"{role}={name}" for role, name in given.columns.items()]
                reading += [given.encoding] * (given.encoding != Input().encoding)
                paths = " ".join(file.path for file in given.files) or unnamed
                yield f"--{role} {paths}" + f" (read with {', '.join(reading)})" * bool(reading)

        lines = list(flags(self.inputs))
        for update in self.updates:
            is_copy = update.change and not update.reads_graph_files
            given = [*flags(update.inputs), *["(a copy in the project)"] * bool(is_copy)]
            lines.append(" ".join(["--update", *given]))
        options = [f"--set {name}={value}" for name, value in self.settings.items()]
        chosen = self.model_dump(include={"seed", "language"}, exclude_defaults=True)
        options += [f"--{name} {value}" for name, value in chosen.items()]
        return [*lines, " ".join(options)] if options else lines
