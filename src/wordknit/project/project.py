"""Asking a saved project questions. Each part is loaded when it is first needed."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from wordknit.entities.model import EntityModel
from wordknit.errors import (
    InputError,
    ProjectError,
    SettingsError,
    UnknownKeyError,
    excerpt,
    suggestion,
)
from wordknit.formats.lines import PathLike
from wordknit.formats.word2vec import write_word2vec
from wordknit.linking.linker import Linker, Mention
from wordknit.project.folder import CATCH_UP, PARTS, ProjectFolder, check_linker_fits
from wordknit.text.characters import fold
from wordknit.vectors import Neighbour, Vectors
from wordknit.words.model import WordModel

if TYPE_CHECKING:
    from wordknit.encoder.model import Encoder, Encoding

_SEARCHABLE = ("words", "entities")


def load(path: PathLike) -> "Project":
    """Open a folder that `train` wrote."""
    return Project(path)


class Project:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        ProjectFolder(self.path).check_is_project()
        self._folder = ProjectFolder(self.path.absolute())  # parts may load after a chdir

    def __repr__(self) -> str:
        return f"<Project {self.path}: {', '.join(self.parts) or 'empty'}>"

    @property
    def parts(self) -> list[str]:
        """Which of words, entities, linker and encoder have been trained."""
        return [part for part in PARTS if self._folder.has(part)]

    @cached_property
    def words(self) -> WordModel:
        return self._folder.words()

    @cached_property
    def entities(self) -> EntityModel:
        return self._folder.entities()

    def similar(
        self, query: str, *, among: Literal["words", "entities"] | None = None, top: int = 10
    ) -> list[Neighbour]:
        """Return the neighbours of a word, or of an entity given by its id, name or alias.

        Without `among`, the query is taken as a word if it is one, and else as an entity.
        """
        if among not in (None, *_SEARCHABLE):
            raise SettingsError(f"among must be 'words' or 'entities', not {among!r}.")
        query = _one_text(query)
        parts: list[str] = (
            [among] if among else [part for part in _SEARCHABLE if self._folder.has(part)]
        )
        known_names: list[str] = []
        for part in parts or _SEARCHABLE:
            vectors = self._table(part)
            key = _find_word(query, vectors) if part == "words" else self._find_entity(query)
            if key is not None:
                return vectors.similar(key, top)
            known_names += vectors.names
        raise UnknownKeyError(self._unknown(query, parts, known_names))

    def link(self, text: str) -> list[Mention]:
        """Return the graph's entities that `text` mentions, from left to right."""
        return self._linker.link(_one_text(text))

    def encode(self, text: str) -> "Encoding":
        """Link `text`, and return ERNIE's vectors for its tokens, its mentions and the whole."""
        return self._encoder.encode(_one_text(text))

    def export(
        self,
        table: Literal["words", "entities", "relations"],
        path: PathLike,
        *,
        format: Literal["word2vec"] = "word2vec",
        underscores: bool = False,
    ) -> None:
        """Write a table as word2vec text. A key with a space is refused unless `underscores`."""
        if format != "word2vec":
            raise SettingsError(f"format must be 'word2vec', not {format!r}.")
        write_word2vec(self._table(table), Path(path).expanduser(), underscores=underscores)

    def _table(self, name: str) -> Vectors:
        if name == "words":
            return self.words.vectors
        if name == "entities":
            return self.entities.vectors
        if name == "relations":
            return self.entities.relations
        raise SettingsError(f"The table must be 'words', 'entities' or 'relations', not {name!r}.")

    def _find_entity(self, query: str) -> str | None:
        vectors, query = self.entities.vectors, query.strip()
        if query in vectors:
            return query
        labelled = list(zip(vectors.keys, vectors.names, strict=True))
        wanted = fold(query)
        named = [key for key, name in labelled if name == query] or [
            key for key, name in labelled if wanted in (fold(key), fold(name))
        ]
        if len(named) != 1 and self._folder.has("linker"):
            likeliest_first = self._linker.entities_called(query)
            named = [key for key in likeliest_first if key in (named or vectors)] or named
        return named[0] if named else None

    def _unknown(self, query: str, parts: list[str], known_names: list[str]) -> str:
        by_folded = {fold(name): name for name in reversed(known_names)}
        hint = suggestion(fold(query), by_folded, shown=by_folded.__getitem__)
        message = f"{excerpt(query)} is not among the project's {' or '.join(parts)}.{hint}"
        if "words" in parts and (min_count := self.words.settings["min_count"]) > 1:
            message += f"\nA word needs {min_count} occurrences to get a vector (words.min_count)."
        return message

    @cached_property
    def _linker(self) -> Linker:
        return self._folder.linker()

    @cached_property
    def _encoder(self) -> "Encoder":
        with self._folder.reading("encoder") as (folder, _):
            table = self.entities.vectors
            if not self._folder.encoder_is_current(table):
                raise ProjectError(
                    f"The encoder of {self.path} is out of date: the entity vectors have changed "
                    f"since it was trained.\n{CATCH_UP}"
                )
            check_linker_fits(self.path, self._linker.entities, table.keys)
            from wordknit.encoder.model import load_encoder

            return load_encoder(folder, self._linker, table)


def _one_text(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected one string, not a {type(text).__name__}.")
    return text


def _find_word(query: str, vectors: Vectors) -> str | None:
    return next((key for key in (query, fold(query.strip())) if key in vectors), None)
