"""Several processes, by local SGD: each trains on its shard for a round, and then all merge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.kernels.random import new_key
from wordknit.runtime.cluster import Cluster
from wordknit.sgd.replica import Replica
from wordknit.sgd.schedule import Chunk, Position, Schedule

_ROUNDS = 128  # in a run, whatever its size: a longer one then spends less of its time on merging
_MOST_BOOST = 2.0


class LocalSGD:
    """An epoch has the same number of rounds in every process, however much each one holds."""

    can_pause = False

    def __init__(
        self,
        schedule: Schedule,
        threads: int,
        cluster: Cluster,
        tables: Sequence[Tensor | NDArray[np.float32]],
        accumulators: Sequence[int],
    ) -> None:
        self._schedule, self._cluster = schedule, cluster
        shard = slice(0, schedule.items) if schedule.is_shard else cluster.shard(schedule.items)
        size, rounds = shard.stop - shard.start, math.ceil(_ROUNDS / schedule.epochs)
        self._grid = range(shard.start, shard.stop, schedule.even_size(size, threads, rounds))
        sizes, chunk_counts = zip(*cluster.all_gather([size, len(self._grid)]), strict=True)
        self.items: int = sum(sizes)
        self._rounds: int = min(rounds, max(chunk_counts))
        # A process sees only its own changes until they are merged, so rows that grow by feeding
        # each other would lag behind. Larger steps stand in for the other processes'.
        self._turn, self.boost = 0, min(math.sqrt(cluster.size), _MOST_BOOST)
        self.replicas = [
            Replica(torch.as_tensor(table), at in accumulators, self.boost)
            for at, table in enumerate(tables)
        ]

    def start(self, saved: Position | None) -> Position:
        return replace(saved or Position(0), chunk_size=0, chunks=0)

    def shuffle(self, epoch: int, position: Position) -> Iterator[Chunk]:
        key = new_key(self._schedule.generator)
        generator = np.random.default_rng([int(key), self._cluster.rank])
        key = new_key(generator) if self._schedule.is_shard else key
        return self._schedule.chunks(epoch, self._grid, key, generator)

    def skip(self, chunks: Iterator[Chunk], position: Position) -> Position:
        done = self._rounds_done(position)
        for _ in islice(chunks, self._chunks_before(done)):
            pass
        return replace(position, items=self.items * done // self._rounds)

    def next_round(self, chunks: Iterator[Chunk], position: Position) -> Iterator[Chunk]:
        done = self._rounds_done(position)
        return islice(chunks, self._chunks_before(done + 1) - self._chunks_before(done))

    def end_round(self, before: Position, after: Position, is_cut_off: bool) -> Position:
        loss, terms = self._cluster.all_reduce(
            [after.loss - before.loss, after.terms - before.terms]
        )
        if is_cut_off:  # the round will be taken again
            return before
        items = self.items * (self._rounds_done(before) + 1) // self._rounds
        return replace(
            before, items=items, loss=before.loss + float(loss), terms=before.terms + int(terms)
        )

    def exchange(self, is_whole: bool) -> None:
        if is_whole or not self._turn:
            for replica in self.replicas:
                replica.merge()
        else:
            for replica in self.replicas:
                replica.receive()
            # Choosing the rows waits for the others, so no large message may be under way yet.
            due = [replica.due(self._turn) for replica in self.replicas]
            for replica, changes in zip(self.replicas, due, strict=True):
                replica.send(changes)
        self._turn += 1

    def _rounds_done(self, position: Position) -> int:
        return min(-(-position.items * self._rounds // self.items), self._rounds)

    def _chunks_before(self, round_number: int) -> int:
        return len(self._grid) * round_number // self._rounds
