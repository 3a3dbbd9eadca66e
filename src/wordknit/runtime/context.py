"""What a job runs on. A command makes one `Runtime`, and passes it down."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.runtime.devices import check_device, gpu_for
from wordknit.runtime.threads import thread_count


@dataclass(frozen=True)
class Runtime:
    threads: int = 1
    device: str = "cpu"  # as it was asked for
    cluster: Cluster = ALONE

    @classmethod
    def checked(cls, threads: int | None, device: str, cluster: Cluster = ALONE) -> Self:
        """Take a user's `threads` and `device`."""
        check_device(device)
        return cls(thread_count(threads, cluster.on_this_machine), device, cluster)

    @property
    def gpu(self) -> str | None:
        """PyTorch's device for embedding tables, or None for the CPU's kernels."""
        return gpu_for(self.device)

    def on_cpu(self) -> Self:
        return replace(self, device="cpu")


ONE_THREAD = Runtime()


@contextmanager
def process_group(distributed: bool | Cluster, device: str) -> Iterator[Cluster]:
    """Join the other processes that torchrun started, if any, or go on with a joined cluster."""
    if isinstance(distributed, Cluster):
        yield distributed
    elif distributed and _is_launched():
        from wordknit.runtime.distributed import connected

        with connected(device) as cluster:
            yield cluster
    else:
        yield ALONE


def _is_launched() -> bool:
    has_meeting = {"MASTER_ADDR", "MASTER_PORT", "RANK"} <= os.environ.keys()
    return has_meeting and os.environ.get("WORLD_SIZE", "1") != "1"
