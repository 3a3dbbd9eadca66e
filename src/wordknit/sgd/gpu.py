"""Tables on a GPU, and taking a large batch's step on them."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.kernels.tables import Table


class DeviceTables:
    """A device's copies of some tables. The originals are for saving and for early stopping."""

    def __init__(self, tables: Sequence[Table], device: str) -> None:
        self._originals = [torch.from_numpy(table) for table in tables]
        self.tensors = [table.to(device, copy=True) for table in self._originals]

    def upload(self) -> None:
        for original, copy in zip(self._originals, self.tensors, strict=True):
            copy.copy_(original)

    def download(self) -> None:
        for original, copy in zip(self._originals, self.tensors, strict=True):
            original.copy_(copy)


def sent(array: NDArray[Any], device: torch.device | str) -> Tensor:
    """Copy a small array to a device without waiting for the work that is queued there."""
    return torch.tensor(array).to(device, non_blocking=True)


def add_damped(table: Tensor, rows: Tensor, steps: Tensor, stiffness: Tensor) -> None:
    """Add `steps` to `rows` of `table`, which may repeat, as far as each row can bear.

    A batch may push a common row thousands of times before it can answer, and one by one those
    steps would have shrunk. A step's `stiffness` is its rate times the loss's curvature. Where a
    row's add up to more than 1 it would pass its minimum, so its steps are divided by that sum.
    """
    summed = stiffness.new_zeros(len(table)).index_add_(0, rows, stiffness)
    table.index_add_(0, rows, steps / summed[rows].clamp(min=1)[:, None])
