"""Memory: refusing work that would not fit into it, giving it back, and pausing the collector."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL
from pathlib import Path

from wordknit.errors import SettingsError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_NEGLIGIBLE = 1 << 26


def check_memory(needed: float, work: str, advice: str) -> None:
    """`needed` should err on the low side, so that no run is refused that would have fitted."""
    if needed > _NEGLIGIBLE and needed > (free := free_memory()):
        raise SettingsError(
            f"{work} needs at least {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"are free.\n{advice}"
        )


def free_memory() -> int:
    """Return the least of what the machine, a container and `ulimit -v` leave to this process."""
    import psutil

    process, swap = psutil.Process(), psutil.swap_memory().free
    used, room = process.memory_info(), [psutil.virtual_memory().available + swap]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdecimal():
            room.append(int(limit) + swap - used.rss + getattr(used, "shared", 0))
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(cap - used.vms)
    return max(min(room), 0)


def release_freed_memory() -> None:
    """glibc keeps what is freed, which after work on millions of rows is most of a gigabyte."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python would search everything that is held for cycles, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
