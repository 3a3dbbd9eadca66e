"""Choosing a pretraining run's lexicon of n-grams, and saving it for the controls."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from wordknit import store
from wordknit.encoder.data.inputs import InputProcessor
from wordknit.encoder.data.ngrams import (
    mined_ngrams,
    sample_of,
    skipgram_vectors,
)
from wordknit.encoder.data.passages import Passages
from wordknit.encoder.loading import InitialModel
from wordknit.encoder.models.zen import Ngrams, WordknitZenModel, lexicon_of
from wordknit.progress import counted, note, warn
from wordknit.settings.encoder import EncoderSettings

_SAVED = "phrases.npy"
_SHOWN = 5


def prepared_lexicon(
    initial: InitialModel,
    passages: Passages,
    listed: Ngrams | None,
    settings: EncoderSettings,
    seed: int,
    threads: int,
) -> Ngrams | None:
    """Return the `listed` n-grams, or else the corpus's. A ZEN gets them, with embeddings."""
    if not settings.uses_ngrams():
        return None
    processor, body = InputProcessor(initial.tokenizer), initial.network.base_model
    sample = cache(partial(sample_of, passages, processor))
    ngrams = mined_ngrams(sample(), settings.ngrams) if listed is None else listed
    if some := [initial.tokenizer.decode(row[row >= 0]).strip() for row in ngrams[:_SHOWN]]:
        note(f"encoder: {counted(len(ngrams), 'n-gram')}: {', '.join(some)}")
    if listed is not None and not len(lexicon_of(listed).find(sample().ids).starts):
        warn("no entry of encoder.lexicon occurs in a sample of the corpus.")
    if isinstance(body, WordknitZenModel):
        shape, spread = (len(ngrams), body.config.ngram_dim), body.config.initializer_range
        vectors = np.random.default_rng(seed).normal(0, spread, shape).astype(np.float32)
        if settings.ngram_start == "skipgram":
            vectors = skipgram_vectors(ngrams, sample(), vectors, seed, threads)
        body.set_lexicon(ngrams, torch.from_numpy(vectors))
    return ngrams


def save_phrases(ngrams: Ngrams, folder: Path) -> None:
    store.write_array(folder / _SAVED, ngrams)


def saved_phrases(folder: Path) -> Ngrams:
    return np.array(store.read_array(folder / _SAVED))
