"""Counter-based random numbers for kernels.

A draw is a function of a key and a counter, so it does not depend on which thread makes it or on
how the work was cut into chunks.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel

AliasTable: TypeAlias = NDArray[np.uint32]

_LOW_HALF = np.uint64(2**32 - 1)
_HALF = np.uint64(32)


def new_key(generator: np.random.Generator) -> np.uint64:
    return generator.integers(2**64, dtype=np.uint64)


@inlined
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return output number `counter` of the SplitMix64 generator that starts at `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, bound: int) -> int:
    """Turn the upper half of `bits` into a whole number under `bound`."""
    return np.int64(((bits >> _HALF) * np.uint64(bound)) >> _HALF)  # type: ignore[return-value]


@inlined
def happens(bits: np.uint64, threshold: np.uint32) -> bool:
    """Decide an event by the lower half of `bits`. See `as_thresholds`."""
    return bool(bits & _LOW_HALF <= threshold)


def as_thresholds(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]:
    return (np.clip(probabilities, 0, 1) * (2**32 - 1)).astype(np.uint32)


def alias_table(weights: NDArray[np.float64]) -> AliasTable:
    """Build Walker's alias table, from which `draw` picks an index in proportion to its weight.

    Row i holds the threshold for keeping i, and the index to take instead.
    """
    shares = weights * (len(weights) / weights.sum())
    aliases = np.arange(len(weights), dtype=np.uint32)
    _pair_up(shares, np.flatnonzero(shares < 1), np.flatnonzero(shares >= 1), aliases)
    return np.column_stack([as_thresholds(shares), aliases])


@kernel
def _pair_up(
    shares: NDArray[np.float64],
    small: NDArray[np.intp],
    large: NDArray[np.intp],
    aliases: NDArray[np.uint32],
) -> None:
    """Top up each small share from a large one. A donor left short is topped up next."""
    small_left, large_left = len(small), len(large)
    while small_left and large_left:
        taker, donor = small[small_left - 1], large[large_left - 1]
        aliases[taker] = donor
        shares[donor] -= 1 - shares[taker]
        if shares[donor] < 1:
            small[small_left - 1] = donor
            large_left -= 1
        else:
            small_left -= 1


@inlined
def draw(table: AliasTable, bits: np.uint64) -> int:
    row = below(bits, len(table))
    alias = np.int64(table[row, 1])
    return row if happens(bits, table[row, 0]) else alias  # type: ignore[return-value]
