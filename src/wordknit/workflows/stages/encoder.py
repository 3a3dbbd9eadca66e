"""The stage that pretrains the encoder."""

import time
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.entities.features import chosen_features
from wordknit.entities.training.defaults import chosen_entity_dim
from wordknit.formats.readers.lists import read_lexicon
from wordknit.linking.audit import linked_share
from wordknit.linking.linker import Linker
from wordknit.progress import note, warn
from wordknit.project.plan import Need, Wanted
from wordknit.project.state import Pointer, State
from wordknit.project.tasks import check_linker_fits
from wordknit.project.writer import model_folder_problem
from wordknit.settings.bases import default_base
from wordknit.workflows.inputs.corpora import corpus_sizes
from wordknit.workflows.stages.base import Run, Save, Stage

_FEWEST_LINKED_SENTENCES = 0.05
_NO_LINKS = "none of the graph's names occurs"
_DEFAULT_SECONDS = 600
_MOST_STEPS_PER_CHARACTER = 0.01  # the default stops after 20 passes over a small corpus
_SECONDS_PER_STEP = 1.1  # MiniLM's


class EncoderStage(Stage):
    """Builds on the entity vectors and the linker, where it needs them, as they are saved."""

    part, budget_share = "encoder", 4

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._settings = run.settings.encoder
        self._features = chosen_features(self._settings.named_features())

    def builds_on(self) -> list[str]:
        return self._settings.builds_on()

    def lacks(self, parts: Collection[str]) -> str | None:
        beneath = self.builds_on()
        has_knowledge = all(part in parts for part in beneath)
        if not self._has_corpus():
            return "needs --corpus" if has_knowledge else "needs --corpus and --graph"
        if has_knowledge:
            return None
        if self.inputs.has("graph") or self.inputs.has("entity-vectors"):
            return f"needs the {' and the '.join(beneath)}: add them to --only"
        if beneath == ["linker"]:
            return "needs --graph to mask entities; encoder.masking=phrase needs none"
        return "needs --corpus and --graph"

    def is_optional(self) -> bool:
        """A user who gave only a corpus may want only its words."""
        if self.run.settings.encoder.given() or "graph" in self.inputs.recipe.inputs:
            return False
        return self.inputs.has_graph() and self.inputs.graph.is_extracted

    def remarks_if_kept(self) -> list[str]:
        problem = model_folder_problem(self.run.folder)
        return [f"{problem}, and will be made again from the saved version"] if problem else []

    def wanted(self) -> Wanted:
        """An update keeps a part's lineage, and so does not outdate the encoder."""
        needs = {"corpus": self._corpus_need()}
        for part in self.builds_on():
            lineage = self.run.folder.manifest(part)["lineage"]
            needs[part] = Need(lineage, [lineage].copy)
        if self._settings.lexicon and self._settings.uses_ngrams():
            needs["lexicon"] = Need(
                self._lexicon_key(), lambda: [store.fingerprint(self._lexicon or [])]
            )
        return self._wanted(self._settings, needs)

    def prepare(self, earlier: Collection[str]) -> float:
        settings, sample = self._settings, self.inputs.corpus.survey.sample
        for name in settings.unused():
            warn(f"encoder.{name} has no effect with this architecture, masking and lexicon.")
        dim = self._entity_dim(earlier) if "entities" in self.builds_on() else 0
        lexicon = self._lexicon
        base, why = (settings.base, "") if settings.base else default_base(sample)
        note(f"encoder: the base model is {base}" + f", since {why}" * bool(why))
        if self.inputs.is_dry_run:  # loading may mean a download
            return self._seconds()
        from wordknit.encoder.data.ngrams import listed_ngrams
        from wordknit.encoder.loading import check_base_reads, start_from_base
        from wordknit.inference.inputs import InputProcessor

        self._initial = start_from_base(base, settings, dim, self.run.seed)
        check_base_reads(self._initial.tokenizer, base, sample)
        processor = InputProcessor(self._initial.tokenizer)
        self._listed = None if lexicon is None else listed_ngrams(lexicon, processor)
        return self._seconds()

    def train(self, resumable: Resumable, save: Save) -> None:
        from wordknit.encoder.data.ngrams import prepared_lexicon, save_phrases
        from wordknit.encoder.data.passages import stored_passages
        from wordknit.encoder.pretraining import pretrain
        from wordknit.encoder.saving import save_network

        run, initial, settings, corpus = self.run, self._initial, self._settings, self.inputs.corpus
        body, tokenizer = initial.network.base_model, initial.tokenizer
        table = run.folder.entities().vectors if "entities" in self.builds_on() else None
        if linker := run.folder.linker() if "linker" in self.builds_on() else None:
            self._warn_of_few_links(linker)
            if linker.descriptions and self._features and settings.features is None:
                note(
                    "encoder: with encoder.features=all, tasks would read the graph's "
                    "descriptions too, and exports would hold them"
                )
        with stored_passages(
            corpus.documents,
            cluster=run.runtime.cluster,
            shared=run.folder.scratch,
            in_memory=any(given.text_digest for given in self.inputs.recipe.all_of("corpus")),
        ) as passages:
            ngrams = prepared_lexicon(
                body, tokenizer, passages, self._listed, settings, run.seed, run.runtime.threads
            )
            mined = (
                {} if ngrams is None else {"ngrams": store.fingerprint(map(str, ngrams.tolist()))}
            )
            began = time.monotonic()
            result = pretrain(
                *(initial, passages, linker, table, settings),
                seed=run.seed,
                runtime=run.runtime,
                checkpoint=resumable.checkpoint(settings, run.seed, **mined),
                phrases=ngrams,
            )
            facts: dict[str, Any] = {"seconds": round(time.monotonic() - began, 1)}
            facts |= {"sizes": corpus_sizes(corpus), "entity_features": self._features}
            if Path(initial.base).is_dir():  # `compare` may run from elsewhere
                facts["base_folder"] = str(Path(initial.base).resolve())

            def fill(folder: Path) -> None:
                save_network(initial.network, tokenizer, folder)
                if result.settings["steps"]:
                    passages.save_those_trained_on(folder)
                if ngrams is not None and settings.masks_phrases():
                    save_phrases(ngrams, folder)

            save(fill, result._asdict() | facts)

    def pointed(self, state: State, pointer: Pointer) -> State:
        if "entities" in self.builds_on():
            pointer = pointer.but(**{part: state.parts[part].version for part in self.builds_on()})
        return super().pointed(state, pointer)

    @cached_property
    def _lexicon(self) -> list[str] | None:
        path = self._settings.lexicon if self._settings.uses_ngrams() else None
        encoding = self.inputs.recipe.all_of("corpus")[0].encoding
        return read_lexicon(path, encoding) if path else None

    def _lexicon_key(self) -> str:
        """One that has gone keeps its last, as the recipe's files do."""
        path, pointer = (
            Path(str(self._settings.lexicon)),
            self.run.folder.state.parts.get(self.part),
        )
        if path.is_file():
            return store.fingerprint([str(path)]) + store.file_digest(path)
        last = pointer.keys.get("lexicon", "") if pointer else ""
        return last if last.startswith(store.fingerprint([str(path)])) else ""

    def _seconds(self) -> float:
        each = _SECONDS_PER_STEP * self._settings.batch_size / 8 / self.run.runtime.threads
        if (steps := self._settings.asked_steps()) is not None:
            return steps * each
        most = self.inputs.corpus.survey.characters * _MOST_STEPS_PER_CHARACTER
        return min(_DEFAULT_SECONDS, most * each)

    def _entity_dim(self, earlier: Collection[str]) -> int:
        folder = self.run.folder
        if "entities" in earlier:
            given, asked = self.inputs.graph, self.run.settings.entities
            keys = given.graph.entities
            dim = given.vectors.dim if given.vectors else chosen_entity_dim(asked)
        else:
            table = folder.entities().vectors
            keys, dim = table.keys, table.dim
        linkable = self.inputs.graph.graph if "linker" in earlier else folder.linker()
        check_linker_fits(folder.path, linkable.entities, keys)
        return dim

    def _warn_of_few_links(self, linker: Linker) -> None:
        share = linked_share(linker, self.inputs.corpus.survey.sample)
        if share < _FEWEST_LINKED_SENTENCES:
            found = f"only {share:.1%} of the sentences have a link" if share else _NO_LINKS
            warn(
                f"{found} in a sample of the corpus, so the encoder can learn little from the "
                f"graph. The names look like {linker.names[0]!r}; give others with --names or "
                "--aliases."
            )
