"""The tables that subword training works on, from the start of a run to its vectors."""

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.rows import rows_of
from wordknit.kernels.tables import uniform_table, zero_table
from wordknit.runtime.memory import check_memory
from wordknit.settings.words import WordSettings
from wordknit.subwords import NgramHasher, NgramTable, SubwordVectors, spelled
from wordknit.vectors import Vectors
from wordknit.words.data.windows import Bags
from wordknit.words.kernels.subwords import Composition, compose
from wordknit.words.kernels.types import Weights

_ROWS_AT_ONCE = 4_096


class SubwordTables:
    """`parts` has a row for each word, and then one for each bucket that those words use."""

    def __init__(
        self,
        words: list[str],
        settings: WordSettings,
        start: Vectors | None,
        generator: np.random.Generator,
    ) -> None:
        self._settings, dim = settings, settings.dim
        self._hasher = NgramHasher(settings.min_ngram, settings.max_ngram, settings.buckets)
        buckets, sizes = self._hasher.bags(spelled(words))
        self._used, rows = np.unique(buckets, return_inverse=True)
        firsts = np.cumsum(sizes) - sizes
        bags = np.insert(rows + len(words), firsts, np.arange(len(words))).astype(np.uint32)
        self._bags = Bags(bags, np.append(0, np.cumsum(sizes + 1)).astype(np.uint32))
        check_memory(
            4 * dim * (len(self._used) + 4 * len(words)),
            f"Training {len(self._used):,} n-grams of dim {dim:,}",
            "Lower words.buckets or words.dim, or raise words.min_count.",
        )
        self.parts = uniform_table(len(words) + len(self._used), dim, 1 / dim, generator)
        self.settled = zero_table(len(words), dim)
        if isinstance(start, SubwordVectors):
            self.parts[: len(start), :dim] = start.own_rows()
            known = len(words) + np.searchsorted(self._used, start.ngrams.used)
            self.parts[known, :dim] = start.ngrams.matrix

    def describe(self) -> str:
        megabytes = -(-4 * len(self._used) * self._settings.dim // 10**6)
        return f"{len(self._used):,} buckets of character n-grams, which take {megabytes:,} MB"

    def composition(
        self, weights: Weights, frequencies: NDArray[np.float64], threads: int
    ) -> Composition:
        """`weights.inputs` then only holds the words' vectors while they are in a window.

        The words in all threads' windows push an n-gram before any of them sees it move. Where
        several of them usually have it, as ids with one prefix do, their steps are averaged.
        """
        window, (members, offsets) = self._settings.window, self._bags
        uses = np.bincount(members, np.repeat(frequencies, np.diff(offsets)))
        shares = 1 / np.maximum(uses * (2 * window + 1) * threads, 1)
        shares[: len(self.settled)] = 1
        weights.inputs[:] = 0
        tables = weights.inputs, self.settled, self.parts
        inputs, settled, parts = (rows_of(table, weights.dim) for table in tables)
        table = Composition(inputs, settled, parts, self._bags, shares.astype(np.float32), window)
        # A thread that met another's first composing would take the whole vector for a step.
        compose(table, np.arange(len(inputs), dtype=np.uint32), 0, len(inputs))
        return table

    def vectors(self, words: list[str], order: NDArray[np.intp]) -> SubwordVectors:
        """End the training. The n-grams lose their padding in place, to spare a second table."""
        dim = self._settings.dim
        own_rows, padded = self.parts[order, :dim], self.parts[len(words) :, :dim]
        matrix = self.parts.reshape(-1)[: padded.size].reshape(padded.shape)
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            matrix[start : start + _ROWS_AT_ONCE] = padded[start : start + _ROWS_AT_ONCE]
        ngrams = NgramTable(self._hasher, self._used, matrix)
        return SubwordVectors(words, ngrams.composed(spelled(words), own_rows), ngrams)
