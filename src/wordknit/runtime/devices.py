"""Choosing where PyTorch runs, and borrowing its global state for a run."""

import ctypes
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from wordknit.errors import SettingsError, first_line
from wordknit.progress import warn

if TYPE_CHECKING:
    import torch

Device: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]

DEVICES = get_args(Device)

_DRIVERS = ("libcuda.so.1", "nvcuda.dll", "libamdhip64.so")
_GPUS = {"cuda": "CUDA GPU", "mps": "Apple GPU"}


def check_device(name: str) -> None:
    """Refuse a device that cannot be had. Only a GPU needs torch imported to tell."""
    if name not in DEVICES:
        raise SettingsError(f"device must be one of {', '.join(DEVICES)}, not {name!r}.")
    if name not in _GPUS:
        return
    if not _is_there(name):
        raise SettingsError(
            f"PyTorch finds no {_GPUS[name]} here. Use --device cpu, or leave it out."
        )
    if fault := _fault_of(name):
        raise SettingsError(f"{fault}\nOr use --device cpu.")


def gpu_for(device: str) -> str | None:
    """Return where words and entities train through PyTorch, or None for the CPU's kernels.

    Without a driver there is no GPU, and then nobody waits for torch to be imported. Apple's GPU
    is not taken, since it lacks the float64 of the sampling and the ranking.
    """
    check_device(device)
    is_found = device == "auto" and _has_driver() and _is_usable("cuda")
    return "cuda" if device == "cuda" or is_found else None


def network_device(device: str) -> str:
    """Return where an encoder runs."""
    check_device(device)
    return next(filter(_is_usable, _GPUS), "cpu") if device == "auto" else device


@contextmanager
def torch_run(device: str, threads: int, seed: int) -> Iterator["torch.device"]:
    """Set the threads, the seed and the kind of attention, and put back the caller's afterwards."""
    import torch

    place, attention = torch.device(network_device(device)), torch.backends.cuda
    threads_before, had_cudnn = torch.get_num_threads(), attention.cudnn_sdp_enabled()
    torch.set_num_threads(threads)
    # It plans anew for each shape, which takes longer than a step, and few batches share one.
    attention.enable_cudnn_sdp(False)
    gpus = [] if place.type == "cpu" else [place]
    try:
        with torch.random.fork_rng(gpus, device_type=place.type), reporting_a_full_gpu():
            torch.manual_seed(seed)
            yield place
    finally:
        torch.set_num_threads(threads_before)
        attention.enable_cudnn_sdp(had_cudnn)


@contextmanager
def reporting_a_full_gpu() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # By name, since torch may not be imported. Apple's GPU raises no class of its own.
        if type(error).__name__ != "OutOfMemoryError" and "MPS backend out of" not in str(error):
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


def _is_there(kind: str) -> bool:
    import torch

    return bool(getattr(torch, kind).is_available())


def _is_usable(kind: str) -> bool:
    if not _is_there(kind):
        return False
    if fault := _fault_of(kind):
        _warn_once(f"{fault}\nMeanwhile this runs on the CPU.")
    return not fault


@cache
def _fault_of(kind: str) -> str | None:
    """Try a kernel: PyTorch lists a card that it was not built for, such as a V100, as well."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=kind).add(1).item()
    except RuntimeError as error:
        return (
            f"This PyTorch cannot use the {_GPUS[kind]}: {first_line(error)}\n"
            "If the GPU is not busy, install a build of PyTorch that supports it."
        )
    return None


@cache
def _warn_once(message: str) -> None:
    warn(message)
