"""Turning the paths and objects that a run is given into the inputs of a recipe."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.entities.changes import Change, save_change
from wordknit.errors import InputError
from wordknit.formats.files import existing_paths
from wordknit.formats.readers.corpora import FileCorpus, files_of
from wordknit.formats.readers.graphs import as_graph, read_pairs
from wordknit.formats.tables.arrow import is_frame
from wordknit.formats.tables.columns import GRAPH, LABEL_TABLES
from wordknit.graph import Graph
from wordknit.project.recipe import File, Input, Recipe, Role
from wordknit.project.writer import Writer
from wordknit.vectors import Vectors, save_vectors, vectors_fingerprint

_FILES_ONLY: tuple[Role, ...] = ("corpus", "links", "overrides")


@dataclass
class Copies:
    """Inputs that are in memory. The project saves those `held`, so that the recipe can rerun."""

    held: dict[str, Change | Vectors] = field(default_factory=dict)
    corpus: tuple[Input, FileCorpus] | None = None  # one that is open already; it is not kept
    graphs: dict[str, Graph] = field(default_factory=dict)  # nor these, which this run has read

    def hold(self, value: Change | Vectors) -> str | None:
        """Return the name of its version, or None if it is empty."""
        if not value:
            return None
        if isinstance(value, Change):
            name = f"input-{value.fingerprint()}"
        else:
            name = f"input-{store.fingerprint([vectors_fingerprint(value)], value.names)}"
        self.held[name] = value
        return name

    def write(self, writer: Writer, recipe: Recipe) -> None:
        for name in self.held.keys() & recipe.copies() if writer.cluster.is_leader else ():
            value = self.held[name]
            if isinstance(value, Change):
                writer.write("input", {}, partial(save_change, value), name)
            else:
                writer.write("input", {}, partial(save_vectors, value, stem="vectors"), name)


def given_inputs(
    flags: Mapping[Role, Any], reading: Mapping[str, Any], recipe: Recipe, copies: Copies
) -> dict[Role, Input]:
    """A file inherits its encoding and columns from its role's last, unless `reading` has them."""
    GRAPH.choosing(reading.get("columns"))  # checks the roles
    given, in_memory = dict[Role, Input](), dict[Role, Any]()
    for role, value in flags.items():
        if isinstance(value, FileCorpus):
            paths, document, encoding, columns = value.source
            options = reading_options(encoding, columns)
            given[role] = Input(files=_files(role, paths), document=document, **options)
            copies.corpus = given[role], value
            continue
        value, are_paths = _peek_for_paths(role, value)
        if are_paths:
            earlier = [recipe.inputs.get(role, Input())]
            earlier += [update for update in recipe.updates if update.role == role and update.files]
            last = earlier[-1].model_dump(include={"encoding", "columns", "document"})
            files = _files(role, existing_paths(value))
            given[role] = Input(files=files, **last | dict(reading))
        else:
            in_memory[role] = value
    for role, value in in_memory.items():  # last, since reading can take a while
        if not (name := copies.hold(_read_from_memory(role, value, Input(**reading)))):
            raise InputError(f"What was given for --{role} is empty.")
        given[role] = Input(kept=name)
    return given


def reading_options(encoding: str | None, columns: Mapping[str, str] | None) -> dict[str, Any]:
    """Return those that were given."""
    names = {role: str(name) for role, name in (columns or {}).items()}
    options = {"encoding": encoding, "columns": names}
    return {name: value for name, value in options.items() if value}


def restamped(recipe: Recipe, but_for: Collection[Input] = ()) -> Recipe:
    """Take each file's digest anew. One that has gone keeps its last, and so outdates nothing."""
    fresh = {file for given in but_for for file in given.files}

    def stamped(role: Role, file: File) -> File:
        digest = file.digest if file in fresh else _digest(role, Path(file.path))
        return file.but(digest=digest or file.digest)

    return recipe.with_files(stamped)


def _files(role: Role, paths: Iterable[Path]) -> list[File]:
    # A link such as "latest.tsv" stays a link.
    return [File(path=os.path.abspath(path), digest=_digest(role, path)) for path in paths]  # noqa: PTH100


def _digest(role: Role, path: Path) -> str:
    """Return nothing for what cannot be read. The reader says why, if it is ever needed."""
    folder = path if path.is_dir() else path.parent
    try:
        if role == "corpus" and path.is_dir():
            files = files_of(path)[0]
        elif path.is_dir() or "2id.txt" in path.name:  # OpenKE numbers its ids in other files
            files = sorted(folder.glob("*2id.txt*"))
        else:
            return store.file_digest(path) if path.is_file() else ""
        names = [path.name * path.is_file()]
        names += [file.relative_to(folder).as_posix() for file in files]
        return store.fingerprint(names, map(store.file_digest, files))
    except OSError:
        return ""


def _peek_for_paths(role: Role, value: Any) -> tuple[Any, bool]:
    """Tell whether a value is one or more paths. A generator comes back with its first item."""
    if role in _FILES_ONLY or isinstance(value, str | os.PathLike):
        return value, True
    if isinstance(value, Iterator) and not is_frame(value):
        first = list(islice(value, 1))
        value = chain(first, value)
    else:
        first = list(islice(value, 1)) if isinstance(value, list | tuple | set) else []
    path_types = os.PathLike if role == "retire-entities" else str | os.PathLike
    return value, bool(first) and isinstance(first[0], path_types)


def _read_from_memory(role: Role, value: Any, reading: Input) -> Change | Vectors:
    if role == "entity-vectors":
        if not isinstance(value, Vectors):
            existing_paths([value])  # says what is expected
        return value  # type: ignore[no-any-return]
    if role == "retire-entities":
        return Change(retired_entities=list(map(str, value)))
    if role in LABEL_TABLES:
        roles = LABEL_TABLES[role].choosing(reading.columns)
        return Change(aliases=read_pairs(value, roles, reading.encoding)[1])  # an id may recur
    return Change(as_graph(value, reading.encoding, reading.columns))
