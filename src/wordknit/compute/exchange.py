"""Keeping the processes' copies of a table alike, by sending only the rows that have changed.

Each row's changes δ are merged into Σδ · min(1, 1.7 Σ‖δ‖² / ‖Σδ‖²). Unrelated changes add up, since
each process has learned something of its own. Equal ones do not: every process may have corrected
the same error, and their sum would overshoot.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, distributed

from wordknit.compute.collectives import of_all

_MOST_TIMES = 1.7  # that equal changes count. From 2 on, an error would flip and never shrink
_VALUES_AT_ONCE = {"cpu": 1 << 19, "cuda": 1 << 26}


class Exchange:
    """Holds a copy of each table as it last was in all processes."""

    def __init__(self, tables: Sequence[Tensor], tallies: Sequence[int] = ()) -> None:
        """The changes of the tables at the places `tallies` are simply added."""
        self._tables = [(own, own.clone(), at in tallies) for at, own in enumerate(tables)]
        self.merges = self.bytes_merged = 0

    def merge(self, stiffness: Sequence[Tensor] = ()) -> None:
        """A row whose `stiffness`, as in `add_damped`, is known to be low keeps more of the sum."""
        self.merges += 1
        for at, (table, agreed, is_tally) in enumerate(self._tables):
            step = max(_VALUES_AT_ONCE[table.device.type] // table.shape[1], 1)
            blocks = zip(table.split(step), agreed.split(step), strict=True)
            # As integers, so that a NaN that stays one is no change.
            gaps = [(now.view(torch.int32) ^ old.view(torch.int32)).any(1) for now, old in blocks]
            changed = torch.cat(gaps).nonzero().flatten().int()
            touched = torch.zeros(len(table), dtype=torch.bool, device=table.device)
            for rows in of_all(changed):
                touched[rows] = True
                self.bytes_merged += rows.nbytes
            for rows in touched.nonzero().flatten().split(step):
                safe = _MOST_TIMES / stiffness[at][rows, None] if stiffness else float(is_tally)
                self._merge_rows(table, agreed, rows, safe)

    def _merge_rows(self, table: Tensor, agreed: Tensor, rows: Tensor, safe: Any) -> None:
        before = agreed.index_select(0, rows)
        own = table.index_select(0, rows).sub_(before)
        sums = torch.cat([own, _squared_lengths(own)], dim=1)
        distributed.all_reduce(sums)
        self.bytes_merged += sums.nbytes
        change, apart = sums[:, :-1], sums[:, -1:]
        share = (_MOST_TIMES * apart / _squared_lengths(change)).nan_to_num(1)
        before.addcmul_(change, share.clamp(min=safe).clamp(max=1))
        agreed.index_copy_(0, rows, before)
        table.index_copy_(0, rows, before)


def _squared_lengths(rows: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return lengths.square()
