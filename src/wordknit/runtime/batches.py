"""Gathering a stream's items into batches of about one size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batches_of(
    items: Iterable[Item], size_of: Callable[[Item], int], least: int
) -> Iterator[list[Item]]:
    """Yield runs of items whose sizes add up to `least` or more, but for the last."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= least:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
