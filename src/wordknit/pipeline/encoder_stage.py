"""The stage that pretrains the encoder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordknit import store
from wordknit.corpus import CheckedCorpus
from wordknit.formats.lexicons import read_lexicon
from wordknit.linking.audit import linked_share
from wordknit.linking.linker import Linker
from wordknit.pipeline.inputs import corpus_sizes
from wordknit.pipeline.stages import GraphStage, Run, Stage
from wordknit.progress import note, warn
from wordknit.project.folder import check_linker_fits
from wordknit.settings.encoder import CHINESE_BASE, ENGLISH_BASE
from wordknit.text.characters import is_chinese
from wordknit.vectors import vectors_fingerprint

if TYPE_CHECKING:
    from wordknit.encoder.base import Start
    from wordknit.encoder.ngrams import Ngrams

_FEWEST_LINKED_SENTENCES = 0.05
_NO_LINKS = "none of the graph's names occurs"


class EncoderStage(Stage):
    """Builds on the entity vectors and the linker, where it needs them, as they are saved."""

    part = "encoder"

    def __init__(self, run: Run, corpus: CheckedCorpus, encoding: str) -> None:
        super().__init__(run)
        self._corpus = corpus
        self._start: Start | None = None
        self._settings = settings = run.settings.encoder
        self.builds_on = settings.builds_on()
        for name in settings.unused():
            warn(f"encoder.{name} has no effect with this architecture, masking and lexicon.")
        path = settings.lexicon if settings.uses_ngrams() else None
        self._lexicon = read_lexicon(path, encoding) if path else None
        self._listed: Ngrams | None = None

    def recipe(self) -> dict[str, Any]:
        folder, inputs = self.run.folder, {"corpus": self._corpus.survey.fingerprint}
        if "entities" in self.builds_on:
            inputs["entities"] = vectors_fingerprint(folder.entities().vectors)
        if "linker" in self.builds_on:
            runs = store.runs_of(folder.manifest("linker"))
            made_from = [digest for run in runs for digest in run["inputs"].values()]
            made_from += [f"{run['asked']} {run['seed']}" for run in runs if "seed" in run]
            inputs["linker"] = store.fingerprint(made_from)
        if self._lexicon is not None:
            inputs["lexicon"] = store.fingerprint(self._lexicon)
        return self._seeded(self._settings, **inputs)

    def prepare(self, earlier: list[Stage]) -> None:
        """Find out now, before `earlier` stages run, whether this one can follow them."""
        dim = self._entity_dim(earlier) if "entities" in self.builds_on else 0
        base, why = self._settings.base or ENGLISH_BASE, ""
        if not self._settings.base and is_chinese(" ".join(self._corpus.survey.sample)):
            base, why = CHINESE_BASE, ", since the corpus is Chinese"
        note(f"encoder: loading the base model {base}{why}")
        from wordknit.encoder.base import start_from_base
        from wordknit.encoder.inputs import InputMaker
        from wordknit.encoder.ngrams import listed_ngrams

        self._start = start_from_base(base, self._settings, dim, self.run.seed)
        if self._lexicon is not None:
            self._listed = listed_ngrams(
                self._lexicon, InputMaker(self._start.tokenizer, None, None)
            )

    def train(self) -> None:
        from wordknit.encoder.lexicons import prepared_lexicon, save_phrases
        from wordknit.encoder.passages import stored_passages
        from wordknit.encoder.pretraining import pretrain
        from wordknit.encoder.saving import save_network

        assert self._start is not None, "prepare() comes first"
        run, start, settings = self.run, self._start, self._settings
        table = run.folder.entities().vectors if "entities" in self.builds_on else None
        if linker := run.folder.linker() if "linker" in self.builds_on else None:
            self._warn_of_few_links(linker)
        with stored_passages(self._corpus.documents, shared=run.folder.scratch) as passages:
            ngrams = prepared_lexicon(
                start, passages, self._listed, settings, run.seed, run.threads
            )
            mined = (
                {} if ngrams is None else {"ngrams": store.fingerprint(map(str, ngrams.tolist()))}
            )
            began = time.monotonic()
            result = pretrain(
                *(start, passages, linker, table, settings),
                seed=run.seed,
                threads=run.threads,
                device=run.device,
                checkpoint=self._resumable(None).checkpoint(settings, run.seed, **mined),
                phrases=ngrams,
            )
            facts: dict[str, Any] = {"seconds": round(time.monotonic() - began, 1)}
            facts["sizes"] = corpus_sizes(self._corpus)
            if Path(start.base).is_dir():  # `compare` may run from elsewhere
                facts["base_folder"] = str(Path(start.base).resolve())

            def write(folder: Path) -> None:
                save_network(start.network, start.tokenizer, folder)
                if result.settings["steps"]:
                    passages.save_those_trained_on(folder)
                if ngrams is not None and settings.masks_phrases():
                    save_phrases(ngrams, folder)

            self._save(write, **result._asdict(), **facts)

    def _entity_dim(self, earlier: list[Stage]) -> int:
        folder = self.run.folder
        graphs = {stage.part: stage.given for stage in earlier if isinstance(stage, GraphStage)}
        if "entities" in graphs:
            given, asked = graphs["entities"], self.run.settings.entities
            keys = given.graph.entities
            dim = given.vectors.dim if given.vectors else asked.chosen_dim()
        else:
            table = folder.entities().vectors
            keys, dim = table.keys, table.dim
        linkable = graphs["linker"].graph if "linker" in graphs else folder.linker()
        check_linker_fits(folder.path, linkable.entities, keys)
        return dim

    def _warn_of_few_links(self, linker: Linker) -> None:
        share = linked_share(linker, self._corpus.survey.sample)
        if share < _FEWEST_LINKED_SENTENCES:
            found = f"only {share:.1%} of the sentences have a link" if share else _NO_LINKS
            warn(
                f"{found} in a sample of the corpus, so the encoder can learn little from the "
                f"graph. The names look like {linker.names[0]!r}; give others with --names or "
                "--aliases."
            )
