"""A process's copy of a table, and when its rows are merged with those of the other copies.

Only rows that have changed are sent, in bfloat16. Those that move most go after every round and the
others in turns, and they travel while the next round trains.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, distributed

from wordknit.runtime.distributed import all_gather_uneven
from wordknit.sgd.merging import Changes, apply, changes_of

_MOST_TIMES = 1.7  # that equal changes count. From 2 on, an error would flip and never shrink
_VALUES_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 26}
_FEWEST_HOT_ROWS = 4_096
_WARM_TURNS, _COLD_TURNS = 4, 16  # the rounds in which all rows of such a tier go once
_ROUNDING = 1e-10  # the squared change that a merge may leave on a row


class Replica:
    """The changes of an accumulator, such as Adagrad's squared gradients, just add up."""

    def __init__(self, table: Tensor, is_accumulator: bool = False, boost: float = 1) -> None:
        """`boost` is the factor on the learning rate, by which the changes are divided again."""
        self._boost = 1 if is_accumulator else boost
        self._table, self._is_accumulator = table, is_accumulator
        self._agreed = table.clone()  # what all processes have, without their pending changes
        self._block = max(_VALUES_AT_ONCE[table.device.type] // table.shape[1], 1)
        self._movement = table.new_zeros(len(table))
        self._tiers: Sequence[Tensor] = ()
        self._travelling: tuple[Changes, Any] | None = None
        self.bytes_merged = 0

    def merge(self) -> None:
        """Leave the same table in all processes, and rank its rows by how much they move."""
        self.receive()
        everything = torch.arange(len(self._table), device=self._table.device)
        for rows in everything.split(self._block):
            self.send(self._changes(rows, 0))
            self.receive()
        self._table.copy_(self._agreed)
        ranked = self._movement.argsort(descending=True, stable=True)
        hot = max(len(ranked) // _COLD_TURNS, _FEWEST_HOT_ROWS)
        self._tiers = [tier.sort()[0] for tier in ranked.tensor_split([hot, _WARM_TURNS * hot])]
        self._movement /= 2

    def due(self, turn: int) -> Changes:
        """Return the changes to send after this round. `merge` must have ranked the rows."""
        turns = (_COLD_TURNS,) * 3 if self._is_accumulator else (1, _WARM_TURNS, _COLD_TURNS)
        parts = [tier[turn % each :: each] for tier, each in zip(self._tiers, turns, strict=True)]
        return self._changes(torch.cat(parts), _ROUNDING)

    def send(self, changes: Changes) -> None:
        if len(changes.rows):
            self._travelling = changes, distributed.all_reduce(changes.sent, async_op=True)
            self.bytes_merged += changes.sent.nbytes

    def receive(self) -> None:
        """Put the merged changes in place of this process's own, and keep any made since."""
        if self._travelling is None:
            return
        (changes, work), self._travelling = self._travelling, None
        work.wait()
        most = math.inf if self._is_accumulator else _MOST_TIMES
        apply(self._table, self._agreed, changes, most, self._boost)
        self._movement[changes.rows] += changes.sent[:, -1]

    def _changes(self, rows: Tensor, least: float) -> Changes:
        """Return those of `rows` that any process has changed by more than `least`."""
        changes = changes_of(self._table, self._agreed, rows)
        is_changed = ~(changes.sent[:, -1] <= least)  # so is one that is no number any more
        for places in all_gather_uneven(is_changed.nonzero().flatten().int()):
            is_changed[places] = True
            self.bytes_merged += places.nbytes
        return changes if is_changed.all() else Changes(*(part[is_changed] for part in changes))
