"""Choosing where PyTorch runs, and borrowing its global state for a run."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from wordknit.errors import SettingsError

if TYPE_CHECKING:
    import torch

Device: TypeAlias = Literal["auto", "cpu", "cuda"]

DEVICES = get_args(Device)

_DRIVERS = ("libcuda.so.1", "nvcuda.dll", "libamdhip64.so")


def check_device(name: str) -> None:
    """Refuse a device that cannot be had. Only "cuda" needs torch imported to tell."""
    if name not in DEVICES:
        raise SettingsError(f"device must be one of {', '.join(DEVICES)}, not {name!r}.")
    if name == "cuda" and not _has_gpu():
        raise SettingsError("PyTorch finds no CUDA GPU here. Use --device cpu, or leave it out.")


def gpu_for(device: str) -> str | None:
    """Return where words and entities train through PyTorch, or None for the CPU's kernels.

    Without a driver there is no GPU, and then nobody waits for torch to be imported.
    """
    check_device(device)
    if device == "cpu" or (device == "auto" and not _has_driver()):
        return None
    return "cuda" if _has_gpu() else None


@contextmanager
def torch_run(device: str, threads: int, seed: int) -> Iterator["torch.device"]:
    """Set the threads and the seed, and put back the caller's afterwards."""
    import torch

    on_gpu = device != "cpu" and _has_gpu()
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    gpus = [torch.cuda.current_device()] if on_gpu else []
    try:
        with torch.random.fork_rng(devices=gpus), reporting_a_full_gpu():
            torch.manual_seed(seed)
            yield torch.device("cuda" if on_gpu else "cpu")
    finally:
        torch.set_num_threads(threads_before)


@contextmanager
def reporting_a_full_gpu() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which may not be imported
            raise
        raise SettingsError(
            "The GPU is out of memory. Lower the dim or batch_size of the part under way, set "
            "encoder.micro_batch_size, or use --device cpu."
        ) from error


def _has_driver() -> bool:
    for name in _DRIVERS:
        with suppress(OSError):
            return bool(ctypes.CDLL(name))
    return False


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()
