"""A corpus tokenised once: word numbers in a temporary file, so that epochs never touch strings."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from wordknit.progress import Bar
from wordknit.text.sentences import pieces
from wordknit.words.numbering import BOUNDARY, LONGEST_TEXT, Numbering

_DROPPED = -2
_BLOCK = 1 << 22  # word numbers held in memory at once


class WordStream:
    """Every word of a corpus in order, as its row in `words`."""

    def __init__(self, file: IO[bytes], documents: Iterable[str | Sequence[str]]) -> None:
        self._file = file
        numbering = Numbering()
        with Bar("words: reading", "words") as bar:
            for numbers in _numbered(documents, numbering):
                bar.advance(file.write(numbers) // 4)
        self._length = file.tell() // 4
        self.words = list(numbering.words)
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

    def _blocks(self) -> Iterator[NDArray[np.int32]]:
        for start in range(0, self._length, _BLOCK):
            self._file.seek(4 * start)
            yield np.frombuffer(self._file.read(4 * min(_BLOCK, self._length - start)), np.int32)


def _numbered(
    documents: Iterable[str | Sequence[str]], numbering: Numbering
) -> Iterator[memoryview]:
    for is_text, run in groupby(documents, key=lambda document: isinstance(document, str)):
        if is_text:
            yield from (numbering.of_text(text).data for text in _joined(map(str, run)))
        else:
            yield from (
                memoryview(array("i", [*numbering.of_tokens(tokens), BOUNDARY])) for tokens in run
            )


def _joined(texts: Iterable[str]) -> Iterator[str]:
    """Put each text on a line of its own, in pieces as long as `Numbering` takes."""
    waiting: list[str] = []
    size = 0
    for text in texts:
        waiting += [text, "\n"]
        size += len(text) + 1
        if size >= LONGEST_TEXT // 2:
            yield from pieces("".join(waiting), LONGEST_TEXT)
            waiting, size = [], 0
    yield "".join(waiting)


@contextmanager
def word_stream(documents: Iterable[str | Sequence[str]]) -> Iterator[WordStream]:
    """Read `documents`, each a text or a list of ready tokens, exactly once."""
    with TemporaryFile() as file:
        yield WordStream(file, documents)
