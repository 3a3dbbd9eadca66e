"""Reading a recipe's inputs, each only when it is needed."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from wordknit import store
from wordknit.corpus import CheckedCorpus, Corpus, LinkedDocument, are_unseen, with_lines
from wordknit.entities.changes import Change, applied, joined, load_change, without_loose_ids
from wordknit.errors import InputError, SettingsError
from wordknit.formats.corpora.mediawiki import Wiki
from wordknit.formats.readers.corpora import WikiCorpus, read_names
from wordknit.formats.readers.graphs import GivenLabels, Pairs, read_graph, read_pairs
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.lists import OverrideLine, as_overrides, read_overrides
from wordknit.formats.tables.columns import GRAPH_FROM_NAMES, ID_LISTS
from wordknit.formats.tables.memory import IN_MEMORY
from wordknit.formats.vectors.imported import graph_of_keys, matched
from wordknit.formats.vectors.word2vec import read_vectors
from wordknit.graph import Graph, count_names, graph_fingerprint, unordered_fingerprint
from wordknit.linking.candidates.aliases import usable_aliases
from wordknit.progress import counted, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import Need
from wordknit.project.recipe import ANNOTATIONS, GRAPH_ROLES, Input, Recipe, Role
from wordknit.runtime.context import Runtime
from wordknit.vectors import Vectors, load_vectors
from wordknit.workflows.inputs import extracted_graph
from wordknit.workflows.inputs.corpora import noted, parsing_wiki_once, surveyed
from wordknit.workflows.inputs.given import Copies

Value = TypeVar("Value")

_LABELS: tuple[Role, ...] = ("names", "aliases", *ANNOTATIONS)
_DESCRIBES = (
    f"--names and --aliases describe a graph's file. Give it with --graph.\n{GRAPH_FROM_NAMES}"
)
_NEEDS_A_GRAPH = {
    "names": _DESCRIBES,
    "aliases": _DESCRIBES,
    **{role: f"--{role} are of a graph's entities. Give it with --graph." for role in ANNOTATIONS},
    "valid-triples": "--valid-triples judges the training on a graph. Give it with --graph.",
    "links": "--links teaches the linker of a graph. Give it with --graph.\n"
    "A graph that train has extracted is DIR/extracted/graph.tsv.",
}


@dataclass(frozen=True)
class GivenGraph:
    """The recipe's graph, with its labels and updates."""

    whole: Graph  # with the entities whose triples were all retired
    vectors: Vectors | None  # from elsewhere, a row for each of its entities
    is_extracted: bool

    @cached_property
    def graph(self) -> Graph:
        return without_loose_ids(self.whole)

    @cached_property
    def digests(self) -> list[str]:
        return [unordered_fingerprint(self.graph), graph_fingerprint(self.graph)]


@dataclass
class Inputs:
    """The data of a recipe. Each input is parsed once, when it is first asked for."""

    folder: ProjectFolder
    recipe: Recipe
    copies: Copies
    runtime: Runtime
    cleanup: ExitStack  # closes what lasts for the run
    wants_graph: bool = True  # so one is made from the corpus if the recipe has none
    is_dry_run: bool = False

    def at(self, recipe: Recipe) -> "Inputs":
        return replace(self, recipe=recipe)

    def has(self, role: Role) -> bool:
        return bool(self.recipe.all_of(role))

    def key(self, name: str) -> str:
        key = self.recipe.key(name)
        if name in ("graph", "aliases", *ANNOTATIONS) and self._is_graph_derived:
            made_of = [self.recipe.key("corpus"), extracted_graph.digest(self.folder)]
            return store.fingerprint([key, *made_of])
        return key

    def need(self, name: str, digests: Callable[[], list[str]]) -> Need:
        return Need(self.key(name), cache(digests))

    def check_combination(self) -> None:
        given = self.recipe.inputs
        hint = "If the recipe has it from an earlier run, --forget drops it."
        if "valid-triples" in given and "entity-vectors" in given:
            raise SettingsError(
                f"--valid-triples judges a training, and --entity-vectors need none.\n{hint}"
            )
        for role in (role for role in given if role in _NEEDS_A_GRAPH and given[role].is_named):
            if self._is_graph_derived and not self._wiki:
                raise SettingsError(f"{_NEEDS_A_GRAPH[role]}\n{hint}")
        if "overrides" in given and self._is_graph_derived and not self.has("corpus"):
            raise SettingsError("--overrides corrects the linker of a graph. Give it with --graph.")

    def has_graph(self) -> bool:
        """To tell whether the corpus yields one, it may have to be extracted."""
        if not self._is_graph_derived:
            return True
        if not (self.wants_graph and self.has("corpus")):
            return False
        parts = self.folder.state.parts
        keys = [parts[part].keys.get("graph") for part in ("entities", "linker") if part in parts]
        return self.key("graph") in keys or self._first_graph is not None

    @cached_property
    def corpus(self) -> CheckedCorpus:
        """The first corpus, followed by the lines that updates added to it."""
        first, *added = map(surveyed, self._corpora)
        pieces, seen = [first.documents], first.survey.lines
        for more in added:
            is_new = are_unseen(more.survey.lines, seen)
            pieces.append(with_lines(more.documents, is_new))
            seen = np.append(seen, more.survey.lines[is_new])
        return noted(surveyed(Corpus(lambda: chain(*pieces))) if added else first)

    @cached_property
    def graph(self) -> GivenGraph:
        if (first := self._first_graph) is None:
            self.corpus  # noqa: B018 (says so if that has gone)
            raise InputError("The corpus yields no graph any more. Give one with --graph.")
        graph = first.whole
        for update in self.recipe.updates:
            if update.role in GRAPH_ROLES and update.kept:
                graph = self.applied(graph, self.kept_change(update.kept))
            elif not update.is_named:
                raise InputError(
                    f"{self.folder.path} was updated before wordknit kept recipes, and this graph "
                    "is not the one that it began with.\nGive that one once more. Or go on "
                    "without those updates, with --forget updates."
                )
        graph, table = matched(graph, first.vectors) if first.vectors else (graph, None)
        given = replace(first, whole=graph, vectors=table)
        if not table or self.has("graph"):
            _note_sizes(given.graph)
        return given

    @cached_property
    def valid_triples(self) -> Graph | None:
        read = partial(self.read_graph, "valid-triples")
        graphs = list(map(read, self.recipe.all_of("valid-triples")))
        return reduce(joined, graphs) if graphs else None

    @cached_property
    def links(self) -> list[LinkedDocument]:
        return list(chain(*map(self.read_links, self.recipe.all_of("links"))))

    @cached_property
    def overrides(self) -> list[OverrideLine]:
        given = self.recipe.inputs.get("overrides")
        if given and given.kept:
            return as_overrides(self.kept_change(given.kept).aliases)
        return read_overrides(self._paths("overrides", given)[0], given.encoding) if given else []

    def change(self, role: Role, given: Input) -> Change:
        """Read what an input does to a graph."""
        if role in _LABELS:
            return _as_change(self.labels({role: given}))
        if role == "graph":
            return Change(self.read_graph(role, given))
        if role == "retire-triples":
            return Change(retired_triples=self.read_graph(role, given))
        if given.kept:
            return self.kept_change(given.kept)
        files = zip(self._paths(role, given), given.files, strict=True)
        lists = (read_names(path, given.encoding, file.columns, ID_LISTS) for path, file in files)
        return Change(retired_entities=list(chain(*lists)))

    def applied(self, graph: Graph, change: Change) -> Graph:
        """Apply an update. The ids that it adds take their labels from the recipe's files."""
        ids = {*change.added.entities, *change.added.relations} if change.added else set()
        new = ids.difference(graph.entities, graph.relations) if ids else ids
        if not new and not (change.added and any(change.annotations())):
            return applied(graph, change)
        first, (types, descriptions) = self._first_labels, change.annotations()
        # --types and --descriptions come before what a graph's own file says, a later one too.
        labelled = replace(
            change,
            names=_of_keys(first.names, new) | change.names,
            aliases=[pair for pair in first.aliases if pair[0] in new] + change.aliases,
            types=change.types | _of_keys(first.types, [*new, *types]),
            descriptions=change.descriptions | _of_keys(first.descriptions, [*new, *descriptions]),
        )
        return applied(graph, labelled)

    @cached_property
    def _first_labels(self) -> Change:
        given = {role: self.recipe.inputs[role] for role in _LABELS if role in self.recipe.inputs}
        for role, labels in list(given.items()):
            if gone := [path for path in labels.paths if not path.exists()]:
                warn(f"{gone[0]} has gone, so the new entities get no {role} from it.")
                del given[role]
        return _as_change(self.labels(given))

    def kept_change(self, name: str) -> Change:
        held = self.copies.held.get(name)
        return held if isinstance(held, Change) else self.folder.read_version(name, load_change)

    def read_corpus(self, given: Input) -> Corpus:
        if corpus := self._in_memory(given):
            return corpus
        self._paths("corpus", given)
        opened = self.copies.corpus
        corpus = opened[1] if opened and opened[0] == given else self.recipe.open_corpus(given)
        makes_graph = self.wants_graph and self._is_graph_derived
        self.cleanup.enter_context(parsing_wiki_once(corpus, self.runtime, makes_graph))
        return corpus

    def _in_memory(self, given: Input) -> Corpus | None:
        """Return a corpus that is in no file, if this run was given it."""
        held, corpus = self.copies.corpus or (Input(), None)
        return corpus if given.text_digest == held.text_digest != "" else None

    def read_graph(self, role: Role, given: Input) -> Graph:
        if given.kept and (graph := self.kept_change(given.kept).added):
            return graph
        paths, language = self._paths(role, given), self.recipe.language
        if (key := repr((given.files, given.encoding))) not in self.copies.graphs:
            self.copies.graphs[key] = read_graph(
                paths, language=language, encoding=given.encoding, columns=given.columns
            )
        return self.copies.graphs[key]

    def read_links(self, given: Input) -> list[LinkedDocument]:
        if given.kept:
            return self.kept_change(given.kept).links
        return list(read_links(self._paths("links", given), given.encoding))

    def can_read_first_graph(self) -> bool:
        if self._is_graph_derived:
            return self.is_corpus_there or bool(extracted_graph.digest(self.folder))
        given = self.recipe.inputs.get("graph", Input())
        return given.is_named and given.exists

    @property
    def _is_graph_derived(self) -> bool:
        """Tell whether the graph is to come from the corpus: a wiki's links, or extraction."""
        return self.recipe.inputs.keys().isdisjoint(["graph", "entity-vectors"])

    @property
    def is_corpus_there(self) -> bool:
        given = self.recipe.all_of("corpus")
        are_there = (text.exists if text.files else self._in_memory(text) for text in given)
        return bool(given) and all(are_there)

    @cached_property
    def _corpora(self) -> list[Corpus]:
        return list(map(self.read_corpus, self.recipe.all_of("corpus")))

    @property
    def _wiki(self) -> Wiki | None:
        first = self._corpora[0] if self.is_corpus_there else None
        return first.wiki if isinstance(first, WikiCorpus) else None

    @cached_property
    def _first_graph(self) -> GivenGraph | None:
        """Return the graph as it was before any update."""
        given, labels = self.recipe.inputs, self.labels(self.recipe.inputs)
        table = self._read_vectors(given["entity-vectors"]) if "entity-vectors" in given else None
        if "graph" in given:
            graph = self.read_graph("graph", given["graph"])
        elif table:
            graph = graph_of_keys(table)
        elif self._wiki:
            note("graph: none was given, so the wiki's links make one")
            graph = read_graph(self._wiki, encoding=given["corpus"].encoding)
        else:
            has_text = self.is_corpus_there or not extracted_graph.digest(self.folder)
            text = (lambda: self.corpus) if has_text else None
            found = extracted_graph.read_or_extract(
                self.folder, text, self.runtime, self.is_dry_run
            )
            return GivenGraph(found, None, is_extracted=True) if found else None
        graph = labels.put_on(graph)
        for role, are_there in zip(_LABELS[:2], (count_names(graph), graph.aliases), strict=True):
            if role in given and not given[role].is_named and not are_there:
                self._paths(role, given[role])  # in format 1 it had some, and not from the graph
        return GivenGraph(graph, table, self.recipe.has_extracted_graph())

    def labels(self, inputs: Mapping[Role, Input]) -> GivenLabels:
        def pairs(role: Role) -> Pairs:
            if not (given := inputs.get(role, Input())).is_named:
                return None, []
            if given.kept:
                return IN_MEMORY, self.kept_change(given.kept).aliases
            return read_pairs(self._paths(role, given), role, given.encoding, given.columns)

        return GivenLabels(*map(pairs, _LABELS))

    def _read_vectors(self, given: Input) -> Vectors:
        if not given.kept:
            return read_vectors(self._paths("entity-vectors", given)[0], encoding=given.encoding)
        if isinstance(held := self.copies.held.get(given.kept), Vectors):
            return held
        return self.folder.read_version(given.kept, lambda place, _: load_vectors(place, "vectors"))

    def _paths(self, role: Role, given: Input) -> list[Path]:
        if given.text_digest:
            raise InputError(
                f"This run needs text that {self.folder.path} was given in memory, and of which it "
                "keeps no copy.\nGive all of the text once more with --corpus, that of any updates "
                "too. To do without that text, add --forget corpus."
            )
        if not given.files:
            raise InputError(
                f"This run needs the --{role} that {self.folder.path} was trained on, before "
                f"wordknit kept recipes.\nGive it once more, or drop it with --forget {role}."
            )
        for path in given.paths:
            if not path.exists():
                raise InputError(
                    f"This run needs {path}, the recipe's --{role}, and it has gone.\n"
                    f"Put it back, give --{role} anew, or drop that with --forget {role}."
                )
        return given.paths


def alias_digests(graph: Graph) -> list[str]:
    unordered = sorted(set(usable_aliases(graph)))
    return [store.fingerprint(chain(*pairs)) for pairs in (unordered, graph.aliases)]


def annotation_digests(graph: Graph, role: str) -> list[str]:
    """Return a digest of the types or of the descriptions, or none if there are none."""
    held = graph.types if role == "types" else graph.descriptions
    return [store.fingerprint(json.dumps([key, held[key]]) for key in sorted(held))] if held else []


def _as_change(labels: GivenLabels) -> Change:
    types, descriptions = labels.annotations()
    return Change(None, *labels.settled(), types=types, descriptions=descriptions)


def _of_keys(values: Mapping[str, Value], keys: Iterable[str]) -> dict[str, Value]:
    return {key: values[key] for key in keys if key in values}


def _note_sizes(graph: Graph) -> None:
    note(
        f"graph: {counted(len(graph), 'triple')}, "
        f"{counted(len(graph.entities), 'entity', 'entities')}, "
        f"{counted(len(graph.relations), 'relation')}, "
        f"{counted(len(graph.aliases), 'alias', 'aliases')}"
        + f", {counted(len(graph.descriptions), 'description')}"
        * bool(graph.descriptions)
    )
