"""How the processes of a cluster talk, over torch.distributed."""

import json
import os
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, distributed

from wordknit.runtime.cluster import Cluster

_PATIENCE = timedelta(days=1)  # for a process that reads, extracts or saves on its vector


class TorchCluster(Cluster):
    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self._patient = distributed.new_group(backend="gloo", timeout=_PATIENCE)

    def all_gather(self, value: Any) -> list[Any]:
        """As JSON, since a pickle from the network could run any code."""
        vector = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)
        return [
            json.loads(part.numpy().tobytes()) for part in all_gather_uneven(vector, self._patient)
        ]

    def all_gather_array(self, numbers: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        return [part.numpy() for part in all_gather_uneven(torch.tensor(numbers), self._patient)]

    def all_reduce(self, numbers: ArrayLike) -> NDArray[np.float64]:
        sums = np.array(numbers, np.float64)
        distributed.all_reduce(torch.from_numpy(sums))
        return sums

    def close(self) -> None:
        """A process that waits for this one gets an error."""
        distributed.destroy_process_group(self._patient)
        del self._patient


def all_gather_uneven(vector: Tensor, group: Any = None) -> list[Tensor]:
    """Return each process's vector. Their lengths may differ."""
    lengths = [vector.new_zeros(1, dtype=torch.int64) for _ in range(distributed.get_world_size())]
    distributed.all_gather(lengths, lengths[0] + len(vector), group)
    longest = max(int(max(lengths)), 1)
    parts = [vector.new_empty(longest) for _ in lengths]
    distributed.all_gather(
        parts, torch.cat([vector, vector.new_zeros(longest - len(vector))]), group
    )
    return [part[: int(length)] for part, length in zip(parts, lengths, strict=True)]
