"""A corpus tokenised once: word numbers in a temporary file, so that epochs never touch strings."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from wordknit.progress import Bar
from wordknit.text.sentences import pieces
from wordknit.text.tokens import tokenize

BOUNDARY = -1  # stands after each line; no window reaches across it

_DROPPED = -2
_BOUNDARY_BYTES = array("i", [BOUNDARY]).tobytes()
_BLOCK = 1 << 22  # word numbers held in memory at once
_LONGEST_PIECE = 1 << 20
_LONGEST_CACHED_CHUNK = 32
_MOST_CACHED_CHUNKS = 1 << 20


class _Numbering(dict[str, int]):
    """Numbers words in the order they are first seen."""

    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number

    def pack(self, words: Iterable[str]) -> bytes:
        return array("i", map(self.__getitem__, words)).tobytes()


class _ChunkCache(dict[str, bytes]):
    """The word numbers of each chunk between spaces. Most chunks recur, and cost one look-up."""

    def __init__(self, numbering: _Numbering) -> None:
        self._numbering = numbering

    def __missing__(self, chunk: str) -> bytes:
        packed = self._numbering.pack(tokenize(chunk))
        if len(chunk) <= _LONGEST_CACHED_CHUNK and len(self) < _MOST_CACHED_CHUNKS:
            self[chunk] = packed
        return packed


class WordStream:
    """Every word of a corpus in order, as its row in `words`."""

    def __init__(self, file: IO[bytes], documents: Iterable[str | Sequence[str]]) -> None:
        self._file = file
        numbering = _Numbering()
        cache = _ChunkCache(numbering)
        with Bar("words: reading", "words") as bar:
            for document in documents:
                start = file.tell()
                if isinstance(document, str):
                    self._write_text(document, cache)
                else:
                    file.write(numbering.pack(document) + _BOUNDARY_BYTES)
                bar.advance((file.tell() - start) // 4)
        self._length = file.tell() // 4
        self.words = list(numbering)
        self.counts = np.zeros(len(self.words), np.int64)
        for block in self._blocks():
            self.counts += np.bincount(block[block != BOUNDARY], minlength=len(self.words))

    def drop_rare(self, min_count: int) -> None:
        """Remove the words seen fewer than `min_count` times, and put the most frequent first."""
        kept = np.argsort(-self.counts, kind="stable")[: np.sum(self.counts >= min_count)]
        renumbered = np.full(len(self.words) + 1, _DROPPED, np.int32)
        renumbered[kept] = np.arange(len(kept))
        renumbered[BOUNDARY] = BOUNDARY
        written = 0
        for block in self._blocks():
            numbers = renumbered[block]
            self._file.seek(written)
            written += self._file.write(numbers[numbers != _DROPPED].data)
        self._length = written // 4
        self.words = [self.words[row] for row in kept]
        self.counts = self.counts[kept]

    def numbers(self) -> NDArray[np.int32]:
        """Map the word numbers and boundaries into memory."""
        self._file.flush()
        return np.asarray(np.memmap(self._file, np.int32, "r", shape=self._length))

    def _write_text(self, text: str, cache: _ChunkCache) -> None:
        for line in text.splitlines():
            for piece in pieces(line, _LONGEST_PIECE):
                self._file.write(b"".join(map(cache.__getitem__, piece.split())))
            if line:
                self._file.write(_BOUNDARY_BYTES)

    def _blocks(self) -> Iterator[NDArray[np.int32]]:
        for start in range(0, self._length, _BLOCK):
            self._file.seek(4 * start)
            yield np.frombuffer(self._file.read(4 * min(_BLOCK, self._length - start)), np.int32)


@contextmanager
def word_stream(documents: Iterable[str | Sequence[str]]) -> Iterator[WordStream]:
    """Read `documents`, each a text or a list of ready tokens, exactly once."""
    with TemporaryFile() as file:
        yield WordStream(file, documents)
