"""Training word vectors on a corpus."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from wordknit.compute.epochs import Chunk, run_epochs
from wordknit.compute.tables import uniform_table, vector_width, zero_table
from wordknit.compute.threads import thread_count
from wordknit.corpus import Document
from wordknit.errors import InputError, SettingsError
from wordknit.progress import counted, note
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.settings.words import WordSettings, default_epochs, default_min_count
from wordknit.vectors import Vectors
from wordknit.words.kernel import new_scratch, train_windows
from wordknit.words.model import WordModel
from wordknit.words.sampling import WindowSampler
from wordknit.words.stream import WordStream, word_stream

_CHUNK_OPERATIONS = 100_000_000  # multiply-adds of scoring: about 10 ms of training


def train_words(
    corpus: Iterable[Document | str | Sequence[str]],
    *,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    **settings: Any,
) -> WordModel:
    """Train Skip-Gram vectors. Other keywords are the `words.*` settings, such as `dim=100`.

    `corpus` is read once. It holds documents or strings, which are tokenised, or lists of tokens,
    which are used as they are.
    """
    asked = WordSettings.parse(settings)
    generator, threads = np.random.default_rng(checked_seed(seed)), thread_count(threads)
    with word_stream(_documents(corpus)) as stream:
        corpus_words = int(stream.counts.sum())
        if corpus_words == 0:
            raise InputError("The corpus is empty: it has no words.")
        min_count = asked.min_count or default_min_count(corpus_words)
        epochs = asked.epochs or default_epochs(corpus_words)
        _drop_rare_words(stream, min_count)
        note(
            f"words: {counted(corpus_words, 'word')} read, {len(stream.words):,} distinct ones "
            f"kept (min_count {min_count}), {counted(epochs, 'epoch')}"
        )
        chosen = asked.model_copy(update={"min_count": min_count, "epochs": epochs})
        return _train(stream, chosen, epochs, threads, generator)


def _documents(corpus: Iterable[Document | str | Sequence[str]]) -> Iterator[str | Sequence[str]]:
    if isinstance(corpus, str | os.PathLike):
        raise InputError(
            "train_words takes documents, not a single string or path. "
            "Pass wordknit.read_corpus(path), or a list of strings."
        )
    for number, document in enumerate(corpus, 1):
        if not isinstance(document, Document | Iterable):
            raise InputError(f"Document {number} is {document!r}, not text or a list of tokens.")
        yield document.text if isinstance(document, Document) else document


def _drop_rare_words(stream: WordStream, min_count: int) -> None:
    if len(stream.words) < 2:
        raise InputError("The corpus has only one distinct word. Add more text.")
    stream.drop_rare(min_count)
    if len(stream.words) < 2:
        raise SettingsError(
            f"Fewer than two words occur {min_count} times or more, so there is nothing to learn.\n"
            "Lower words.min_count or add more text."
        )


def _train(
    stream: WordStream,
    settings: WordSettings,
    epochs: int,
    threads: int,
    generator: np.random.Generator,
) -> WordModel:
    dim, window, negatives = settings.dim, settings.window, settings.negatives
    numbers = stream.numbers()
    sampler = WindowSampler(stream.counts, settings.sample, window, negatives)
    inputs = uniform_table(len(stream.words), dim, 0.5 / dim, generator)
    outputs = zero_table(len(stream.words), dim)

    def train_chunk(chunk: Chunk) -> tuple[float, int]:
        windows = sampler.sample(numbers, chunk.start, chunk.stop, chunk.key)
        scratch = new_scratch(dim, window, negatives)
        return train_windows(
            inputs, outputs, vector_width(dim), *windows, chunk.first_rate, chunk.last_rate, scratch
        )

    losses = run_epochs(
        train_chunk,
        [inputs, outputs],
        section=settings.section,
        unit="words",
        items=len(numbers),
        chunk_size=max(_CHUNK_OPERATIONS // (max(dim, 64) * (window + 1) * (negatives + 1)), 1),
        epochs=epochs,
        learning_rate=settings.learning_rate,
        threads=threads,
        generator=generator,
    )
    if not outputs.any():
        raise InputError(
            "No word had another beside it, so nothing was learned. A window ends with its line.\n"
            "Put whole sentences on each line; for a very small corpus, set words.sample=0."
        )
    vectors = Vectors(stream.words, inputs[:, :dim])
    return WordModel(vectors, stream.counts, outputs[:, :dim].copy(), settings.model_dump(), losses)
