"""Training word2vec: read the corpus, build the vocabulary, and run SGD over its windows."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.checkpoint import Checkpoint, Resumable
from wordknit.corpus import Corpus, Document, shard_of
from wordknit.errors import InputError, SettingsError, TooLittleTextError, excerpt
from wordknit.formats.readers.questions import questions_of
from wordknit.formats.tables.columns import TEXTS, Columns
from wordknit.formats.tables.memory import Data, is_column, with_fields
from wordknit.kernels.tables import uniform_table, zero_table
from wordknit.progress import counted, duration, note, warn
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, reporting_a_full_gpu
from wordknit.runtime.memory import check_memory
from wordknit.runtime.threads import thread_count
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.settings.words import ResolvedWordSettings, WordSettings
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Chunk, Schedule
from wordknit.store import fingerprint
from wordknit.vectors import Vectors
from wordknit.words.data.stream import Texts, WordStream, word_stream
from wordknit.words.data.vocabulary import build_vocabulary
from wordknit.words.data.windows import WindowSampler
from wordknit.words.hot_rows import MOST_HOT_ROWS
from wordknit.words.huffman import Tree, extended_tree, huffman_tree
from wordknit.words.kernels.types import Rates, Weights
from wordknit.words.losses import ARCHITECTURES, LARGEST_BATCH, Loss, make_loss
from wordknit.words.model import WordModel
from wordknit.words.subwords import SubwordTables

Documents: TypeAlias = Iterable[Document | str | Sequence[str]]

_CHUNK_OPERATIONS = 100_000_000  # multiply-adds of scoring: about 10 ms of training
_SLOW_SECONDS = 60
_DIVERGED = 10  # times the loss of an untrained model


def train_words(
    corpus: Documents | Data,
    *,
    start: WordModel | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    columns: Columns = None,
    **settings: Any,
) -> WordModel:
    """Train word vectors. Other keywords are the `words.*` settings, such as `dim=100`.

    `corpus` is read once. It is a data frame, or holds documents or strings, which are tokenised,
    or lists of tokens, which are used as they are. With `start`, training goes on from a copy of
    that model, with its settings, and adds the corpus's new words.
    """
    if not isinstance(start, WordModel | None):
        raise SettingsError(
            f"start must be what train_words returned, or a project's .words, not a "
            f"{type(start).__name__}. Vectors alone lack the output weights that training needs."
        )
    asked, seed = WordSettings.parse(settings), checked_seed(seed)
    return train_word_model(
        _as_documents(corpus, columns), asked, start, seed, Runtime.checked(threads, device)
    )


@reporting_a_full_gpu()
def train_word_model(
    corpus: Documents,
    asked: WordSettings,
    start: WordModel | None,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> WordModel:
    """Do the work of `train_words`, on arguments that have been checked."""
    asked = asked.after(start.settings, start.asked) if start else asked
    if runtime.gpu and (asked.subwords or asked.objective == "hierarchical"):
        what = "subwords train" if asked.subwords else "hierarchical softmax trains"
        note(f"words: {what} on the CPU")
        runtime = runtime.on_cpu()
    known, phrases = (start.vectors.keys, start.phrases) if start else ([], [])
    with word_stream(_texts(corpus, runtime.cluster), asked.simplify, runtime.cluster) as stream:
        corpus_words = int(stream.counts.sum())
        if corpus_words == 0:
            raise TooLittleTextError("The corpus is empty: it has no words.")
        settings = asked.for_corpus(corpus_words, int(start.counts.sum()) if start else 0)
        phrases = build_vocabulary(stream, settings, known, phrases)
        _announce(settings, corpus_words, len(stream.words), len(known), runtime)
        # Counts are of all text so far, or a short update would take its words for frequent ones.
        counts = stream.counts.copy()
        if start:
            counts[: len(known)] += start.counts
        tree = None
        if start and start.tree is not None:
            tree = extended_tree(start.tree, start.counts, counts[len(known) :])
        elif settings.objective == "hierarchical":
            tree = huffman_tree(counts)
        generator = np.random.default_rng(seed)
        weights = _initial_weights(len(counts), settings, start, runtime.threads, generator)
        subwords = None
        if settings.subwords:
            subwords = SubwordTables(
                stream.words, settings, start.vectors if start else None, generator
            )
            note(f"words: {subwords.describe()}")
        # The vocabulary counts too, since another release may tokenise the same text otherwise.
        checkpoint = resumable and resumable.checkpoint(
            settings, seed, vocabulary=fingerprint(stream.words, stream.counts)
        )
        losses = _run_sgd(
            weights, subwords, tree, stream, counts, settings, runtime, generator, checkpoint
        )
    _check_trained(losses)
    order = np.argsort(-counts, kind="stable")
    inputs, outputs, dim = weights
    del weights  # so that each padded table is freed as soon as it is copied
    keys = [stream.words[row] for row in order.tolist()]
    vectors = subwords.vectors(keys, order) if subwords else Vectors(keys, inputs[order, :dim])
    del inputs
    if tree is None:
        outputs = outputs[order, :dim]
    else:  # the inner nodes keep their rows, and the leaves move
        outputs = outputs[: len(order) - 1, :dim].copy()
        tree[: len(order)] = tree[order]
    used, given = settings.model_dump(), asked.model_dump(exclude_defaults=True)
    return WordModel(vectors, counts[order], outputs, used, losses, tree, phrases, given)


def _run_sgd(
    weights: Weights,
    subwords: SubwordTables | None,
    tree: Tree | None,
    stream: WordStream,
    counts: NDArray[np.int64],
    settings: ResolvedWordSettings,
    runtime: Runtime,
    generator: np.random.Generator,
    checkpoint: Checkpoint | None,
) -> list[float]:
    """Train `weights` in place, and return each epoch's mean loss for a predicted word."""
    sampler = WindowSampler(counts, settings.sample, settings.window)
    centres = settings.epochs * stream.counts * sampler.keep_probabilities
    loss = make_loss(settings, weights, tree, counts, centres, runtime.threads)
    architecture = ARCHITECTURES[settings.architecture]
    frequencies = centres / centres.sum()
    composition = subwords.composition(weights, frequencies, runtime.threads) if subwords else None

    def train_on_cpu(chunk: Chunk) -> tuple[float, int]:
        windows = sampler.sample(stream.mapped(), chunk.start, chunk.stop, chunk.key)
        if len(windows.centres) == 0:
            return 0.0, 0
        rates = Rates(chunk.first_rate, chunk.last_rate)
        return loss.train(architecture, windows, rates, chunk.seed(), composition)

    outputs = weights.outputs[: len(counts) if tree is None else len(counts) - 1]
    tables = [subwords.parts if subwords else weights.inputs[: len(counts)], outputs]
    on_device, train_chunk, chunk_size = None, train_on_cpu, _chunk_size(loss, settings)
    if device := runtime.gpu:
        from wordknit.sgd.gpu import DeviceTables
        from wordknit.words.gpu.training import GpuSteps

        on_device = DeviceTables([table[:, : weights.dim] for table in tables], device)
        steps = GpuSteps(on_device.tensors, stream, counts, settings)
        train_chunk, chunk_size = steps.train, steps.chunk_size
    elif settings.objective == "softmax" and len(stream):
        _warn_if_slow(train_chunk, stream, chunk_size, settings.epochs, runtime)
    schedule = Schedule(
        items=len(stream),
        chunk_size=chunk_size,
        epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        generator=generator,
        is_shard=True,
    )
    return TrainingLoop(
        train_chunk=train_chunk,
        tables=tables,
        schedule=schedule,
        runtime=runtime,
        section=settings.section,
        unit="words",
        checkpoint=checkpoint,
        also_saved=[weights.inputs, subwords.settled] if subwords else [],
        highest_loss=_DIVERGED * loss.untrained_loss,
        on_device=on_device,
    ).run()


def _as_documents(corpus: Documents | Data, columns: Columns) -> Documents:
    if isinstance(corpus, str | os.PathLike):
        raise InputError(
            "train_words takes documents, not a single string or path. "
            "Pass wordknit.read_corpus(path), or a list of strings."
        )
    if isinstance(corpus, Corpus):
        return corpus
    given, has_fields = with_fields(corpus)
    if has_fields or is_column(given):
        return (question.text for question in questions_of(given, TEXTS, columns))
    return given  # type: ignore[no-any-return]


def _texts(corpus: Documents, cluster: Cluster) -> Texts:
    for number, document in enumerate(shard_of(corpus, cluster), 1):
        if not isinstance(document, Document | Iterable) or isinstance(document, Mapping | bytes):
            raise InputError(
                f"Document {number} is {excerpt(str(document))}, not text or a list of tokens."
            )
        yield document.text if isinstance(document, Document) else document


def _initial_weights(
    words: int,
    settings: WordSettings,
    start: WordModel | None,
    threads: int,
    generator: np.random.Generator,
) -> Weights:
    dim, spare = settings.dim, threads * MOST_HOT_ROWS
    check_memory(
        3 * 4 * words * dim,  # both tables, and a copy of one as they are sorted
        f"Training {words:,} word vectors of dim {dim:,}",
        "Lower words.dim, or raise words.min_count.",
    )
    # Threads' own copies would cost Skip-Gram 0.02 on WS353, for a tenth of its time.
    is_plain_cbow = settings.architecture == "cbow" and not settings.subwords
    copies_inputs = is_plain_cbow and settings.objective != "softmax"
    inputs = uniform_table(words, dim, 0.5 / dim, generator, spare * copies_inputs)
    outputs = zero_table(words + spare, dim)
    if start:
        inputs[: len(start.vectors), :dim] = start.vectors.matrix
        outputs[: len(start.output_matrix), :dim] = start.output_matrix
    return Weights(inputs, outputs, dim)


def _chunk_size(loss: Loss, settings: ResolvedWordSettings) -> int:
    per_vector = max(settings.dim, 64) * loss.outputs_per_window
    if settings.objective == "softmax":  # longer, since a chunk's last batch is seldom full
        return int(np.clip(20 * _CHUNK_OPERATIONS / per_vector, 2 * LARGEST_BATCH, 4_096))
    return max(int(_CHUNK_OPERATIONS / (per_vector * (settings.window + 1))), 1)


def _announce(
    settings: ResolvedWordSettings, read: int, kept: int, known: int, runtime: Runtime
) -> None:
    vocabulary = f"{kept:,} distinct ones kept"
    if known:
        vocabulary = f"{kept - known:,} added to the {known:,} known"
    note(f"words: {counted(read, 'word')} read, {vocabulary} (min_count {settings.min_count})")
    note(
        f"words: architecture {settings.architecture}, objective {settings.objective}, "
        f"{counted(settings.epochs, 'epoch')}, sample {settings.sample:g}, "
        f"learning_rate {settings.learning_rate:g}{', on the GPU' if runtime.gpu else ''}"
    )
    for name in settings.unused():
        warn(f"words.{name} has no effect without words.subwords=true.")


def _warn_if_slow(
    train: Callable[[Chunk], object], stream: WordStream, size: int, epochs: int, runtime: Runtime
) -> None:
    """Time a chunk at a learning rate of 0, which changes nothing."""
    start = max(len(stream) - size, 0) // 2
    trial = Chunk(start, min(start + size, len(stream)), np.uint64(0), 0.0, 0.0)
    train(trial)  # may have to compile
    began = time.perf_counter()
    train(trial)
    chunks = epochs * len(stream) / (trial.stop - trial.start)
    cores = thread_count(None, runtime.cluster.on_this_machine)
    seconds = (time.perf_counter() - began) * chunks / min(runtime.threads, cores)
    if seconds > _SLOW_SECONDS:
        warn(
            f"the full softmax scores all {counted(len(stream.words), 'word')} at every step, "
            f"so the run takes about {duration(seconds)}. A higher words.min_count shortens that; "
            "words.objective=hierarchical gives probabilities too, far sooner."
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
