"""A cluster over torch.distributed: joining it, its collectives, and leaving it at any end."""

import json
import os
import secrets
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed.nn  # imported later, its default arguments would keep our group for good
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, distributed
from torch.distributed import PrefixStore  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous

from wordknit.errors import ClusterError, SettingsError, first_line
from wordknit.progress import silenced
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.devices import gpu_for

_PATIENCE_IN_STEP = timedelta(minutes=30)  # after that, a machine that has gone silent is given up
_PATIENCE = timedelta(days=1)  # for a process that reads, extracts or saves on its own
_SECONDS_FOR_STRAGGLERS = 10
_GOING_ON = "Finished work and the last checkpoint are saved; the same command goes on from there."
_TORCH_DISTRIBUTED = Path(distributed.__file__).parent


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


_BOTH_BACKENDS = "cpu:gloo,cuda:nccl"

# Kept open, or a process that is quick to start its next job would reach one that is closing.
_last_meeting: list[Any] = []


@contextmanager
def connected(device: str) -> Iterator[Cluster]:
    """Of the processes that fail, the first tells why. The others raise a silent ClusterError."""
    store = cluster = None
    ends_default_group = False
    with _raising_when_terminated() as stop_listening, ExitStack() as stack:
        try:
            meeting, rank, size = next(rendezvous("env://", timeout=_PATIENCE_IN_STEP))
            _last_meeting[:] = [meeting]
            store = PrefixStore(_fresh_name(PrefixStore("wordknit", meeting), rank, size), meeting)
            if rank:
                stack.enter_context(silenced())
            backend = _backend(device, store, rank, size)
            is_ours = _start_default_group(backend, store, rank, size)
            # After a failure, ending NCCL could hang, for it waits for the other processes.
            ends_default_group = is_ours and backend == "gloo"
            cluster = TorchCluster()
            yield cluster
            cluster.barrier()
            ends_default_group = is_ours
        except (Exception, KeyboardInterrupt) as error:
            stop_listening()
            is_first, is_cut_off = _is_first_to_fail(store), _came_from_the_network(error)
            _clear_frames(error)
            if store is not None and rank == 0 and not (is_first and is_cut_off):
                stack.callback(_wait_until_all_have_failed, store, size)
            if not is_first:
                raise ClusterError("") from error
            if is_cut_off:
                raise ClusterError(
                    f"Another process of this job has died or cannot be reached. {_GOING_ON}\n"
                    f"PyTorch says: {first_line(error)}"
                ) from error
            raise
        finally:
            _leave(cluster, ends_default_group)


def _start_default_group(backend: str, store: Any, rank: int, size: int) -> bool:
    """Return False if the program has its own."""
    if not distributed.is_initialized():
        distributed.init_process_group(
            backend, store=store, rank=rank, world_size=size, timeout=_PATIENCE_IN_STEP
        )
        return True
    if "cpu:" not in distributed.get_backend_config():
        raise SettingsError(
            "This program's process group cannot send tensors of the CPU.\n"
            f"Start it with init_process_group({_BOTH_BACKENDS!r})."
        )
    return False


def _leave(cluster: TorchCluster | None, ends_default_group: bool) -> None:
    """End gloo's threads: one that frees a tensor while Python exits would abort the process.

    Destroying a group does not end them. Dropping the last reference to it does.
    """
    if cluster is not None:
        cluster.close()
    if ends_default_group:
        distributed.destroy_process_group()


def _clear_frames(error: BaseException | None) -> None:
    """Their variables refer to the groups."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _fresh_name(store: Any, rank: int, size: int) -> str:
    """Agree on a name for this attempt's keys, since the store keeps those of earlier ones.

    torchrun's count of restarts would not do: each machine has its own.
    """
    token = secrets.token_hex()
    if rank:
        store.set(f"asks/{rank}", token)
        name: str = store.get(f"answer/{token}").decode()
        store.add(f"told/{name}", 1)
        return name
    deadline = time.monotonic() + _PATIENCE_IN_STEP.total_seconds()
    while store.add(f"told/{token}", 0) < size - 1 and time.monotonic() < deadline:
        for other in range(1, size):  # a dead process's question stands until its successor asks
            store.set(f"answer/{store.get(f'asks/{other}').decode()}", token)
        time.sleep(0.02)
    return token


def _backend(device: str, store: Any, rank: int, size: int) -> str:
    """Every process asks the others, so one without a GPU leaves none waiting."""
    has_gpus = device in ("auto", "cuda") and torch.cuda.is_available()
    numbers = [0, torch.cuda.current_device()] if has_gpus else []
    own = [str(torch.cuda.get_device_properties(number).uuid) for number in numbers]
    store.set(f"gpus/{rank}", json.dumps(own))
    if has_gpus:
        _take_own_gpu([json.loads(store.get(f"gpus/{other}")) for other in range(size)], rank)
    # Windows has no NCCL, and gloo sends a GPU's tensors too.
    return _BOTH_BACKENDS if gpu_for(device) and distributed.is_nccl_available() else "gloo"


def _take_own_gpu(gpus: list[list[str]], rank: int) -> None:
    """`gpus` has the ids of each process's first GPU and its current one.

    Only torchrun sets LOCAL_RANK. The ids tell who shares a machine under any launcher.
    """
    current = [ids[1] for ids in gpus if ids]
    if len(set(current)) == len(current):  # the program or the scheduler has dealt them out
        return
    here = [other for other, ids in enumerate(gpus) if ids[:1] == gpus[rank][:1]]
    if len(here) > (count := torch.cuda.device_count()):
        raise SettingsError(
            f"{len(here)} processes run on this machine, and each needs a GPU of the {count} it "
            f"has.\nGive torchrun --nproc-per-node {count}, or add --device cpu."
        )
    torch.cuda.set_device(here.index(rank))


def _is_first_to_fail(store: Any) -> bool:
    with suppress(RuntimeError):  # the machine that keeps the count is gone
        return store is None or bool(store.add("failures", 1) == 1)
    return True


def _wait_until_all_have_failed(store: Any, size: int) -> None:
    """Without torchrun, the count ends with process 0. Whoever fails later would tell it again."""
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        return
    deadline = time.monotonic() + _SECONDS_FOR_STRAGGLERS
    while store.add("failures", 0) < size and time.monotonic() < deadline:
        time.sleep(0.02)


def _came_from_the_network(error: BaseException) -> bool:
    """Gloo raises a plain RuntimeError, from a collective or from a backward pass."""
    if not isinstance(error, RuntimeError) or isinstance(error, torch.OutOfMemoryError):
        return False
    place = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    is_theirs = isinstance(error, distributed.DistError) or "gloo" in str(error).lower()
    return is_theirs or place.is_relative_to(_TORCH_DISTRIBUTED)


@contextmanager
def _raising_when_terminated() -> Iterator[Callable[[], None]]:
    """That is how torchrun ends the others when one process has died.

    Yield a call that ignores the signal, so that a process which is failing lives to tell why.
    """

    def stop_listening() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def stop(*_: object) -> None:
        stop_listening()
        raise ClusterError(
            f"The job was ended: one of its processes died, or the launcher stopped it. {_GOING_ON}"
        )

    if threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield stop_listening
    finally:
        signal.signal(signal.SIGTERM, before)
