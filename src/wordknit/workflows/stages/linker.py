"""The stage that makes the linker."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.corpus import LinkedDocument
from wordknit.entities.labels import listed
from wordknit.formats.readers.lists import OverrideLine
from wordknit.graph import Graph, relation_names
from wordknit.linking.audit import audit_examples
from wordknit.linking.candidates.overrides import resolve_overrides, warn_of_idle_blocks
from wordknit.linking.hierarchy import check_hierarchy, find_hierarchy
from wordknit.linking.linker import Linker
from wordknit.linking.saving import pieces_of, save_linker
from wordknit.linking.supervision.fine_tuning import FEWEST_MENTIONS
from wordknit.linking.supervision.gold_links import check_gold_entities
from wordknit.linking.training import CHARACTERS_FOR_COUNTS, train_linker
from wordknit.progress import counted, note
from wordknit.project.plan import Wanted
from wordknit.project.recipe import ANNOTATIONS, RETIRING
from wordknit.project.state import Pointer, State
from wordknit.settings.linker import LinkerSettings
from wordknit.workflows.inputs.corpora import corpus_sizes
from wordknit.workflows.inputs.reader import alias_digests, annotation_digests
from wordknit.workflows.stages.base import Save, Stage

_SECONDS_PER_NAME = 6e-5
_LOOKUP_SECONDS_PER_NAME = 6e-5  # to train its encoder, which an update keeps
_FINE_TUNING_PASSES = 3
_SECONDS_PER_CHARACTER = 4e-6
_AUDIT_SECONDS_PER_CHARACTER = 8e-6


class LinkerStage(Stage):
    part, budget_share = "linker", 2

    def lacks(self, parts: Collection[str]) -> str | None:
        return None if self.inputs.has_graph() else "needs --graph"

    def wanted(self) -> Wanted:
        inputs = self.inputs
        needs = {
            "graph": inputs.need("graph", lambda: inputs.graph.digests),
            "aliases": inputs.need("aliases", lambda: alias_digests(inputs.graph.graph)),
            "links": inputs.need("links", lambda: link_digests(inputs.links)),
            "overrides": inputs.need("overrides", lambda: override_digests(inputs.overrides)),
        }
        for role in ANNOTATIONS:
            need = inputs.need(role, partial(self._annotation_digests, role))
            needs[role] = need._replace(is_implied=not inputs.has(role))
        if self._has_corpus():
            needs["corpus"] = inputs.need("corpus", self._corpus_digests)
        return self._wanted(self.run.settings.linker, needs)

    def prepare(self, earlier: Collection[str]) -> float:
        graph = self.inputs.graph.graph
        check_gold_entities(self.inputs.links, graph.entities)
        check_hierarchy(self.run.settings.linker.hierarchy, self.inputs.graph.whole)
        may_be_retired = any(map(self.inputs.has, RETIRING))
        self._overrides = resolve_overrides(self.inputs.overrides, graph, may_be_retired)
        self._corpus = self.inputs.corpus if self._has_corpus() else None
        characters = self._corpus.survey.characters if self._corpus else 0
        reading = min(characters, self.run.settings.linker.sample) * _SECONDS_PER_CHARACTER
        reading += min(characters, CHARACTERS_FOR_COUNTS) * _AUDIT_SECONDS_PER_CHARACTER
        lookup = (len(graph.entities) + len(graph.aliases)) * _LOOKUP_SECONDS_PER_NAME
        if sum(len(document.mentions) for document in self.inputs.links) >= FEWEST_MENTIONS:
            lookup += _FINE_TUNING_PASSES * seconds_for_names(graph)
        return seconds_for_names(graph) + lookup + reading / self.run.runtime.threads

    def train(self, resumable: Resumable, save: Save) -> None:
        run, given, corpus = self.run, self.inputs.graph, self._corpus
        data = given.graph, corpus, self.inputs.links, self._overrides
        settings = run.settings.linker
        linker, losses, audit = train_linker(*data, settings, run.seed, run.runtime, resumable)
        if not run.runtime.cluster.is_leader:
            return
        warn_of_idle_blocks(self.inputs.overrides, linker.alias_table)
        note_taxonomy(linker, given.graph, settings)
        examples = None
        if audit and corpus:
            note(
                f"linker: {counted(audit['links'], 'link')}, "
                f"in {audit['sentences_with_a_link']:.0%} of the sentences"
            )
            examples = audit_examples(linker, audit, corpus)
        sizes = sizes_of(linker, given.graph) | {"gold_documents": len(self.inputs.links)}
        facts: dict[str, Any] = {
            "settings": settings.model_dump() | {"epochs": len(losses) or None},
            **{"losses": losses, "audit": audit, "holds": pieces_of(linker), "examples": examples},
            "hierarchy": find_hierarchy(given.graph, settings.hierarchy).setting(given.graph),
            "sizes": (corpus_sizes(corpus) if corpus else {}) | sizes,
            "lineage": store.fingerprint([json.dumps(self.wanted().record(), sort_keys=True)]),
        }
        if given.is_extracted:
            facts["extracted"] = True
        save(partial(save_linker, linker), facts)

    def pointed(self, state: State, pointer: Pointer) -> State:
        """`encode` links as `link` does, for as long as the encoder has vectors for that."""
        encoder, state = state.parts.get("encoder"), super().pointed(state, pointer)
        if not (encoder and encoder.entities and self.run.folder.is_whole(encoder.entities)):
            return state
        table = self.run.folder.entities(encoder.entities).vectors
        fits = all(map(table.__contains__, self.inputs.graph.graph.entities))
        return state.pointing("encoder", encoder.but(linker=pointer.version)) if fits else state

    def _annotation_digests(self, role: str) -> list[str]:
        return annotation_digests(self.inputs.graph.graph, role)

    def _corpus_digests(self) -> list[str]:
        survey = self.inputs.corpus.survey
        return [store.fingerprint([survey.fingerprint, survey.annotations or ""])]


def link_texts(documents: Iterable[LinkedDocument]) -> Iterator[str]:
    return (json.dumps(astuple(document)) for document in documents)


def link_digests(documents: Sequence[LinkedDocument]) -> list[str]:
    return [store.fingerprint(link_texts(documents))] if documents else []


def override_digests(lines: Sequence[OverrideLine]) -> list[str]:
    rules = [text for line in lines for text in (line.name, line.entity)]
    return [store.fingerprint(rules)] if rules else []


def note_taxonomy(linker: Linker, graph: Graph, settings: LinkerSettings) -> None:
    """Say which relations were taken, since a wrong one would show only in what --type keeps."""
    taxonomy, hierarchy = linker.taxonomy, find_hierarchy(graph, settings.hierarchy)
    if taxonomy.types:
        typed = counted(
            int(np.count_nonzero(np.bincount(taxonomy.members[0]))), "entity", "entities"
        )
        names = relation_names(graph)
        relations = [names[at].strip() for at in hierarchy.typing]
        stated = f", also from {listed(relations)}" if not taxonomy.members[2].all() else ""
        source = stated if graph.types else stated.replace(" also", "", 1)
        note(f"linker: {counted(len(taxonomy.types), 'type')} of {typed}{source}")
    if relations := hierarchy.setting(graph):
        advice = "; linker.hierarchy can name other relations" * (settings.hierarchy is None)
        triples = counted(taxonomy.edges.shape[1], "triple")
        note(f"linker: the hierarchy is {triples} of {listed(relations)}{advice}")


def sizes_of(linker: Linker, graph: Graph) -> dict[str, int]:
    sizes = {"entities": len(graph.entities), "aliases": len(graph.aliases)}
    sizes |= {"types": len(linker.taxonomy.types), "descriptions": len(graph.descriptions)}
    return sizes | {"overrides": len(linker.overrides.rules)}


def seconds_for_names(graph: Graph) -> float:
    return (len(graph.entities) + len(graph.aliases)) * _SECONDS_PER_NAME
