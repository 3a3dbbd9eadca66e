"""A corpus tokenised once: word numbers in a temporary file, so that epochs never touch strings."""

import mmap
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import InputError, excerpt
from wordknit.progress import Bar
from wordknit.runtime.batches import batches_of
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.text.sentences import pieces
from wordknit.text.tokens import tokenize
from wordknit.words.numbering import BOUNDARY, LONGEST_TEXT, Numbering

DROPPED = -2

_BLOCK = 1 << 19  # word numbers held in memory at once


class WordStream:
    """Every word of a corpus in order, as its row in `words`.

    With several processes it holds this one's shard, while `words` and `counts` are of them all.
    """

    def __init__(
        self,
        file: IO[bytes],
        documents: Iterable[str | Sequence[str]],
        simplify: bool,
        cluster: Cluster,
    ) -> None:
        self._file, self.cluster = file, cluster
        numbering = Numbering(partial(tokenize, simplify=True) if simplify else tokenize)
        with Bar("words: reading", "words") as bar:
            for numbers in _numbered(documents, numbering):
                bar.advance(file.write(numbers) // 4)
        self._file.flush()
        self._length, self.words = file.tell() // 4, list(numbering.words)
        if cluster.size > 1:
            self.keep(sorted(set().union(*cluster.gathered(self.words))))
        else:
            self._recount(self.words)

    def __len__(self) -> int:
        """Count the words and the boundaries."""
        return self._length

    def keep(self, words: list[str]) -> None:
        """Number `words` in their order, whether they occur or not, and drop all others."""
        rows = {word: row for row, word in enumerate(words)}
        renumbered = np.array([*(rows.get(word, DROPPED) for word in self.words), BOUNDARY], "i4")
        self.rewrite(words, renumbered.take)

    def rewrite(
        self, words: list[str], change: Callable[[NDArray[np.int32]], NDArray[np.int32]]
    ) -> None:
        """Have `change` turn each block into rows of `words`, or DROPPED."""
        written = 0
        for block in self.blocks():
            numbers = change(block)
            self._file.seek(written)
            written += self._file.write(numbers[numbers != DROPPED].data)
        self._file.seek(written)
        self._recount(words)

    def blocks(self) -> Iterator[NDArray[np.int32]]:
        """Yield the stream in pieces, which end with a line unless it is longer than they are."""
        start = 0
        while start < len(self):
            self._file.seek(4 * start)
            block = np.frombuffer(self._file.read(4 * min(_BLOCK, len(self) - start)), np.int32)
            block = block[: len(block) - np.argmax(block[::-1] == BOUNDARY)]
            start += len(block)
            yield block

    def mapped(self) -> NDArray[np.int32]:
        """Map the whole stream. What is read through the array is let go with the array."""
        pages = mmap.mmap(self._file.fileno(), 4 * len(self), access=mmap.ACCESS_READ)
        return np.frombuffer(pages, np.int32)

    def _recount(self, words: list[str]) -> None:
        self._file.flush()
        self._length = self._file.tell() // 4
        counts = np.zeros(len(words) + 1, np.int64)  # the boundary's is last
        for block in self.blocks():
            np.add.at(counts, block, 1)
        self.words, self.counts = words, self.cluster.summed(counts[:-1]).astype(np.int64)


def _numbered(
    documents: Iterable[str | Sequence[str]], numbering: Numbering
) -> Iterator[memoryview]:
    for is_text, run in groupby(documents, key=lambda document: isinstance(document, str)):
        if is_text:
            yield from (numbering.of_text(text).data for text in _joined(map(str, run)))
        else:
            yield from (_of_tokens(tokens, numbering) for tokens in run)


def _of_tokens(tokens: Iterable[str], numbering: Numbering) -> memoryview:
    try:
        return memoryview(array("i", [*numbering.of_tokens(tokens), BOUNDARY]))
    except TypeError as error:
        raise InputError(
            f"A document must be text or a flat list of tokens, not {excerpt(str(tokens))}."
        ) from error


def _joined(texts: Iterable[str]) -> Iterator[str]:
    """Put each text on a line of its own, in pieces as long as `Numbering` takes."""
    for batch in batches_of(texts, lambda text: len(text) + 1, LONGEST_TEXT // 2):
        yield from pieces("\n".join([*batch, ""]), LONGEST_TEXT)


@contextmanager
def word_stream(
    documents: Iterable[str | Sequence[str]], simplify: bool = False, cluster: Cluster = ALONE
) -> Iterator[WordStream]:
    """Read `documents`, each a text or a list of ready tokens, exactly once."""
    with TemporaryFile() as file:
        yield WordStream(file, documents, simplify, cluster)
