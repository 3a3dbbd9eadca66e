"""The arithmetic of merging: finding rows' changes, and applying those of all processes.

A row's changes δ are merged into Σδ · min(1 / boost, most · Σ‖δ‖² / ‖Σδ‖²), where `boost` undoes a
raised learning rate. Unrelated changes add up, since each process has learned something of its own.
Equal ones count only `most` times: every process may have corrected the same error, and their sum
would overshoot.

On the CPU, kernels do in one pass what takes PyTorch several.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.simd import LANES, fma, load, splat, total
from wordknit.kernels.tables import Table, prefetch_row

_AHEAD = 4  # rows
_HALF, _ROUNDING = np.uint32(16), np.uint32(1 << 15)

_Bits = NDArray[np.uint16]  # of bfloat16 values, which NumPy lacks


class Changes(NamedTuple):
    rows: Tensor
    own: Tensor
    sent: Tensor  # in bfloat16, and summed over the processes in place. The last column has ‖δ‖²


def changes_of(table: Tensor, agreed: Tensor, rows: Tensor) -> Changes:
    if not _suits_kernels(table):
        own = table[rows] - agreed[rows]
        return Changes(rows, own, torch.cat([own, _squared_lengths(own)], dim=1).bfloat16())
    # NumPy asks for huge pages, which spares most of the page faults.
    own = torch.from_numpy(np.empty((len(rows), table.shape[1]), np.float32))
    bits = torch.from_numpy(np.empty((len(rows), table.shape[1] + 1), np.uint16))
    changes = Changes(rows, own, bits.view(torch.bfloat16))
    _subtract(*_arrays(table, agreed, changes))
    return changes


def apply(table: Tensor, agreed: Tensor, changes: Changes, most: float, boost: float) -> None:
    """Put the merged changes in place of this process's own, and keep those made since."""
    if _suits_kernels(table):
        _apply(
            *_arrays(table, agreed, changes), most, boost, np.empty((1, table.shape[1]), np.float32)
        )
        return
    summed, apart = changes.sent[:, :-1].float(), changes.sent[:, -1:].float()
    summed *= (most * apart / _squared_lengths(summed)).nan_to_num(1).clamp(max=1 / boost)
    agreed.index_add_(0, changes.rows, summed)
    table.index_add_(0, changes.rows, summed - changes.own)


def _suits_kernels(table: Tensor) -> bool:
    return table.device.type == "cpu"


def _squared_lengths(rows: Tensor) -> Tensor:
    return rows.square().sum(dim=1, keepdim=True)


def _arrays(table: Tensor, agreed: Tensor, changes: Changes) -> tuple[Any, Any, Any, Any, Any]:
    bits = changes.sent.view(torch.uint16)
    return table.numpy(), agreed.numpy(), changes.rows.numpy(), changes.own.numpy(), bits.numpy()


@kernel
def _subtract(
    table: Table, agreed: Table, rows: NDArray[np.int64], own: Table, sent: _Bits
) -> None:
    for i, row in enumerate(rows):
        _fetch(table, agreed, rows[min(i + _AHEAD, len(rows) - 1)])
        now, before, change, bits = table[row], agreed[row], own[i], sent[i]
        for column in range(len(change)):
            change[column] = now[column] - before[column]
        for column in range(len(change)):
            bits[column] = _narrowed(change[column])
        bits[-1] = _narrowed(_squared_length(own, i))


@kernel
def _apply(
    table: Table,
    agreed: Table,
    rows: NDArray[np.int64],
    own: Table,
    sent: _Bits,
    most: float,
    boost: float,
    scratch: Table,
) -> None:
    summed = scratch[0]
    for i, row in enumerate(rows):
        _fetch(table, agreed, rows[min(i + _AHEAD, len(rows) - 1)])
        now, before, change, bits = table[row], agreed[row], own[i], sent[i]
        for column in range(len(summed)):
            summed[column] = _widened(bits[column])
        allowed, length = most * _widened(bits[-1]), _squared_length(scratch, 0)
        share = np.float32(allowed / length if allowed * boost < length else 1 / boost)
        for column in range(len(summed)):
            before[column] += share * summed[column]
        for column in range(len(summed)):
            now[column] += share * summed[column] - change[column]


@inlined
def _fetch(table: Table, agreed: Table, row: int) -> None:
    prefetch_row(table, row)
    prefetch_row(agreed, row)


@inlined
def _narrowed(value: np.float32) -> np.uint16:
    return np.uint16((np.float32(value).view(np.uint32) + _ROUNDING) >> _HALF)


@inlined
def _widened(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << _HALF).view(np.float32)


@inlined
def _squared_length(table: Table, row: int) -> np.float32:
    width, squares = table.shape[1], splat(0)
    for column in range(0, width - LANES + 1, LANES):
        values = load(table, row * width + column)
        squares = fma(values, values, squares)
    length: np.float32 = total(squares)
    for column in range(width - width % LANES, width):
        length += table[row, column] * table[row, column]
    return length
