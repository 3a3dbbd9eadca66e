"""Choosing where PyTorch runs, and borrowing its global state for a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wordknit.errors import SettingsError

if TYPE_CHECKING:
    import torch

DEVICES = ("auto", "cpu", "cuda")


def check_device(name: str) -> None:
    """Refuse a device that cannot be had. Only "cuda" needs torch imported to tell."""
    if name not in DEVICES:
        raise SettingsError(f"device must be one of {', '.join(DEVICES)}, not {name!r}.")
    if name == "cuda" and not _has_gpu():
        raise SettingsError("PyTorch finds no CUDA GPU here. Use --device cpu, or leave it out.")


@contextmanager
def torch_run(device: str, threads: int, seed: int) -> Iterator["torch.device"]:
    """Set the threads and the seed, and put back the caller's afterwards."""
    import torch

    on_gpu = device != "cpu" and _has_gpu()
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[torch.cuda.current_device()] if on_gpu else []):
            torch.manual_seed(seed)
            yield torch.device("cuda" if on_gpu else "cpu")
    finally:
        torch.set_num_threads(threads_before)


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()
