"""Several processes, by local SGD: each trains on its shard for a round, and then all merge.

Only the rows that have changed are sent. A row's changes δ are merged into
Σδ · min(1, 1.7 Σ‖δ‖² / ‖Σδ‖²). Unrelated changes add up, since each process has learned something
of its own. Equal ones do not: every process may have corrected the same error, and their sum would
overshoot.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, distributed

from wordknit.kernels.random import new_key
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.distributed import all_gather_uneven
from wordknit.sgd.schedule import Chunk, Position, Schedule

_ROUNDS = 100  # in a run, whatever its size: a longer one then spends less of its time on merging
_MOST_TIMES = 1.7  # that equal changes count. From 2 on, an error would flip and never shrink
_VALUES_AT_ONCE = {"cpu": 1 << 19, "cuda": 1 << 26}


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
        self.replicas = [
            Replica(torch.as_tensor(table), at in accumulators) for at, table in enumerate(tables)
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
        for replica in self.replicas:
            replica.merge()
        if is_cut_off:  # the round will be taken again
            return before
        items = self.items * (self._rounds_done(before) + 1) // self._rounds
        return replace(
            before, items=items, loss=before.loss + float(loss), terms=before.terms + int(terms)
        )

    def _rounds_done(self, position: Position) -> int:
        return min(-(-position.items * self._rounds // self.items), self._rounds)

    def _chunks_before(self, round_number: int) -> int:
        return len(self._grid) * round_number // self._rounds


class Replica:
    """A process's table, beside a copy of it as it last was in all processes.

    The changes of an accumulator, such as Adagrad's squared gradients, just add up.
    """

    def __init__(self, table: Tensor, is_accumulator: bool = False) -> None:
        self._table, self._agreed, self._is_accumulator = table, table.clone(), is_accumulator
        self._step = max(_VALUES_AT_ONCE[table.device.type] // table.shape[1], 1)
        self.bytes_merged = 0

    def merge(self) -> None:
        table = self._table
        blocks = zip(table.split(self._step), self._agreed.split(self._step), strict=True)
        gaps = [(now - old).abs_().sum(1) for now, old in blocks]  # far quicker than != and any
        touched = torch.zeros(len(table), dtype=torch.bool, device=table.device)
        for rows in all_gather_uneven(torch.cat(gaps).nonzero().flatten().int()):
            touched[rows] = True
            self.bytes_merged += rows.nbytes
        for rows in touched.nonzero().flatten().split(self._step):
            self._merge_rows(rows)

    def _merge_rows(self, rows: Tensor) -> None:
        before = self._agreed.index_select(0, rows)
        local_change = self._table.index_select(0, rows).sub_(before)
        sums = torch.cat([local_change, _squared_lengths(local_change)], dim=1)
        distributed.all_reduce(sums)
        self.bytes_merged += sums.nbytes
        change, apart = sums[:, :-1], sums[:, -1:]
        if self._is_accumulator:
            before += change
        else:
            share = _MOST_TIMES * apart / _squared_lengths(change)
            before.addcmul_(change, share.nan_to_num(1).clamp(max=1))
        self._agreed.index_copy_(0, rows, before)
        self._table.index_copy_(0, rows, before)


def _squared_lengths(rows: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return lengths.square()
