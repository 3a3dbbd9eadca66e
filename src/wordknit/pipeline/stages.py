"""The four stages. Each knows what it is made from, and saves its part as it ends."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from wordknit import store
from wordknit.entities.model import save_entities
from wordknit.graph import Graph
from wordknit.linking.linker import Linker, build_linker, save_linker
from wordknit.pipeline.inputs import CheckedCorpus
from wordknit.progress import counted, note, warn
from wordknit.project.folder import ProjectFolder, check_linker_fits
from wordknit.settings.encoder import CHINESE_BASE, ENGLISH_BASE
from wordknit.settings.run import RunSettings
from wordknit.settings.section import Section
from wordknit.text.characters import is_chinese
from wordknit.vectors import vectors_fingerprint
from wordknit.words.model import WordModel, save_words

if TYPE_CHECKING:
    from wordknit.encoder.base import Start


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
            for name, digest in recipe["inputs"].items()
            if digest != saved["inputs"].get(name)
        ]
        if recipe.get("seed") != saved.get("seed"):
            changes.append(f"seed was {saved['seed']}")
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

    def _saving(self, **results: Any) -> AbstractContextManager[Path]:
        return store.replacing_part(self.run.folder.path / self.part, self.recipe() | results)


class WordStage(Stage):
    part = "words"

    def __init__(self, run: Run, corpus: CheckedCorpus) -> None:
        super().__init__(run)
        self._corpus = corpus

    def recipe(self) -> dict[str, Any]:
        return self._seeded(self.run.settings.words, corpus=self._corpus.survey.fingerprint)

    def train(self) -> None:
        self._train_from(None)

    def _train_from(self, start: WordModel | None, **history: Any) -> None:
        from wordknit.words.training import Resumable, learn_words

        run, inputs = self.run, self.recipe()["inputs"]
        if start:
            inputs["start"] = vectors_fingerprint(start.vectors)
        resumable = Resumable(run.folder.checkpoint(self.part), inputs)
        documents, asked = self._corpus.documents, run.settings.words
        model = learn_words(documents, asked, start, run.seed, run.threads, resumable)
        with self._saving(**history, settings=model.settings, losses=model.losses) as folder:
            save_words(model, folder)
        store.remove_part(resumable.folder)


class WordUpdateStage(WordStage):
    """Goes on from the saved vectors. The manifest keeps the first run's recipe and lists these."""

    def recipe(self) -> dict[str, Any]:
        # What is left out comes from the saved part, so a default that was set counts here.
        return super().recipe() | {"asked": self.run.settings.words.given()}

    def is_done(self) -> bool:
        """Tell whether this text was trained on already, with this seed and these settings."""
        saved, recipe = self.run.folder.manifest(self.part), self.recipe()
        return any(
            (run["inputs"], run["seed"]) == (recipe["inputs"], recipe["seed"])
            and recipe["asked"].items() <= (saved["settings"] | run["asked"]).items()
            for run in [saved, *saved.get("updates", [])]
        )

    def train(self) -> None:
        saved = self.run.folder.manifest(self.part)
        history = {name: saved[name] for name in ("inputs", "asked", "seed")}
        history["updates"] = [*saved.get("updates", []), self.recipe()]
        self._train_from(self.run.folder.words(), **history)


class GraphStage(Stage):
    def __init__(self, run: Run, graph: Graph, fingerprint: str) -> None:
        super().__init__(run)
        self.graph, self._fingerprint = graph, fingerprint


class EntityStage(GraphStage):
    part = "entities"

    def recipe(self) -> dict[str, Any]:
        return self._seeded(self.run.settings.entities, graph=self._fingerprint)

    def train(self) -> None:
        from wordknit.entities.training import train_entities

        run = self.run
        settings = run.settings.entities.model_dump()
        model = train_entities(self.graph, seed=run.seed, threads=run.threads, **settings)
        with self._saving(settings=model.settings, losses=model.losses) as folder:
            save_entities(model, folder)


class LinkerStage(GraphStage):
    part = "linker"

    def recipe(self) -> dict[str, Any]:
        aliases = store.fingerprint(text for pair in self.graph.aliases for text in pair)
        return {"inputs": {"graph": self._fingerprint, "aliases": aliases}}

    def train(self) -> None:
        linker = build_linker(self.graph)
        note(f"linker: {counted(len(linker.labels), 'name')} to look for")
        with self._saving(settings={}, losses=[]) as folder:
            save_linker(linker, folder)


class EncoderStage(Stage):
    """Builds on the entity vectors and the linker as they are saved."""

    part = "encoder"

    def __init__(self, run: Run, corpus: CheckedCorpus) -> None:
        super().__init__(run)
        self._corpus = corpus
        self._start: Start | None = None

    def recipe(self) -> dict[str, Any]:
        return self._seeded(
            self.run.settings.encoder,
            corpus=self._corpus.survey.fingerprint,
            entities=vectors_fingerprint(self.run.folder.entities().vectors),
            linker=store.fingerprint(self.run.folder.manifest("linker")["inputs"].values()),
        )

    def prepare(self, earlier: list[Stage]) -> None:
        """Find out now, before `earlier` stages run, whether this one can follow them."""
        folder = self.run.folder
        graphs = {stage.part: stage.graph for stage in earlier if isinstance(stage, GraphStage)}
        if "entities" in graphs:
            keys, dim = graphs["entities"].entities, self.run.settings.entities.dim
        else:
            table = folder.entities().vectors
            keys, dim = table.keys, table.dim
        check_linker_fits(folder.path, (graphs.get("linker") or folder.linker()).entities, keys)
        note(f"encoder: loading the base model {self._base}")
        from wordknit.encoder.base import start_from_base

        self._start = start_from_base(self._base, self.run.settings.encoder, dim, self.run.seed)

    def train(self) -> None:
        from wordknit.encoder.model import save_encoder
        from wordknit.encoder.pretraining import pretrain

        assert self._start is not None, "prepare() comes first"
        run, linker = self.run, self.run.folder.linker()
        self._report_links(linker)
        result = pretrain(
            self._start,
            self._corpus.documents,
            linker,
            run.folder.entities().vectors,
            run.settings.encoder,
            seed=run.seed,
            threads=run.threads,
            device=run.device,
        )
        with self._saving(settings=result.settings, losses=result.losses) as folder:
            save_encoder(self._start, folder)

    @cached_property
    def _base(self) -> str:
        default = CHINESE_BASE if is_chinese(" ".join(self._corpus.survey.sample)) else ENGLISH_BASE
        return self.run.settings.encoder.base or default

    def _report_links(self, linker: Linker) -> None:
        sample = self._corpus.survey.sample
        links = [len(linker.link(text)) for text in sample]
        if any(links):
            note(
                f"encoder: {counted(sum(links), 'link')} in a sample of "
                f"{counted(len(sample), 'document')}, of which {sum(map(bool, links)):,} have any"
            )
        else:
            warn(
                "none of the graph's names occurs in a sample of the corpus, so the encoder can "
                f"learn little from the graph. The names look like {linker.names[0]!r}; "
                "give others with --names or --aliases."
            )
