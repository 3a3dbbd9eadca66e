"""The stages. Each knows what it is made from, and saves its part as it ends."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from wordknit import store
from wordknit.compute.budget import allowance
from wordknit.compute.cluster import cluster
from wordknit.compute.devices import gpu_for
from wordknit.corpus import CheckedCorpus
from wordknit.entities.model import IMPORTED, EntityModel, save_entities
from wordknit.graph import Graph, graph_fingerprint
from wordknit.pipeline.inputs import CheckedGraph, corpus_sizes
from wordknit.progress import counted, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.settings.run import RunSettings
from wordknit.settings.section import Section
from wordknit.vectors import Vectors, vectors_fingerprint
from wordknit.words.model import WordModel, save_words

if TYPE_CHECKING:
    from wordknit.checkpoint import Resumable


@dataclass(frozen=True)
class Run:
    """What all the stages of one run share."""

    folder: ProjectFolder
    settings: RunSettings
    seed: int
    threads: int
    device: str


class Stage(ABC):
    part: ClassVar[str]

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def recipe(self) -> dict[str, Any]:
        """Return all that the part depends on, as its manifest records it."""

    @abstractmethod
    def train(self) -> None: ...

    def changes(self) -> list[str]:
        """Say how this run differs from the one that made the saved part."""
        saved, recipe = self.run.folder.manifest(self.part), self.recipe()
        changes = [
            f"other {name}"
            for name in recipe["inputs"] | saved["inputs"]
            if recipe["inputs"].get(name) != saved["inputs"].get(name)
        ]
        if recipe.get("seed") != saved.get("seed"):
            changes.append(f"seed was {saved.get('seed')}")
        asked, asked_before = recipe.get("asked", {}), saved.get("asked", {})
        for name in asked | asked_before:
            used = saved["settings"].get(name)
            if name not in asked or asked[name] not in (used, asked_before.get(name)):
                changes.append(
                    f"{self.part}.{name} was {used}, now {asked.get(name, 'the default')}"
                )
        return changes

    def _seeded(self, settings: Section, **inputs: str) -> dict[str, Any]:
        # Defaults are left out, so that a release that adds a setting outdates nothing.
        asked = settings.model_dump(exclude_defaults=True)
        return {"inputs": inputs, "asked": asked, "seed": self.run.seed}

    def _record(self) -> dict[str, Any]:
        """Return what the manifest says of where the part came from."""
        return self.recipe()

    def _resumable(self, start: Vectors | None) -> "Resumable":
        from wordknit.checkpoint import Resumable

        inputs = self.recipe()["inputs"] | ({"start": vectors_fingerprint(start)} if start else {})
        return Resumable(self.run.folder.checkpoint(self.part), inputs)

    def _save(self, write: Callable[[Path], None], **results: Any) -> None:
        if not cluster().is_leader:
            return
        project = self.run.folder
        if allowance().was_short:
            note(f"{self.part}: cut short to fit --budget")
            results["hurried"] = allowance().whole_budget()
        with store.replacing_part(project.path / self.part, self._record() | results) as folder:
            write(folder)
        project.drop_checkpoint(self.part)


class WordStage(Stage):
    part = "words"

    def __init__(self, run: Run, corpus: CheckedCorpus) -> None:
        super().__init__(run)
        self._corpus = corpus

    def recipe(self) -> dict[str, Any]:
        return self._seeded(self.run.settings.words, corpus=self._corpus.survey.fingerprint)

    def train(self) -> None:
        self._train_from(None)

    def _train_from(self, start: WordModel | None) -> None:
        from wordknit.words.training import learn_words

        run, documents, asked = self.run, self._corpus.documents, self.run.settings.words
        resumable = self._resumable(start.vectors if start else None)
        place = gpu_for(run.device)
        model = learn_words(documents, asked, start, run.seed, run.threads, place, resumable)
        results = {"losses": model.losses, "sizes": corpus_sizes(self._corpus)}
        self._save(partial(save_words, model), settings=model.settings, **results)


class GraphStage(Stage):
    def __init__(self, run: Run, given: CheckedGraph) -> None:
        super().__init__(run)
        self.given = given

    def _record(self) -> dict[str, Any]:
        return super()._record() | ({"extracted": True} if self.given.is_extracted else {})


class EntityStage(GraphStage):
    part = "entities"

    def recipe(self) -> dict[str, Any]:
        inputs = {"graph": self.given.fingerprint}
        if valid := self.given.valid_triples:
            inputs["valid-triples"] = graph_fingerprint(valid)
        return self._seeded(self.run.settings.entities, **inputs)

    def changes(self) -> list[str]:
        """Setting one of two defaults has an effect, even with the value that it had anyway."""
        saved, asked = self.run.folder.manifest(self.part), self.run.settings.entities
        used, changes = saved["settings"], super().changes()
        if asked.margin and not asked.loss and used["loss"] != "margin":
            changes.append(f"entities.loss was {used['loss']}, and entities.margin chooses margin")
        has_stopped = len(saved["losses"]) != used["epochs"] and not self.given.valid_triples
        if asked.epochs and "epochs" not in saved["asked"] and has_stopped:
            changes.append("it stopped early, and entities.epochs now asks for all")
        return changes

    def train(self) -> None:
        self._train_from(None, self.given.graph)

    def _train_from(self, start: EntityModel | None, graph: Graph) -> None:
        from wordknit.entities.training import learn_entities

        run, valid, asked = self.run, self.given.valid_triples, self.run.settings.entities
        resumable = self._resumable(start.vectors if start else None)
        place = gpu_for(run.device)
        model = learn_entities(graph, valid, asked, start, run.seed, run.threads, place, resumable)
        results = {"losses": model.losses, "validation": model.validation}
        self._save(partial(save_entities, model), settings=model.settings, **results)


class ImportedEntityStage(GraphStage):
    part = "entities"

    @property
    def table(self) -> Vectors:
        assert self.given.vectors is not None, "this stage is made for them"
        return self.given.vectors

    def recipe(self) -> dict[str, Any]:
        digest = store.fingerprint([vectors_fingerprint(self.table)], self.table.names)
        return {"inputs": {"entity-vectors": digest}, "asked": {}}

    def train(self) -> None:
        if unused := list(self.run.settings.entities.given()):
            warn(f"entities.{unused[0]} has no effect with --entity-vectors.")
        dim = self.table.dim
        settings = {"model": IMPORTED, "loss": None, "epochs": 0, "dim": dim}
        model = EntityModel(self.table, Vectors([], np.empty((0, dim))), settings, losses=[])
        self._save(partial(save_entities, model), settings=settings, losses=[], validation=None)
        note(f"entities: {counted(len(self.table), 'vector')} of dim {dim} taken as they are")
