"""A cluster over torch.distributed: joining it, talking in it, and how it ends."""

import json
import os
import secrets
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, distributed
from torch.distributed import PrefixStore  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous

from wordknit.compute.cluster import Cluster
from wordknit.compute.devices import gpu_for
from wordknit.errors import ClusterError, SettingsError, first_line
from wordknit.progress import silenced

_PATIENCE_IN_STEP = timedelta(minutes=30)  # after that, a machine that has gone silent is given up
_PATIENCE = timedelta(days=1)  # for one that reads, extracts or saves on its own
_GOING_ON = "Finished work and the last checkpoint are saved; the same command goes on from there."
_TORCH_DISTRIBUTED = Path(distributed.__file__).parent
_BOTH_BACKENDS = "cpu:gloo,cuda:nccl"


class _Connected(Cluster):
    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self._patient = distributed.new_group(backend="gloo", timeout=_PATIENCE)

    def gathered(self, value: Any) -> list[Any]:
        """As JSON, since a pickle from the network could run any code."""
        own = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)
        return [json.loads(part.numpy().tobytes()) for part in of_all(own, self._patient)]

    def gathered_numbers(self, numbers: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        return [part.numpy() for part in of_all(torch.tensor(numbers), self._patient)]

    def summed(self, numbers: ArrayLike) -> NDArray[np.float64]:
        sums = np.array(numbers, np.float64)
        distributed.all_reduce(torch.from_numpy(sums))
        return sums


def of_all(own: Tensor, group: Any = None) -> list[Tensor]:
    """Return each process's vector. Their lengths may differ."""
    lengths = [own.new_zeros(1, dtype=torch.int64) for _ in range(distributed.get_world_size())]
    distributed.all_gather(lengths, lengths[0] + len(own), group)
    longest = max(int(max(lengths)), 1)
    parts = [own.new_empty(longest) for _ in lengths]
    distributed.all_gather(parts, torch.cat([own, own.new_zeros(longest - len(own))]), group)
    return [part[: int(length)] for part, length in zip(parts, lengths, strict=True)]


@contextmanager
def connected(device: str) -> Iterator[Cluster]:
    """Of the processes that fail, the first tells why. The others raise a silent ClusterError."""
    store = None
    try:
        with ExitStack() as stack:
            stack.enter_context(_raising_when_terminated())
            meeting, rank, size = next(rendezvous("env://", timeout=_PATIENCE_IN_STEP))
            store = PrefixStore(_fresh_name(PrefixStore("wordknit", meeting), rank, size), meeting)
            if rank:
                stack.enter_context(silenced())
            backend = _BOTH_BACKENDS if _take_own_gpu(device) else "gloo"
            if is_ours := not distributed.is_initialized():
                distributed.init_process_group(
                    backend, store=store, rank=rank, world_size=size, timeout=_PATIENCE_IN_STEP
                )
            elif "cpu:" not in distributed.get_backend_config():
                raise SettingsError(
                    "This program's process group cannot send tensors of the CPU.\n"
                    f"Start it with init_process_group({_BOTH_BACKENDS!r})."
                )
            together = _Connected()
            yield together
            together.wait()
            if is_ours:
                distributed.destroy_process_group()
    except (Exception, KeyboardInterrupt) as error:
        if not _is_first_to_fail(store):
            raise ClusterError("") from error
        if _came_from_the_network(error):
            raise ClusterError(
                f"Another process of this job has died or cannot be reached. {_GOING_ON}\n"
                f"PyTorch says: {first_line(error)}"
            ) from error
        raise


def _fresh_name(store: Any, rank: int, size: int) -> str:
    """Agree on a name for this attempt's keys, since the store keeps those of earlier ones.

    torchrun's count of restarts would not do: each machine has its own.
    """
    own = secrets.token_hex()
    if rank:
        store.set(f"asks/{rank}", own)
        name: str = store.get(f"answer/{own}").decode()
        store.add(f"told/{name}", 1)
        return name
    deadline = time.monotonic() + _PATIENCE_IN_STEP.total_seconds()
    while store.add(f"told/{own}", 0) < size - 1 and time.monotonic() < deadline:
        for other in range(1, size):  # a dead process's question stands until its successor asks
            store.set(f"answer/{store.get(f'asks/{other}').decode()}", own)
        time.sleep(0.02)
    return own


def _take_own_gpu(device: str) -> bool:
    if not gpu_for(device):
        return False
    here, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if here > gpus:
        raise SettingsError(
            f"{here} processes run on this machine, and each needs a GPU of the {gpus} it has.\n"
            f"Give torchrun --nproc-per-node {gpus}, or add --device cpu."
        )
    # Without this variable, accelerate would take the process to be alone.
    torch.cuda.set_device(int(os.environ.setdefault("LOCAL_RANK", "0")))
    return True


def _is_first_to_fail(store: Any) -> bool:
    with suppress(RuntimeError):  # the machine that keeps the count is gone
        return store is None or bool(store.add("failures", 1) == 1)
    return True


def _came_from_the_network(error: BaseException) -> bool:
    """Gloo raises a plain RuntimeError, from a collective or from a backward pass."""
    if not isinstance(error, RuntimeError) or isinstance(error, torch.OutOfMemoryError):
        return False
    place = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    is_theirs = isinstance(error, distributed.DistError) or "gloo" in str(error).lower()
    return is_theirs or place.is_relative_to(_TORCH_DISTRIBUTED)


@contextmanager
def _raising_when_terminated() -> Iterator[None]:
    """That is how torchrun ends the others when one process has died."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise ClusterError(
            f"The job was ended: one of its processes died, or the launcher stopped it. {_GOING_ON}"
        )

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
