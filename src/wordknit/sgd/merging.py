"""Keeping the processes' copies of a table alike, by sending only the rows that have changed.

Each row's changes δ are merged into Σδ · min(1, 1.7 Σ‖δ‖² / ‖Σδ‖²). Unrelated changes add up, since
each process has learned something of its own. Equal ones do not: every process may have corrected
the same error, and their sum would overshoot.
"""

import torch
from torch import Tensor, distributed

from wordknit.runtime.collectives import of_all

_MOST_TIMES = 1.7  # that equal changes count. From 2 on, an error would flip and never shrink
_VALUES_AT_ONCE = {"cpu": 1 << 19, "cuda": 1 << 26}


class Exchange:
    """Holds a copy of a table as it last was in all processes. A tally's changes just add up."""

    def __init__(self, table: Tensor, is_tally: bool = False) -> None:
        self._table, self._agreed, self._is_tally = table, table.clone(), is_tally
        self._step = max(_VALUES_AT_ONCE[table.device.type] // table.shape[1], 1)
        self.bytes_merged = 0

    def merge(self) -> None:
        table = self._table
        blocks = zip(table.split(self._step), self._agreed.split(self._step), strict=True)
        gaps = [(now - old).abs_().sum(1) for now, old in blocks]  # far quicker than != and any
        touched = torch.zeros(len(table), dtype=torch.bool, device=table.device)
        for rows in of_all(torch.cat(gaps).nonzero().flatten().int()):
            touched[rows] = True
            self.bytes_merged += rows.nbytes
        for rows in touched.nonzero().flatten().split(self._step):
            self._merge_rows(rows)

    def _merge_rows(self, rows: Tensor) -> None:
        before = self._agreed.index_select(0, rows)
        own = self._table.index_select(0, rows).sub_(before)
        sums = torch.cat([own, _squared_lengths(own)], dim=1)
        distributed.all_reduce(sums)
        self.bytes_merged += sums.nbytes
        change, apart = sums[:, :-1], sums[:, -1:]
        if self._is_tally:
            before += change
        else:
            share = _MOST_TIMES * apart / _squared_lengths(change)
            before.addcmul_(change, share.nan_to_num(1).clamp(max=1))
        self._agreed.index_copy_(0, rows, before)
        self._table.index_copy_(0, rows, before)


def _squared_lengths(rows: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return lengths.square()
