"""`Project`: the queries on a trained project."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from wordknit.entities.labels import take_first
from wordknit.entities.model import EntityModel, check_has_relations
from wordknit.errors import InputError, SettingsError, UnknownKeyError, excerpt
from wordknit.examples import Examples
from wordknit.formats.files import PathLike, Paths
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.questions import one_text, text_questions
from wordknit.formats.tables.columns import QUERIES, TEXTS, Columns
from wordknit.formats.tables.memory import Data, Rows
from wordknit.graph import Graph
from wordknit.linking.evaluation import evaluate_links
from wordknit.linking.linker import Linker, graph_types
from wordknit.linking.model import LinkerQueries
from wordknit.linking.similar import entities_near_word, words_near_entity
from wordknit.overwrite import guarded_files
from wordknit.progress import counted, note
from wordknit.project.disclosure import Disclosure
from wordknit.project.export import Format, export_fasttext, export_model, export_table, format_for
from wordknit.project.folder import ProjectFolder
from wordknit.project.predictions import (
    example_of,
    predictions,
    questions_in_files,
    questions_in_memory,
)
from wordknit.project.state import PARTS, Pointer
from wordknit.project.tasks import as_examples, current_encoder, load_task, saved_task
from wordknit.results.answers import AnswerList, Answers
from wordknit.results.scores import Scores
from wordknit.runtime.devices import Device, check_device, network_device, torch_run
from wordknit.runtime.threads import thread_count
from wordknit.vectors import (
    NEIGHBOUR_COLUMNS,
    Neighbour,
    Neighbours,
    Vectors,
    checked_top,
    near_names,
)
from wordknit.words.model import WordModel, find_word, spelling_of

if TYPE_CHECKING:
    from wordknit.entities.prediction.completion import Completions
    from wordknit.entities.prediction.suggestion import Suggestions
    from wordknit.inference.encoding import Encoder, Encoding
    from wordknit.tasks.prediction import Prediction, Task

Among: TypeAlias = Literal["words", "entities"] | None

_SEARCHABLE = ("words", "entities")


class Project(LinkerQueries):
    """A trained project. Each part is loaded when it is first needed."""

    uses_torch = True  # for its encoder and tasks

    def __init__(self, path: PathLike, device: Device = "cpu") -> None:
        self.path, self._device = Path(path).expanduser(), device
        self._check_device(device)
        self._folder = ProjectFolder(self.path.absolute())  # parts may load after a chdir
        self._folder.check_is_project()
        self._tasks: dict[str, tuple[Pointer, Task]] = {}

    def __fspath__(self) -> str:
        return str(self._folder.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path}: {', '.join(self.parts) or 'empty'}>"

    @property
    def parts(self) -> list[str]:
        """Which of words, entities, linker and encoder have been trained."""
        return [part for part in PARTS if self._folder.has(part)]

    @property
    def tasks(self) -> list[str]:
        """The names of the fine-tuned tasks."""
        return self._folder.state.tasks

    @cached_property
    def words(self) -> WordModel:
        return self._folder.words()

    @cached_property
    def entities(self) -> EntityModel:
        return self._folder.entities()

    def similar(
        self, query: str, *, among: Among = None, top: int = 10, source: Among = None
    ) -> Neighbours:
        """Return the neighbours of a word, or of an entity given by its id, name or alias.

        Without `among`, the query is taken as a word if it is one, and else as an entity. `source`
        says which it is, and if `among` is the other kind, the linker's joint vectors answer.
        """
        if source and among and source != among:
            self._parts_to_search(among if source in _SEARCHABLE else source)  # checks both
            if source == "words":
                return entities_near_word(self._linker, one_text(query), top)
            return words_near_entity(self._linker, one_text(query), top)
        vectors, [key] = self._look_up([query], among or source)
        return vectors.similar(key, top)

    def similar_many(
        self, queries: Data, *, among: Among = None, top: int = 10, columns: Columns = None
    ) -> AnswerList[Neighbours | None]:
        """Return what `similar` gives for each query, or None for one that is unknown or blank."""
        questions = list(text_questions("similar", queries, QUERIES, columns))
        texts = [question.text for question in questions]
        distinct = [query for query in dict.fromkeys(texts) if query.strip()]
        answers: dict[str, Neighbours] = {}
        for part, find in self._searches(among):
            found = {
                query: take_first(query, keys)
                for query in distinct
                if query not in answers and (keys := find(query))
            }
            neighbours = self._table(part).similar_many(found.values(), top)
            answers.update(zip(found, neighbours, strict=True))
        in_order = (Neighbours(answers[query]) if query in answers else None for query in texts)
        return AnswerList(in_order, questions, NEIGHBOUR_COLUMNS)

    def analogy(self, a: str, b: str, c: str, *, among: Among = None, top: int = 10) -> Neighbours:
        """Complete "a is to b as c is to ...", with words if all three are, else with entities."""
        vectors, (a, b, c) = self._look_up([a, b, c], among)
        return vectors.analogy(a, b, c, top)

    def context(self, *words: str, top: int = 10) -> Neighbours:
        """Return the words likeliest to stand near a word, each scored by its probability."""
        vectors, keys = self._look_up(words, "words")
        probabilities = self.words.context_probabilities(*keys)
        likeliest = np.argsort(-probabilities, kind="stable")[: checked_top(top)]
        return Neighbours(
            Neighbour(vectors.keys[row], vectors.names[row], float(probabilities[row]))
            for row in likeliest
        )

    def complete(
        self,
        head: str | None,
        relation: str | None,
        tail: str | None,
        *,
        top: int = 10,
        new: bool = False,
    ) -> "Completions":
        """Return the likeliest values for the one that is "?" or None, or else score the triple.

        The others are ids or names, or for an entity an alias. `new` leaves out known triples.
        """
        return self.entities.complete(
            self._unaliased(head), relation, self._unaliased(tail), top=top, new=new
        )

    def suggest(self, relation: str | None = None, *, top: int = 20) -> "Suggestions":
        """Return the likeliest facts that the graph lacks, of one relation or of all."""
        types = graph_types(self._linker) if self._folder.has("linker") else None
        return self.entities.suggest(relation, top=top, types=types)

    def evaluate(
        self,
        *,
        pairs: Rows | None = None,
        analogies: Rows | None = None,
        triples: Graph | Rows | None = None,
        known: Graph | Rows | None = None,
        links: Rows | None = None,
        task: str | None = None,
        test: Examples | Rows | None = None,
        errors: PathLike | None = None,
        overwrite: bool = False,
        threads: int | None = None,
        device: Device | None = None,
        encoding: str = "utf-8",
        columns: Columns = None,
    ) -> Scores:
        """Score the words on pairs or analogies, the entities on triples, the linker or a task.

        `errors` names a table to write, of the test examples that the task gets wrong. Without
        `device`, a task runs where the project was opened, and triples are ranked on any GPU.
        """
        if sum(given is not None for given in (pairs, analogies, triples, links, test)) != 1:
            raise SettingsError(
                "Give one file to evaluate on: --pairs or --analogies for the words, "
                "--triples for the entities, --links for the linker, or --test for a --task."
            )
        if (task is None) != (test is None):
            raise SettingsError("--task and --test go together.")
        if errors is not None and task is None:
            raise SettingsError("--errors goes with --task.")
        self._check_device(device or "auto")
        reading: dict[str, Any] = {"encoding": encoding, "columns": columns}
        if triples is not None:
            return self.entities.evaluate(
                triples=triples, known=known, threads=threads, device=device or "auto", **reading
            )
        if known is not None and not (isinstance(known, list | tuple) and not known):
            raise SettingsError("--known goes with --triples.")
        if task is not None and test is not None:
            own = columns_by_input(columns, {"test": test}, encoding)["test"]
            examples = as_examples(test, encoding=encoding, columns=own)
            tuned = self._on(device or self._device, threads)._task(task)
            paths = [] if errors is None else [Path(errors).expanduser()]
            running = (
                torch_run("cpu", thread_count(threads), 0) if self.uses_torch else nullcontext()
            )
            with guarded_files(paths, overwrite), running:
                return tuned.evaluate(examples, *paths)
        if links is not None:
            return evaluate_links(self._linker, read_links(links, encoding))
        return self.words.evaluate(pairs=pairs, analogies=analogies, **reading)

    def encode(self, text: str) -> "Encoding":
        """Link `text`, and return vectors for its tokens, its mentions and the whole."""
        return self._encoder.encode(one_text(text))

    def encode_many(self, texts: Data, *, columns: Columns = None) -> Answers["Encoding"]:
        """Yield what `encode` gives for each text, in order. Texts of like length share a batch."""
        questions = text_questions("encode", texts, TEXTS, columns)
        return Answers(questions, self._encoder.encode_many, {"sentence": None})

    def predict(
        self, task: str, text: str, text2: str | None = None, *, explain: bool = True
    ) -> "Prediction":
        """Label a text. Mark a mention, or a head and then a tail, as [[Bob Dylan]]."""
        example = example_of(one_text(text) if text2 is None else (text, text2))
        tuned = self._task(task)
        return next(tuned.predict([tuned.question(example)], explain))

    def predict_many(
        self,
        task: str,
        texts: Data | None = None,
        *,
        file: Paths | None = None,
        explain: bool = True,
        encoding: str = "utf-8",
        columns: Columns = None,
    ) -> Answers["Prediction"]:
        """Yield what `predict` gives for each text or pair, or for each row of a file or a frame.

        A blank row gets a prediction with no label and a score of 0.
        """
        if isinstance(texts, str) or (texts is None) == (file is None):
            raise InputError(
                "predict_many takes a list of texts, or file=. For one text, use predict."
            )
        tuned = self._task(task)
        if texts is not None:
            return predictions(tuned, questions_in_memory(tuned, texts, columns), explain)
        return predictions(tuned, questions_in_files(tuned, file or (), encoding, columns), explain)

    def export(
        self,
        table: Literal["words", "entities", "relations", "encoder"],
        path: PathLike,
        *,
        format: Format | None = None,
        int8: bool = False,
        underscores: bool = False,
        task: str | None = None,
        overwrite: bool = False,
        allow_extracted: bool = False,
    ) -> Disclosure | None:
        """Write a table for other tools, or the encoder or its `task` for PyTorch or ONNX.

        Without `format`, the ending of `path` tells it.
        For a model, return how much text it holds and how much was left out.
        """
        target = Path(path).expanduser()
        format = format or format_for(self._folder, table, target)
        if int8 and format != "onnx":
            raise SettingsError("--int8 goes with --format onnx.")
        if table == "encoder":
            if format not in ("transformers", "word2vec", "onnx"):
                raise SettingsError("For the encoder, give --format onnx or no format at all.")
            precision: Any = ("int8" if int8 else "float32") if format == "onnx" else None
            return export_model(self._folder, task, target, overwrite, allow_extracted, precision)
        if format == "onnx":
            raise SettingsError("--format onnx is for an export of the encoder.")
        if task is not None:
            raise SettingsError("--task is for an export of the encoder.")
        if allow_extracted:
            raise SettingsError("--allow-extracted is for an export of the encoder.")
        if format == "fasttext":
            if table != "words":
                raise SettingsError("--format fasttext is for an export of the words.")
            export_fasttext(self.words, target, overwrite)
            return None
        export_table(self._table(table), table, target, format, underscores, overwrite)
        return None

    def _table(self, name: str) -> Vectors:
        if name == "words":
            return self.words.vectors
        if name == "entities":
            return self.entities.vectors
        if name == "relations":
            check_has_relations(self.entities)
            return self.entities.relations
        raise SettingsError(f"Export 'words', 'entities', 'relations' or 'encoder', not {name!r}.")

    def _parts_to_search(self, among: Among) -> Sequence[str]:
        if among not in (None, *_SEARCHABLE):
            raise SettingsError(f"among must be 'words' or 'entities', not {among!r}.")
        return [among] if among else list(filter(self._folder.has, _SEARCHABLE)) or _SEARCHABLE

    def _searches(self, among: Among) -> Iterator[tuple[str, Callable[[str], list[str]]]]:
        """Subwords answer for nearly anything, so they come after the entities."""
        parts = self._parts_to_search(among)
        yield from ((part, partial(self._find, part)) for part in parts)
        if "words" in parts and self.words.settings.get("subwords"):
            yield "words", lambda query: [word] if (word := spelling_of(self.words, query)) else []

    def _look_up(self, queries: Sequence[str], among: Among) -> tuple[Vectors, list[str]]:
        """Return the first table that has all of `queries`, and their keys in it."""
        parts, found = self._parts_to_search(among), []
        for part, find in self._searches(among):
            found.append([find(one_text(query)) for query in queries])
            if all(found[-1]):
                candidates = dict(zip(queries, found[-1], strict=True))
                taken = {query: take_first(query, keys) for query, keys in candidates.items()}
                if built := [key for key in taken.values() if key not in self._table(part)]:
                    note(f"Built from character n-grams: {counted(len(built), 'unseen word')}.")
                return self._table(part), [taken[query] for query in queries]
        for query, keys in zip(queries, zip(*found, strict=True), strict=True):
            if not any(keys):
                raise UnknownKeyError(self._unknown(query, parts))
        raise UnknownKeyError(self._unknown(queries[found[0].index([])], parts[:1]))

    def _find(self, part: str, query: str) -> list[str]:
        """Return the keys that `query` may mean, the likeliest first."""
        if part == "words":
            return [word] if (word := find_word(self.words, query)) else []
        vectors, named = self.entities.vectors, self.entities.entity_labels.called(query)
        if len(named) == 1 or not self._folder.has("linker"):
            return named
        eligible = set(named) or vectors
        likeliest_first = [key for key in self._linker.entities_called(query) if key in eligible]
        return list(dict.fromkeys(likeliest_first + named))

    def _unaliased(self, query: str | None) -> str | None:
        if not isinstance(query, str) or self.entities.entity_labels.called(query):
            return query
        return take_first(query, self._find("entities", query) or [query])

    def _unknown(self, query: str, parts: Sequence[str]) -> str:
        hint = near_names(query, chain.from_iterable(self._table(part).names for part in parts))
        message = f"{excerpt(query)} is not among the project's {' or '.join(parts)}.{hint}"
        if "words" in parts and (min_count := self.words.settings["min_count"]) > 1:
            message += f"\nA word needs {min_count} occurrences to get a vector (words.min_count)."
        if len(parts) == 1 and self._has_joint_vectors():
            [other] = set(_SEARCHABLE).difference(parts)
            message += f"\nIf it is among the {other}, `similar` takes it with --from {other}."
        return message

    def _has_joint_vectors(self) -> bool:
        folder = self._folder
        return folder.has("linker") and "vectors" in folder.manifest("linker").get("holds", [])

    @cached_property
    def _linker(self) -> Linker:
        return self._folder.linker()

    @cached_property
    def _encoder(self) -> "Encoder":
        encoder = current_encoder(self._folder, links_anyway=True)
        encoder.network.to(network_device(self._device))
        return encoder

    def _task(self, name: str) -> "Task":
        version = self._folder.pointer(saved_task(self._folder, name))  # it may have moved
        if name not in self._tasks or self._tasks[name][0] != version:
            self._tasks[name] = version, (task := load_task(self._folder, name))
            task.predictor.network.to(network_device(self._device))
        return self._tasks[name][1]

    def _check_device(self, device: Device) -> None:
        check_device(device)

    def _on(self, device: Device, threads: int | None) -> "Project":
        """Return this, opened to run there."""
        return self if device == self._device else Project(self, device)
