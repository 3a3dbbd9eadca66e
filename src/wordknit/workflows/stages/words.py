"""The stage that trains the word vectors."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.corpus import CheckedCorpus, LineDigests
from wordknit.project.plan import Wanted
from wordknit.settings.words import WordSettings
from wordknit.words.model import WordModel, save_words
from wordknit.workflows.inputs.corpora import corpus_sizes
from wordknit.workflows.stages.base import Save, Stage

_LINES = "lines.npy"
_CHARACTERS_PER_WORD = 6
_SECONDS_PER_WORD = {"negative": 7e-7, "hierarchical": 1.2e-6, "softmax": 3e-4}  # at dim 100
_SECONDS_FOR_SUBWORDS = 6e-7


class WordStage(Stage):
    part, budget_share = "words", 2

    def lacks(self, parts: Collection[str]) -> str | None:
        return None if self._has_corpus() else "needs --corpus"

    def wanted(self) -> Wanted:
        return self._wanted(self.run.settings.words, {"corpus": self._corpus_need()})

    def prepare(self, earlier: Collection[str]) -> float:
        characters = self.inputs.corpus.survey.characters
        return seconds_for_words(self.run.settings.words, characters, self.run.runtime.threads)

    def train(self, resumable: Resumable, save: Save) -> None:
        from wordknit.words.training import train_word_model

        run, corpus = self.run, self.inputs.corpus
        model = train_word_model(
            corpus.documents, run.settings.words, None, run.seed, run.runtime, resumable
        )
        save(partial(save_with_lines, model, corpus.survey.lines), facts_of(model, corpus))


def facts_of(model: WordModel, corpus: CheckedCorpus) -> dict[str, Any]:
    return {"settings": model.settings, "losses": model.losses, "sizes": corpus_sizes(corpus)}


def seconds_for_words(asked: WordSettings, characters: int, threads: int) -> float:
    words = characters // _CHARACTERS_PER_WORD + 1
    settings = asked.for_corpus(words)
    each = _SECONDS_PER_WORD[settings.objective] * settings.dim / 100
    each += _SECONDS_FOR_SUBWORDS * settings.subwords * settings.dim / 100
    return words * settings.epochs * each / threads


def save_with_lines(model: WordModel, lines: LineDigests, folder: Path) -> None:
    """Save the digests of the corpus's lines too, so that an update skips those lines."""
    save_words(model, folder)
    store.write_array(folder / _LINES, lines)


def saved_lines(folder: Path, _: dict[str, Any]) -> LineDigests:
    """Return the digests that `save_with_lines` wrote. Format 1 has none."""
    path = folder / _LINES
    return store.read_array(path) if path.exists() else np.empty(0, np.uint64)
