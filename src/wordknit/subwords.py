"""Word vectors with character n-grams, which give a vector to a word that was never seen.

The n-grams are hashed just as fastText does it, so that models can pass between the two.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordknit.nearest import Matrix
from wordknit.vectors import Vectors

_FNV_START, _FNV_PRIME = 2_166_136_261, np.uint32(16_777_619)
_END_OF_LINE = b"</s>"  # a word to fastText, without n-grams
_WORDS_AT_ONCE = 50_000


def spelled(words: Sequence[str]) -> list[bytes]:
    return [str(word).encode(errors="replace") for word in words]


class NgramHasher(NamedTuple):
    """A word's n-grams are those of `<word>`, and each falls into one of `buckets`."""

    shortest: int
    longest: int
    buckets: int

    def bags(self, words: Sequence[bytes]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Return the buckets of all the words' n-grams in a row, and how many each word has."""
        starts = range(0, max(len(words), 1), _WORDS_AT_ONCE)
        blocks = [self._bags(words[start : start + _WORDS_AT_ONCE]) for start in starts]
        buckets, sizes = map(np.concatenate, zip(*blocks, strict=True))
        return buckets, sizes

    def _bags(self, words: Sequence[bytes]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Run FNV-1a from every character at once, a character further in each round."""
        marked = [b"" if word == _END_OF_LINE else b"<%b>" % word for word in words]
        text = np.frombuffer(b"".join(marked), np.int8)  # signed, as fastText's hash has them
        starts = np.flatnonzero(text >= -64)  # of the characters: other bytes continue one
        widths = np.diff(starts, append=len(text))
        edges = np.searchsorted(starts, np.cumsum([0, *map(len, marked)]))
        owners = np.repeat(np.arange(len(words)), np.diff(edges))
        firsts = np.arange(len(starts))
        left = edges[owners + 1] - firsts  # characters up to the word's end
        hashes = np.full((self.longest + 1, len(starts)), _FNV_START, np.uint32)
        for length in range(1, self.longest + 1):
            last, digest = np.minimum(firsts + length, len(starts)) - 1, hashes[length]
            digest[:] = hashes[length - 1]
            for byte in range(widths.max(initial=0)):
                at = np.flatnonzero(widths[last] > byte)
                digest[at] = (digest[at] ^ text[starts[last[at]] + byte].astype("u4")) * _FNV_PRIME
        lengths = np.arange(self.longest + 1)
        is_ngram = (lengths >= max(self.shortest, 1)) & (lengths <= left[:, None])
        is_ngram[:, 1] &= (firsts > edges[owners]) & (left > 1)  # neither bracket counts alone
        sizes = np.bincount(owners, is_ngram.sum(axis=1), len(words)).astype(np.int64)
        return hashes.T[is_ngram] % np.uint32(self.buckets), sizes


class NgramTable(NamedTuple):
    """Row i of `matrix` belongs to the bucket `used[i]`. Any other bucket's vector is zero."""

    hasher: NgramHasher
    used: NDArray[np.uint32]  # in order
    matrix: Matrix

    def summed(self, words: Sequence[bytes]) -> tuple[Matrix, Matrix]:
        """Return the sum of each word's n-grams, and a column with their number."""
        from scipy.sparse import csr_array

        buckets, sizes = self.hasher.bags(words)
        rows = np.searchsorted(self.used, buckets)
        is_used = rows < len(self.used)
        is_used[is_used] = self.used[rows[is_used]] == buckets[is_used]
        offsets = np.append(0, np.cumsum(is_used))[np.append(0, np.cumsum(sizes))]
        cells = np.ones(offsets[-1], np.float32), rows[is_used], offsets
        sums = csr_array(cells, shape=(len(words), len(self.used))) @ self.matrix
        return sums, sizes[:, None].astype(np.float32)

    def composed(self, words: Sequence[bytes], own_rows: Matrix) -> Matrix:
        """Return the mean of each word's own row and its n-grams."""
        sums, sizes = self.summed(words)
        sums += own_rows
        sums /= sizes + 1
        return sums


class SubwordVectors(Vectors):
    """Any other word than the keys has a vector too: the mean of its n-grams."""

    def __init__(self, keys: Sequence[str], matrix: ArrayLike, ngrams: NgramTable) -> None:
        super().__init__(keys, matrix)
        self.ngrams = ngrams

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} keys with subwords, dim {self.dim}>"

    def own_rows(self) -> Matrix:
        """Undo `NgramTable.composed`."""
        sums, sizes = self.ngrams.summed(spelled(self.keys))
        return self.matrix * (sizes + 1) - sums

    def unseen(self, key: Any) -> Matrix | None:
        if not isinstance(key, str):
            return None
        [total], [size] = self.ngrams.summed(spelled([key]))
        return total / size if total.any() else None
