"""The linker's stage."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

from wordknit import store
from wordknit.compute.cluster import cluster
from wordknit.corpus import CheckedCorpus, LinkedDocument
from wordknit.graph import Graph
from wordknit.linking.linker import Linker
from wordknit.linking.overrides import resolved, warn_of_idle_blocks
from wordknit.linking.saving import pieces_of, save_linker
from wordknit.linking.training import Lessons, train_linker
from wordknit.pipeline.inputs import CheckedGraph, corpus_sizes
from wordknit.pipeline.link_examples import link_examples
from wordknit.pipeline.stages import GraphStage, Run
from wordknit.progress import counted, note
from wordknit.settings.linker import LinkerSettings


class LinkerStage(GraphStage):
    part = "linker"

    def __init__(self, run: Run, given: CheckedGraph, corpus: CheckedCorpus | None = None) -> None:
        super().__init__(run, given)
        self._corpus = corpus

    def recipe(self) -> dict[str, Any]:
        given = self.given
        aliases = store.fingerprint(text for pair in given.graph.aliases for text in pair)
        inputs = {"graph": given.fingerprint, "aliases": aliases}
        if given.links:
            inputs["links"] = store.fingerprint(json.dumps(astuple(own)) for own in given.links)
        if given.overrides:
            rules = (text for line in given.overrides for text in (line.name, line.entity))
            inputs["overrides"] = store.fingerprint(rules)
        if self._corpus:
            survey = self._corpus.survey
            inputs["corpus"] = store.fingerprint([survey.fingerprint, survey.annotations or ""])
        return self._seeded(self.run.settings.linker, **inputs)

    def changes(self) -> list[str]:
        """The lack of a corpus outdates nothing, and a linker older than seeds never had one."""
        saved, changes = self.run.folder.manifest(self.part), super().changes()
        if self._corpus and "seed" in saved:
            return changes
        changes = [own for own in changes if own != "other corpus" and not own.startswith("seed")]
        if changes and not self._corpus and "corpus" in saved["inputs"]:
            changes.append("without --corpus it loses its joint vectors and its audit")
        return changes

    def train(self) -> None:
        self._train_on(self.given.graph, self.given.links, None, self.run.settings.linker)

    def _train_on(
        self,
        graph: Graph,
        links: Sequence[LinkedDocument],
        earlier: Linker | None,
        settings: LinkerSettings,
    ) -> None:
        run, overrides = self.run, resolved(self.given.overrides, graph)
        lessons = Lessons(graph, self._corpus, links, overrides, earlier)
        resumable = self._resumable(None) if self._corpus else None
        linker, losses, audit = train_linker(lessons, settings, run.seed, run.threads, resumable)
        if not cluster().is_leader:
            return
        warn_of_idle_blocks(self.given.overrides, linker.dictionary)
        examples = None
        if audit and self._corpus:
            note(
                f"linker: {counted(audit['links'], 'link')}, "
                f"in {audit['sentences_with_a_link']:.0%} of the sentences"
            )
            examples = link_examples(linker, audit, self._corpus)
        elif earlier:
            saved = run.folder.manifest(self.part)
            audit, examples = saved.get("audit"), saved.get("examples")
        sizes = {
            **(corpus_sizes(self._corpus) if self._corpus else {}),
            **{"entities": len(graph.entities), "aliases": len(graph.aliases)},
            **{"gold_documents": len(links), "overrides": len(linker.overrides.rules)},
        }
        used = settings.model_dump() | {"epochs": len(losses) or None}
        results = {"losses": losses, "audit": audit, "holds": pieces_of(linker)}
        write = partial(save_linker, linker)
        self._save(write, settings=used, **results, sizes=sizes, examples=examples)
