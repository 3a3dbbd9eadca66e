"""Subwords (Bojanowski et al. 2017): a word's input vector is the mean of its own row and those of
its character n-grams, and each of these parts takes the whole of the word's step, as in fastText.

fastText gathers and scatters some twenty parts for each pair of words. Here a word is composed
once, as it enters the window. The kernels train that vector like any other, and its summed steps go
to the parts as it leaves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wordknit.kernels.jit import inlined, kernel
from wordknit.kernels.rows import (
    Row,
    Rows,
    add,
    add_scaled,
    average,
    copy,
    item,
    row_at,
    zero_row,
)
from wordknit.kernels.simd import load_splat, splat
from wordknit.kernels.tables import Table
from wordknit.words.data.windows import Bags, Windows, WordIds


class Composition(NamedTuple):
    inputs: Rows  # the composed vectors, with the steps that their parts have yet to take
    settled: Rows  # the same without those steps
    parts: Rows  # each word's own row, and then the n-grams'
    bags: Bags  # the parts of each word
    shares: Table  # of a word's steps, for each part; below 1 only for one that most words have
    reach: int  # of the widest window, to either side


@kernel
def compose(table: Composition, words: WordIds, first: int, stop: int) -> None:
    """Bring `words[first:stop]` up to date with their parts. The ends may lie outside `words`."""
    parts, offsets = table.bags
    for at in range(max(first, 0), min(stop, len(words))):
        word, mean = item(words, at), zero_row(table.parts)
        average(mean, table.parts, parts, item(offsets, word), item(offsets, word + 1))
        moved = zero_row(table.parts)
        _pending(table, word, moved)
        add(moved, mean)
        copy(row_at(table.settled, word), mean)
        copy(row_at(table.inputs, word), moved)


@kernel
def settle(table: Composition, words: WordIds, first: int, stop: int) -> None:
    """Pass the steps of `words[first:stop]` on to their parts."""
    parts, offsets = table.bags
    for at in range(max(first, 0), min(stop, len(words))):
        word, steps = item(words, at), zero_row(table.parts)
        _pending(table, word, steps)
        copy(row_at(table.settled, word), row_at(table.inputs, word))
        for place in range(item(offsets, word), item(offsets, word + 1)):
            part = item(parts, place)
            add_scaled(row_at(table.parts, part), load_splat(table.shares, part), steps)


@inlined
def _pending(table: Composition, word: int, steps: Row) -> None:
    copy(steps, row_at(table.inputs, word))
    add_scaled(steps, splat(-1), row_at(table.settled, word))


@inlined
def enter(table: Composition | None, centres: WordIds, window: int) -> None:
    """Compose the word that comes within reach at this window."""
    if table is not None:
        compose(table, centres, window + table.reach, window + table.reach + 1)


@inlined
def leave(table: Composition | None, centres: WordIds, window: int) -> None:
    """Settle the word that no window after this one can reach."""
    if table is not None:
        settle(table, centres, window - table.reach, window - table.reach + 1)


@contextmanager
def edges_composed(table: Composition | None, windows: Windows) -> Iterator[None]:
    """Do for the words at both ends of the windows what `enter` and `leave` do not."""
    if table is None:
        yield
        return
    centres, (contexts, offsets) = windows
    reach = min(table.reach, len(centres))
    ends = centres[:reach], centres[-reach:]
    beyond = contexts[: offsets[reach]], contexts[offsets[-1 - reach] :]
    words = np.unique(np.concatenate([*ends, *beyond]))
    compose(table, words, 0, len(words))
    yield
    settle(table, words, 0, len(words))
