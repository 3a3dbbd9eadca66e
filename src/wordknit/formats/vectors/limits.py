"""The sizes beyond which a file of vectors is taken for damaged."""

from pathlib import Path
from typing import Any

from wordknit.errors import InputError
from wordknit.runtime.memory import check_memory

MOST_DIMENSIONS = 65_536
MOST_VECTORS = 2_000_000_000
LONGEST_KEY = 1 << 20  # bytes, in a binary file


def checked_sizes(
    count: int, dim: int, path: Path, advice: str = "Check its first line."
) -> tuple[int, int]:
    if not (0 < dim <= MOST_DIMENSIONS and count <= MOST_VECTORS):
        raise InputError(
            f"{path} claims {count:,} vectors of {dim:,} numbers. wordknit reads up to "
            f"{MOST_VECTORS:,} vectors of 1 to {MOST_DIMENSIONS:,}.\n{advice}"
        )
    check_memory(4 * count * dim, f"Reading the {count:,} vectors of {path}", "Give fewer of them.")
    return count, dim


def read_key(stream: Any, end: bytes, path: Path) -> bytes:
    """Read up to the byte `end`, and that too."""
    key = b""
    while not key.endswith(end) and (ahead := stream.peek(1)):
        key += stream.read(ahead.find(end) + 1 or len(ahead))
        if len(key) > LONGEST_KEY:
            raise InputError(f"{path} has a key of over {LONGEST_KEY:,} bytes, so it is damaged.")
    return key
