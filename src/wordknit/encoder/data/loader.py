"""An endless supply of pretraining batches, the same for any number of processes and workers.

Passages are linked and tokenised as they are drawn. A short run on a large corpus therefore does
not wait for text that it will never see.
"""

import gc
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from wordknit.encoder.data.masking import Units
from wordknit.encoder.data.pairs import (
    Pair,
    Pool,
    batches,
    true_pairs,
    with_random_seconds,
)
from wordknit.encoder.data.passages import Passages
from wordknit.errors import InputError
from wordknit.inference.inputs import InputProcessor, Segment
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.settings.encoder import EncoderSettings

_POOL_PAIRS = 2_048  # shuffled together, so that a batch draws on many passages
_PASSAGES_AT_ONCE = 32
_FEWEST_FOR_WORKERS = 1_000  # passages; they start anew for each pass


class Bookmark(NamedTuple):
    """Where a pool starts, in JSON's types. A run goes on from there without reading the rest."""

    passes: int
    passages: int  # of this pass
    before_pass: Any  # this and the next are states of the generator
    before_pool: Any
    steps: int = 0


@dataclass(frozen=True)
class PretrainingLoader:
    passages: Passages
    processor: InputProcessor
    settings: EncoderSettings
    generator: np.random.Generator
    workers: int = 0  # processes that read ahead, while a GPU trains
    cluster: Cluster = ALONE

    def pools(self, start: Bookmark | None = None) -> Iterator[tuple[Bookmark, Pool]]:
        """Go through the passages again and again, each time in a new order."""
        size, bits = max(_POOL_PAIRS, 8 * self.settings.batch_size), self.generator.bit_generator
        for passes in count(start.passes if start else 0):
            before_pass = bits.state = start.before_pass if start else bits.state
            order, done = self.generator.permutation(self.passages.for_training), 0
            if start:
                bits.state, done = start.before_pool, start.passages
                self.passages.count_as_trained_on(order if passes else order[:done])
            pairs: list[Pair] = []
            characters, first, start = 0, done, None
            for at, (length, new_pairs) in enumerate(self._read(order[done:]), done + 1):
                pairs += new_pairs
                characters += length
                if len(pairs) >= size or (pairs and at == len(order)):
                    self.passages.count_as_trained_on(order[first:at])
                    bookmark = Bookmark(passes, first, before_pass, bits.state)
                    yield bookmark, Pool(with_random_seconds(pairs, self.generator), characters)
                    pairs, characters, first = [], 0, at
            if first == 0:
                raise InputError("The corpus has too little text to pretrain an encoder on.")

    def steps(
        self, pools: Iterator[tuple[Bookmark, Pool]], units: Units, steps: range
    ) -> Iterator[tuple[Bookmark, dict[str, Tensor]]]:
        """Yield a batch for each of `steps`, with the bookmark of its pool."""
        size, done = self.settings.batch_size, steps.start
        by_step = (units.at(step / steps.stop) for step in steps)
        while done < steps.stop:
            bookmark, pool = next(pools)
            bookmark = bookmark._replace(steps=done)
            for batch in batches(pool, self.processor, size, self.generator, by_step):
                yield bookmark, batch
                if (done := done + 1) == steps.stop:
                    return

    def _read(self, order: NDArray[np.int64]) -> Iterator[tuple[int, list[Pair]]]:
        """Yield each passage's length and pairs. The processes take turns at the passages."""
        cluster = self.cluster
        shard = self._read_shard(order[cluster.rank :: cluster.size])
        if cluster.size == 1:
            yield from shard
            return
        for length, pairs in cluster.interleave(shard, _PASSAGES_AT_ONCE):
            yield length, [Pair(Segment(*first), Segment(*second)) for first, second, _ in pairs]

    def _read_shard(self, order: NDArray[np.int64]) -> Iterator[tuple[int, list[Pair]]]:
        dataset = _PairDataset(self.processor, self.settings)
        texts = map(self.passages.__getitem__, order)
        # Elsewhere a worker cannot safely be forked, and would need its own copy of the linker.
        if not self.workers or len(order) < _FEWEST_FOR_WORKERS or sys.platform != "linux":
            return map(dataset.__getitem__, texts)
        loader = DataLoader(
            dataset,
            batch_size=_PASSAGES_AT_ONCE,
            sampler=texts,
            num_workers=self.workers,
            collate_fn=list,
            worker_init_fn=_start_worker,
            multiprocessing_context="fork",
            generator=torch.Generator(),  # not the one that dropout draws from
            prefetch_factor=max(_POOL_PAIRS, 8 * self.settings.batch_size) // _PASSAGES_AT_ONCE,
        )
        return chain.from_iterable(loader)


def _start_worker(_: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves a checkpoint, and then ends it
    gc.freeze()  # or collecting would copy the linker's pages


class _PairDataset(Dataset[tuple[int, list[Pair]]]):
    def __init__(self, processor: InputProcessor, settings: EncoderSettings) -> None:
        self._processor, self._room = processor, settings.max_length - processor.special_tokens(2)
        self._marks_units = settings.masking != "token"

    def __getitem__(self, text: str) -> tuple[int, list[Pair]]:
        linked = self._processor.read(text, marks_units=self._marks_units)
        return len(text), true_pairs(linked, self._room)
