"""Running an architecture and an objective over a word stream."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from wordknit.checkpoint import Checkpoint
from wordknit.progress import counted, duration, warn
from wordknit.runtime.context import Runtime
from wordknit.runtime.threads import thread_count
from wordknit.settings.words import ChosenSettings
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Chunk, Schedule
from wordknit.words import cbow, skipgram
from wordknit.words.hierarchical import HierarchicalSoftmax
from wordknit.words.negative import NegativeSampling
from wordknit.words.objectives import Architecture, ByDecisions, FullSoftmax, Objective
from wordknit.words.stream import WordStream
from wordknit.words.tree import Tree
from wordknit.words.weights import Rates, Weights
from wordknit.words.windows import WindowSampler

_ARCHITECTURES: dict[str, Architecture] = {"skipgram": skipgram, "cbow": cbow}
_CHUNK_OPERATIONS = 100_000_000  # multiply-adds of scoring: about 10 ms of training
_LARGEST_BATCH = 48
_LARGEST_PUSH = 0.5
_SLOW_SECONDS = 60
_BLOWN_UP = 10  # times the loss of knowing nothing


def fit(
    weights: Weights,
    tree: Tree | None,
    stream: WordStream,
    counts: NDArray[np.int64],
    settings: ChosenSettings,
    runtime: Runtime,
    generator: np.random.Generator,
    checkpoint: Checkpoint | None,
) -> list[float]:
    """Train `weights` in place, and return each epoch's mean loss for a predicted word.

    `counts` are of all the text that the model has met, so that a short update does not take its
    few words for frequent ones.
    """
    sampler = WindowSampler(counts, settings.sample, settings.window)
    centres = settings.epochs * stream.counts * sampler.kept_shares
    objective = _objective(settings, weights, tree, counts, centres, runtime.threads)
    tables = [weights.inputs, weights.outputs[: len(counts) if tree is None else len(counts) - 1]]
    on_device, train_chunk = None, _by_kernels(objective, sampler, stream, settings)
    if place := runtime.gpu:
        from wordknit.sgd.gpu import DeviceTables
        from wordknit.words.batched import BatchedSteps

        on_device = DeviceTables([table[:, : weights.dim] for table in tables], place)
        steps = BatchedSteps(on_device.tensors, stream, counts, settings)
        train_chunk, chunk_size = steps.train, steps.chunk_size
    else:
        chunk_size = _chunk_size(objective, settings)
        if settings.objective == "softmax" and len(stream):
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
        highest_loss=_BLOWN_UP * objective.untrained_loss,
        on_device=on_device,
    ).run()


def _by_kernels(
    objective: Objective, sampler: WindowSampler, stream: WordStream, settings: ChosenSettings
) -> Callable[[Chunk], tuple[float, int]]:
    def train_chunk(chunk: Chunk) -> tuple[float, int]:
        windows = sampler.sample(stream.mapped(), chunk.start, chunk.stop, chunk.key)
        if len(windows.centres) == 0:
            return 0.0, 0
        rates = Rates(chunk.first_rate, chunk.last_rate)
        return objective.train(_ARCHITECTURES[settings.architecture], windows, rates, chunk.seed())

    return train_chunk


def _chunk_size(objective: Objective, settings: ChosenSettings) -> int:
    per_vector = max(settings.dim, 64) * objective.rows_per_window
    if settings.objective == "softmax":  # longer, since a chunk's last batch is seldom full
        return int(np.clip(20 * _CHUNK_OPERATIONS / per_vector, 2 * _LARGEST_BATCH, 4_096))
    return max(int(_CHUNK_OPERATIONS / (per_vector * (settings.window + 1))), 1)


def _objective(
    settings: ChosenSettings,
    weights: Weights,
    tree: Tree | None,
    counts: NDArray[np.int64],
    centres: NDArray[np.float64],
    threads: int,
) -> Objective:
    if settings.objective == "negative":
        return ByDecisions(NegativeSampling(counts, settings.negatives), weights, centres, threads)
    if tree is not None:
        return ByDecisions(HierarchicalSoftmax(tree), weights, centres, threads)
    # Each window of a batch pushes the commonest word's v' before it can answer, on every thread.
    # A batch is kept small enough that they do not overshoot together.
    push = settings.learning_rate * (settings.window + 1) * centres.max() / centres.sum()
    batch = int(np.clip(_LARGEST_PUSH / (push * threads), 1, _LARGEST_BATCH))
    return FullSoftmax(weights, batch)


def _warn_if_slow(
    train_chunk: Callable[[Chunk], object],
    stream: WordStream,
    size: int,
    epochs: int,
    runtime: Runtime,
) -> None:
    """Time a chunk at a rate of 0, which changes nothing."""
    start = max(len(stream) - size, 0) // 2
    trial = Chunk(start, min(start + size, len(stream)), np.uint64(0), 0.0, 0.0)
    train_chunk(trial)  # may have to compile
    began = time.perf_counter()
    train_chunk(trial)
    chunks = epochs * len(stream) / (trial.stop - trial.start)
    cores = thread_count(None, runtime.cluster.on_this_machine)
    seconds = (time.perf_counter() - began) * chunks / min(runtime.threads, cores)
    if seconds > _SLOW_SECONDS:
        warn(
            f"the full softmax scores all {counted(len(stream.words), 'word')} at every step, "
            f"so the run takes about {duration(seconds)}. A higher words.min_count shortens that; "
            "words.objective=hierarchical gives probabilities too, far sooner."
        )
