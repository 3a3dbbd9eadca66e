"""A corpus tokenised once, as word ids in a temporary file, so that epochs never touch strings."""

import mmap
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO, TypeAlias

import numpy as np

from wordknit.errors import InputError, excerpt
from wordknit.progress import Bar
from wordknit.runtime.batches import batches_of
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.text.sentences import pieces
from wordknit.text.tokens import tokenize
from wordknit.words.data.indexer import BOUNDARY, LONGEST_TEXT, Stream, WordIndexer

Texts: TypeAlias = Iterable[str | Sequence[str]]  # each a text, or a list of ready tokens

DROPPED = -2

_BLOCK = 1 << 19  # word ids held in memory at once


class WordStream:
    """Every word of a corpus in order, as its row in `words`.

    With several processes it holds this one's shard, while `words` and `counts` are of them all.
    """

    def __init__(self, file: IO[bytes], documents: Texts, simplify: bool, cluster: Cluster) -> None:
        self._file, self.cluster = file, cluster
        indexer = WordIndexer(partial(tokenize, simplify=True) if simplify else tokenize)
        with Bar("words: reading", "words") as bar:
            for ids in _encode(documents, indexer):
                bar.advance(file.write(ids) // 4)
        self._file.flush()
        self._length, self.words = file.tell() // 4, list(indexer.ids)
        if cluster.size > 1:
            self.keep(sorted(set().union(*cluster.all_gather(self.words))))
        else:
            self._recount(self.words)

    def __len__(self) -> int:
        """Count the words and the boundaries."""
        return self._length

    def keep(self, words: list[str]) -> None:
        """Make `words` the vocabulary, whether they occur or not, and drop all others."""
        rows = {word: row for row, word in enumerate(words)}
        new_ids = np.array([*(rows.get(word, DROPPED) for word in self.words), BOUNDARY], "i4")
        self.rewrite(words, new_ids.take)

    def rewrite(self, words: list[str], change: Callable[[Stream], Stream]) -> None:
        """Have `change` turn each block into rows of `words`, or DROPPED."""
        written = 0
        for block in self.blocks():
            ids = change(block)
            self._file.seek(written)
            written += self._file.write(ids[ids != DROPPED].data)
        self._file.seek(written)
        self._recount(words)

    def blocks(self) -> Iterator[Stream]:
        """Yield the stream in pieces, which end with a line unless it is longer than they are."""
        start = 0
        while start < len(self):
            self._file.seek(4 * start)
            block = np.frombuffer(self._file.read(4 * min(_BLOCK, len(self) - start)), np.int32)
            block = block[: len(block) - np.argmax(block[::-1] == BOUNDARY)]
            start += len(block)
            yield block

    def mapped(self) -> Stream:
        """Map the whole stream. What is read through the array is let go with the array."""
        pages = mmap.mmap(self._file.fileno(), 4 * len(self), access=mmap.ACCESS_READ)
        return np.frombuffer(pages, np.int32)

    def _recount(self, words: list[str]) -> None:
        self._file.flush()
        self._length = self._file.tell() // 4
        counts = np.zeros(len(words) + 1, np.int64)  # the boundary's is last
        for block in self.blocks():
            np.add.at(counts, block, 1)
        self.words, self.counts = words, self.cluster.all_reduce(counts[:-1]).astype(np.int64)


def _encode(documents: Texts, indexer: WordIndexer) -> Iterator[memoryview]:
    for is_text, run in groupby(documents, key=lambda document: isinstance(document, str)):
        if is_text:  # each on a line, in pieces as long as the indexer takes
            for batch in batches_of(map(str, run), lambda text: len(text) + 1, LONGEST_TEXT // 2):
                for piece in pieces("\n".join([*batch, ""]), LONGEST_TEXT):
                    yield indexer.encode(piece).data
        else:
            yield from (_encode_tokens(tokens, indexer) for tokens in run)


def _encode_tokens(tokens: Iterable[str], indexer: WordIndexer) -> memoryview:
    try:
        return memoryview(array("i", [*map(indexer.ids.__getitem__, tokens), BOUNDARY]))
    except TypeError as error:
        raise InputError(
            f"A document must be text or a flat list of tokens, not {excerpt(str(tokens))}."
        ) from error


@contextmanager
def word_stream(
    documents: Texts, simplify: bool = False, cluster: Cluster = ALONE
) -> Iterator[WordStream]:
    """Read `documents` exactly once."""
    with TemporaryFile() as file:
        yield WordStream(file, documents, simplify, cluster)
