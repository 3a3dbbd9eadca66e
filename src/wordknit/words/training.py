"""Training word vectors on a corpus."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.checkpoint import Checkpoint, Resumable
from wordknit.corpus import Document, shard_of
from wordknit.errors import InputError, SettingsError, TooLittleTextError, excerpt
from wordknit.kernels.tables import uniform_table, zero_table
from wordknit.progress import counted, note, warn
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, reporting_a_full_gpu
from wordknit.runtime.memory import check_memory
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.settings.words import ChosenSettings, WordSettings
from wordknit.store import fingerprint
from wordknit.vectors import Vectors
from wordknit.words.fitting import fit
from wordknit.words.hot_rows import MOST_HOT_ROWS
from wordknit.words.model import WordModel
from wordknit.words.stream import WordStream, word_stream
from wordknit.words.tree import Tree, grafted, huffman_tree
from wordknit.words.vocabulary import settle_vocabulary
from wordknit.words.weights import Weights

Texts: TypeAlias = Iterable[Document | str | Sequence[str]]


def train_words(
    corpus: Texts,
    *,
    start: WordModel | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    **settings: Any,
) -> WordModel:
    """Train word vectors. Other keywords are the `words.*` settings, such as `dim=100`.

    `corpus` is read once. It holds documents or strings, which are tokenised, or lists of tokens,
    which are used as they are. With `start`, training goes on from a copy of that model, with its
    settings, and adds the corpus's new words.
    """
    if not isinstance(start, WordModel | None):
        raise SettingsError(
            f"start must be what train_words returned, or a project's .words, not a "
            f"{type(start).__name__}. Vectors alone lack the output weights that training needs."
        )
    asked, seed = WordSettings.parse(settings), checked_seed(seed)
    return learn_words(corpus, asked, start, seed, Runtime.checked(threads, device))


@reporting_a_full_gpu()
def learn_words(
    corpus: Texts,
    asked: WordSettings,
    start: WordModel | None,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> WordModel:
    """Do the work of `train_words`, on arguments that have been checked."""
    asked = asked.after(start.settings, start.asked) if start else asked
    if runtime.gpu and asked.objective == "hierarchical":
        note("words: hierarchical softmax trains on the CPU")
        runtime = runtime.on_cpu()
    with word_stream(
        _documents(corpus, runtime.cluster), asked.simplify, runtime.cluster
    ) as stream:
        corpus_words = int(stream.counts.sum())
        if corpus_words == 0:
            raise TooLittleTextError("The corpus is empty: it has no words.")
        settings = asked.for_corpus(corpus_words, int(start.counts.sum()) if start else 0)
        phrases = settle_vocabulary(stream, settings, start)
        _announce(settings, corpus_words, len(stream.words), start, runtime.gpu)
        generator, tree = np.random.default_rng(seed), _tree(settings, stream.counts, start)
        weights = _first_weights(len(stream.words), settings.dim, start, runtime.threads, generator)
        checkpoint = _checkpoint(resumable, stream, settings, seed) if resumable else None
        counts = stream.counts.copy()
        if start:
            counts[: len(start.counts)] += start.counts
        losses = fit(weights, tree, stream, counts, settings, runtime, generator, checkpoint)
    _check_trained(losses)
    used, own = settings.model_dump(), asked.model_dump(exclude_defaults=True)
    order = np.argsort(-counts, kind="stable")
    inputs, outputs, dim = weights
    del weights  # so that each padded table is freed as soon as it is copied
    inputs = inputs[order, :dim]
    if tree is None:
        outputs = outputs[order, :dim]
    else:  # the inner nodes keep their places, and the leaves move
        outputs = outputs[: len(order) - 1, :dim].copy()
        tree[: len(order)] = tree[order]
    vectors = Vectors([stream.words[row] for row in order.tolist()], inputs)
    return WordModel(vectors, counts[order], outputs, used, losses, tree, phrases, own)


def _documents(corpus: Texts, cluster: Cluster) -> Iterator[str | Sequence[str]]:
    if isinstance(corpus, str | os.PathLike):
        raise InputError(
            "train_words takes documents, not a single string or path. "
            "Pass wordknit.read_corpus(path), or a list of strings."
        )
    for number, document in enumerate(shard_of(corpus, cluster), 1):
        if not isinstance(document, Document | Iterable) or isinstance(document, Mapping | bytes):
            raise InputError(
                f"Document {number} is {excerpt(str(document))}, not text or a list of tokens."
            )
        yield document.text if isinstance(document, Document) else document


def _announce(
    settings: ChosenSettings, read: int, kept: int, start: WordModel | None, place: str | None
) -> None:
    vocabulary = f"{kept:,} distinct ones kept"
    if start:
        known = len(start.vectors)
        vocabulary = f"{kept - known:,} added to the {known:,} known"
    note(f"words: {counted(read, 'word')} read, {vocabulary} (min_count {settings.min_count})")
    note(
        f"words: architecture {settings.architecture}, objective {settings.objective}, "
        f"{counted(settings.epochs, 'epoch')}, sample {settings.sample:g}, "
        f"learning_rate {settings.learning_rate:g}{', on the GPU' if place else ''}"
    )


def _check_trained(losses: list[float]) -> None:
    advice = (
        "A window ends with its line, and words.sample thins out words.\n"
        "Put whole sentences on each line, or set words.sample=0."
    )
    if not any(losses):
        raise TooLittleTextError(f"No word had another beside it, so nothing was learned. {advice}")
    if empty := losses.count(0):
        warn(f"no word had another beside it in {counted(empty, 'epoch')}. {advice}")


def _tree(
    settings: ChosenSettings, counts: NDArray[np.int64], start: WordModel | None
) -> Tree | None:
    if start and start.tree is not None:
        return grafted(start.tree, start.counts, counts[len(start.counts) :])
    return huffman_tree(counts) if settings.objective == "hierarchical" else None


def _first_weights(
    words: int, dim: int, start: WordModel | None, threads: int, generator: np.random.Generator
) -> Weights:
    check_memory(
        3 * 4 * words * dim,  # both tables, and a copy of one as they are sorted
        f"Training {words:,} word vectors of dim {dim:,}",
        "Lower words.dim, or raise words.min_count.",
    )
    inputs = uniform_table(words, dim, 0.5 / dim, generator)
    outputs = zero_table(words + threads * MOST_HOT_ROWS, dim)
    if start:
        inputs[: len(start.vectors), :dim] = start.vectors.matrix
        outputs[: len(start.output_matrix), :dim] = start.output_matrix
    return Weights(inputs, outputs, dim)


def _checkpoint(
    resumable: Resumable, stream: WordStream, settings: ChosenSettings, seed: int
) -> Checkpoint:
    # The vocabulary counts too, since another release may tokenise the same text otherwise.
    return resumable.checkpoint(settings, seed, vocabulary=fingerprint(stream.words, stream.counts))
