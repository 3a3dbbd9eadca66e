"""Turning the paths and objects that a run is given into the inputs of a recipe."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.corpus import Corpus
from wordknit.entities.changes import Change, save_change
from wordknit.errors import InputError
from wordknit.formats.readers.choices import columns_by_file, columns_by_input, inherited_columns
from wordknit.formats.readers.corpora import FileCorpus, files_of, read_corpus, read_names
from wordknit.formats.readers.graphs import as_graph, read_pairs
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.lists import read_overrides
from wordknit.formats.tables.columns import ID_LISTS, LABEL_TABLES, Columns
from wordknit.formats.tables.memory import (
    InMemory,
    Source,
    are_no_paths,
    look_like_paths,
    path_of,
    sources_of,
)
from wordknit.graph import Graph
from wordknit.project.recipe import File, Input, Recipe, Role
from wordknit.project.writer import Writer
from wordknit.vectors import Vectors, save_vectors, vectors_fingerprint

#: The roles for which a list of strings need not be one of paths.
_ARE_PATHS = {"corpus": look_like_paths, "retire-entities": are_no_paths}
_READ_ALREADY: dict[Role, type] = {
    "graph": Graph,
    "valid-triples": Graph,
    "retire-triples": Graph,
    "entity-vectors": Vectors,
}


@dataclass
class Copies:
    """Inputs that are in memory. The project saves those `held`, so that the recipe can rerun."""

    held: dict[str, Change | Vectors] = field(default_factory=dict)
    corpus: tuple[Input, Corpus] | None = None  # one that is open already; it is not kept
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
    flags: Mapping[Role, Any],
    encoding: str | None,
    columns: Columns,
    recipe: Recipe,
    copies: Copies,
) -> dict[Role, Input]:
    """Unless they are given, a file takes its encoding and columns from its role's earlier ones."""
    given, in_memory = dict[Role, Input](), dict[Role, InMemory]()
    for role, value in flags.items():
        if isinstance(value, FileCorpus):
            paths, document, own_encoding, own_columns = value.source
            opened = Input(files=_files(role, paths), document=document, encoding=own_encoding)
            given[role] = _with_columns(opened, role, own_columns)
            copies.corpus = given[role], value
            continue
        found = _sources(role, value)
        if isinstance(found[0], InMemory):
            in_memory[role] = found[0]
            continue
        last = [Input(), *_earlier(recipe, role)][-1]
        files = _files(role, map(path_of, found))
        given[role] = Input(files=files, document=last.document, encoding=encoding or last.encoding)
    unread = {role: new for role, new in given.items() if not isinstance(flags[role], FileCorpus)}
    sources = {role: new.paths for role, new in unread.items()} | in_memory
    own = columns_by_input(columns if flags else None, sources, encoding or Input().encoding)
    for role, new in unread.items():
        given[role] = _inheriting(_with_columns(new, role, own[role]), role, _earlier(recipe, role))
    for role, value in in_memory.items():  # last, since reading can take a while
        read = _read_from_memory(role, value, encoding or Input().encoding, own[role])
        if isinstance(read, Corpus):
            given[role] = Input(text_digest=store.fingerprint(map(repr, read)))
            copies.corpus = given[role], read
        elif name := copies.hold(read):
            given[role] = Input(kept=name)
        else:
            raise InputError(f"What was given for --{role} is empty.")
    return given


def read_otherwise(recipe: Recipe, encoding: str | None, columns: Columns) -> dict[Role, Input]:
    """Return the recipe's files with another encoding, or other columns."""
    inputs = {
        role: old.but(encoding=encoding or old.encoding)
        for role, old in recipe.inputs.items()
        if old.files
    }
    first = inputs.get("graph") or next(iter(inputs.values()), Input())
    own = columns_by_input(
        columns, {role: old.paths for role, old in inputs.items()}, first.encoding
    )
    return {role: _with_columns(old, role, own[role]) for role, old in inputs.items()}


def _earlier(recipe: Recipe, role: Role) -> list[Input]:
    first = [recipe.inputs[role]] if role in recipe.inputs else []
    return first + [update for update in recipe.updates if update.role == role and update.files]


def _with_columns(given: Input, role: Role, columns: Columns) -> Input:
    """A file that gets none keeps those that it has."""
    own = columns_by_file(columns, role, given.paths, given.encoding)
    return given.but(
        files=[file.but(columns=own[Path(file.path)] or file.columns) for file in given.files]
    )


def _inheriting(given: Input, role: Role, earlier: list[Input]) -> Input:
    """A known file keeps its columns, and another takes the last ones where they fit it."""
    known = [file for old in earlier for file in old.files][::-1]

    def inherit(file: File) -> File:
        same = [old for old in known if old.path == file.path or old.digest == file.digest != ""]
        if file.columns or same:
            return file.but(columns=file.columns or same[0].columns)
        if not (last := next((old for old in known if old.columns), None)):
            return file
        paths = Path(last.path), Path(file.path)
        return file.but(columns=inherited_columns(last.columns, role, *paths, given.encoding))

    return given.but(files=list(map(inherit, given.files)))


def restamped(recipe: Recipe, but_for: Collection[Input] = ()) -> Recipe:
    """Take each file's digest anew. One that has gone keeps its last, and so outdates nothing."""
    fresh = [file for given in but_for for file in given.files]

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


def _sources(role: Role, value: Any) -> Sequence[Source]:
    if isinstance(value, _READ_ALREADY.get(role, ())):
        return [InMemory(value)]
    return sources_of(value, _ARE_PATHS.get(role, bool))


def _read_from_memory(
    role: Role, source: InMemory, encoding: str, columns: Columns
) -> Change | Vectors | Corpus:
    value = source.table
    match role:
        case "corpus":
            return read_corpus(source, encoding=encoding, columns=columns)
        case "entity-vectors" if isinstance(value, Vectors):
            return value
        case "entity-vectors":
            raise InputError("--entity-vectors takes the path of a file, or a wk.Vectors.")
        case "links":
            return Change(links=read_links(source, encoding))
        case "overrides":
            return Change(aliases=[line[2:] for line in read_overrides(source, encoding)])
        case "retire-entities":
            return Change(retired_entities=read_names(source, encoding, columns, ID_LISTS))
    if role in LABEL_TABLES:
        return Change(aliases=read_pairs(source, role, encoding, columns)[1])  # an id may recur
    return Change(as_graph(value, encoding, columns))
