"""The recipe: the inputs and settings that a project is trained from."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

from wordknit import store
from wordknit.corpus import Corpus
from wordknit.errors import SettingsError, excerpt, suggestion
from wordknit.formats.graphs.extracted import has_extracted_header
from wordknit.formats.readers.corpora import read_corpus
from wordknit.formats.readers.graphs import DEFAULT_LANGUAGE
from wordknit.settings.run import DocumentUnit
from wordknit.settings.section import DEFAULT_SEED, Section

#: What an input is for, spelt as its flag is.
Role: TypeAlias = Literal[
    "corpus",
    "graph",
    "names",
    "aliases",
    "types",
    "descriptions",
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
ANNOTATIONS: tuple[Role, ...] = ("types", "descriptions")
GRAPH_ROLES: tuple[Role, ...] = ("graph", "names", "aliases", *ANNOTATIONS, *RETIRING)

_OPTIONS = ("seed", "language", "encoding", "columns", "updates")
#: The roles behind each input that a part's manifest records.
_MADE_OF: dict[str, tuple[Role, ...]] = {
    "graph": ("graph", "names", "entity-vectors", *RETIRING),
    "aliases": ("graph", "names", "aliases", "entity-vectors", *RETIRING),
    **{role: ("graph", "names", role, "entity-vectors", *RETIRING) for role in ANNOTATIONS},
    "entity-vectors": ("graph", "names", "entity-vectors", *RETIRING),
}


class Record(BaseModel):
    """A piece of the project file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def but(self, **changes: Any) -> Self:
        """Return a copy with these fields replaced."""
        return self.model_copy(update=changes)


class File(Record):
    path: str  # absolute
    digest: str = ""  # of its bytes when they were last seen
    columns: dict[str, str] = Field(default_factory=dict)  # the user's choice for each role


class Input(Record):
    """Files and how to read them, or the project's copy of what was given in memory.

    Of a corpus in memory it has only a digest: the project keeps no copy of a corpus.
    With none of these, it is an input from before recipes, which only the user can name.
    """

    files: list[File] = Field(default_factory=list)
    kept: FolderName | None = None
    text_digest: str = ""
    encoding: str = "utf-8"
    document: DocumentUnit | None = None

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files]

    @property
    def columns(self) -> dict[str, str]:
        """Return its files' columns as a reader takes them, each after its file's path."""
        return {
            f"{file.path}:{role}": name
            for file in self.files
            for role, name in file.columns.items()
        }

    @property
    def is_named(self) -> bool:
        return bool(self.files or self.kept or self.text_digest)

    @property
    def exists(self) -> bool:
        return all(map(Path.exists, self.paths))

    def contents(self) -> list[object]:
        """Return all that decides what is read."""
        digests = [file.digest for file in self.files]
        columns = [sorted(file.columns.items()) for file in self.files if any(self.columns)]
        return [self.text_digest or digests, self.kept, self.encoding, columns, self.document]

    def is_same_as(self, other: "Input") -> bool:
        """Edited files are the same input, and so are moved ones."""
        has_same_paths = bool(self.files) and self.paths == other.paths
        return has_same_paths or self.contents()[:2] == other.contents()[:2]

    def described(self, role: Role) -> str:
        if self.text_digest:
            return f"--{role} (given in memory, and not kept)"
        if not self.files:
            return f"--{role} ({'a copy in the project' if self.kept else 'not recorded'})"
        encoding = [self.encoding] * (self.encoding != Input().encoding)
        words = [f"--{role}"]
        for file in self.files:
            reading = [f"{column}={name}" for column, name in file.columns.items()] + encoding
            words.append(file.path + f" (read with {', '.join(reading)})" * bool(reading))
        return " ".join(words)


class Update(Input):
    """An input that `--update` added. Unless it is a corpus, what counts is its copy."""

    role: Role
    is_extracted: bool = False  # from a corpus, by `extract`

    def contents(self) -> list[object]:
        return super().contents() if self.role == "corpus" else [self.role, self.kept]

    @property
    def is_idle(self) -> bool:
        """Its files added nothing."""
        return self.role != "corpus" and bool(self.files) and not self.kept


class Recipe(Record):
    inputs: dict[Role, Input] = Field(default_factory=dict)
    updates: list[Update] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    seed: int = DEFAULT_SEED
    language: str = DEFAULT_LANGUAGE
    project: str = ""  # where the project lay when these paths were right

    def all_of(self, role: Role) -> list[Input]:
        """Return the first input of a role, and those that updates added."""
        first = [self.inputs[role]] if role in self.inputs else []
        return first + [added for added in self.updates if added.role == role and not added.is_idle]

    def key(self, name: str) -> str:
        """Return a digest of the bytes behind a manifest's input. It takes no parsing."""
        roles = _MADE_OF.get(name, [name])
        first = [role for role in ROLES if role in roles and role in self.inputs]
        pieces = [
            {role: self.inputs[role].contents() for role in first},
            [new.contents() for new in self.updates if new.role in roles and not new.is_idle],
            self.settings.get("corpus.document") if name == "corpus" else None,
            self.language if name in _MADE_OF else None,
        ]
        return store.fingerprint([json.dumps(pieces)])

    def has_extracted_graph(self) -> bool:
        """Tell whether `extract` wrote its graph, or one that an update added."""
        first = self.inputs.get("graph", Input()).paths
        is_added = any(update.is_extracted and update.kept for update in self.updates)
        return is_added or any(map(has_extracted_header, first))

    def open_corpus(self, given: Input) -> Corpus:
        document = given.document or self.settings.get("corpus.document")
        return read_corpus(
            given.paths, document=document, encoding=given.encoding, columns=given.columns
        )

    def copies(self) -> Iterator[str]:
        """Return the versions that it points at."""
        return (given.kept for given in (*self.inputs.values(), *self.updates) if given.kept)

    def with_files(self, changed: Callable[[Role, File], File]) -> Self:
        def each(role: Role, given: Input) -> Input:
            return given.but(files=[changed(role, file) for file in given.files])

        inputs = {role: each(role, given) for role, given in self.inputs.items()}
        updates = [each(update.role, update) for update in self.updates]
        return self.but(inputs=inputs, updates=updates)

    def moved_to(self, project: Path) -> Self:
        """Re-root the paths of a moved project: those inside it, and those that moved along."""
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
        """Set a role's input. A different one also drops what updates added to the last."""
        first = self.inputs.get(role)
        is_other = first is not None and first.is_named and not given.is_same_as(first)
        recipe = self._without_updates_of(role) if is_other else self
        return recipe.but(inputs=self.inputs | {role: given})

    def adding(self, role: Role, given: Input, copy: str | None) -> Self:
        """Add an update, with the copy of what it changed. Earlier ones keep their copies."""
        origin = {"is_extracted": role == "graph" and any(map(has_extracted_header, given.paths))}
        new = Update.model_validate(dict(given) | origin | {"role": role, "kept": copy})
        if not new.is_named or new in (update.but(kept=None) for update in self.updates):
            return self
        updates = []
        for update in self.updates:
            superseded = new.paths if update.role == role else []
            files = [file for file in update.files if Path(file.path) not in superseded]
            if files or update.kept or not update.files:
                updates.append(update.but(files=files))
        return self.but(updates=[*updates, new])

    def forgetting(self, typed: str, sections: Sequence[type[Section]]) -> Self:
        """Drop an input, a setting, a section of settings or an option."""
        name = typed.strip().lower().removeprefix("--")
        if role := next((role for role in ROLES if role == name.replace("_", "-")), None):
            return self._without_updates_of(role).without_input(role)
        if name == "columns":
            return self.with_files(lambda _, file: file.but(columns={})).but(updates=self.updates)
        if name == "encoding":
            plain = {role: old.but(encoding=Input().encoding) for role, old in self.inputs.items()}
            return self.but(inputs=plain)
        if name in _OPTIONS:
            return self.but(**{name: getattr(Recipe(), name)})
        known = [full for kind in sections for full in (kind.section, *kind.names())]
        if name not in known:
            hint = suggestion(name, [*ROLES, *_OPTIONS, *known], most=1)
            raise SettingsError(
                f"--forget cannot name {excerpt(typed)}.{hint}\nIt takes an input such as aliases, "
                f"a setting such as words.dim, a section such as words, or {', '.join(_OPTIONS)}."
            )
        kept = [key for key in self.settings if name not in (key, key.split(".")[0])]
        return self.but(settings={key: self.settings[key] for key in kept})

    def without_input(self, role: Role) -> Self:
        return self.but(inputs={name: given for name, given in self.inputs.items() if name != role})

    def _without_updates_of(self, role: Role) -> Self:
        """What updates retired from a graph goes with that graph."""
        dropped = (role, *RETIRING) if role == "graph" else (role,)
        return self.but(updates=[update for update in self.updates if update.role not in dropped])

    def described(self) -> list[str]:
        """Return a line for each input and update, and one for the settings."""
        lines = [given.described(role) for role, given in self.inputs.items()]
        updates = Counter(f"--update {update.described(update.role)}" for update in self.updates)
        lines += [line + f", {times} times" * (times > 1) for line, times in updates.items()]
        options = [f"--set {name}={_as_typed(value)}" for name, value in self.settings.items()]
        chosen = self.model_dump(include={"seed", "language"}, exclude_defaults=True)
        options += [f"--{name} {value}" for name, value in chosen.items()]
        return [*lines, " ".join(options)] if options else lines


def _as_typed(value: object) -> object:
    return (",".join(value) or "none") if isinstance(value, list) else value
