"""A corpus as passages of neighbouring sentences, kept on disk and read in any order."""

import gzip
import json
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from wordknit.corpus import Document
from wordknit.progress import Bar
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.text.characters import well_formed
from wordknit.text.sentences import next_sentence_start, pieces

_PASSAGE_CHARACTERS = 2_000
_PASSAGES_PER_HELD_OUT = 20
_MOST_HELD_OUT = 100
_SAVED = "passages.jsonl.gz"


class Passages:
    def __init__(
        self, file: IO[bytes], offsets: NDArray[np.int64], characters: int, holds_out: bool
    ) -> None:
        self._file, self._offsets, self.characters = file, offsets, characters
        held = min(len(self) // _PASSAGES_PER_HELD_OUT, _MOST_HELD_OUT) if holds_out else 0
        order = np.random.default_rng(0).permutation(len(self))
        self.held_out, self.for_training = order[:held], np.sort(order[held:])
        self._was_read = np.zeros(len(self), bool)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> str:
        self._file.seek(self._offsets[index])
        return self._file.read(self._offsets[index + 1] - self._offsets[index]).decode()

    def count_as_trained_on(self, indices: NDArray[np.int64]) -> None:
        self._was_read[indices] = True

    def save_those_trained_on(self, folder: Path) -> None:
        """A comparison pretrains its controls on them."""
        with gzip.open(folder / _SAVED, "wt", 1, encoding="utf-8") as file:
            for index in self.for_training[self._was_read[self.for_training]]:
                file.write(json.dumps(self[index], ensure_ascii=False) + "\n")


def saved_passages(folder: Path) -> Iterator[Document]:
    with gzip.open(folder / _SAVED, "rt", encoding="utf-8") as file:
        yield from (Document(json.loads(line)) for line in file)


@contextmanager
def stored_passages(
    documents: Iterable[Document],
    holds_out: bool = True,
    cluster: Cluster = ALONE,
    shared: Path | None = None,
    in_memory: bool = False,
) -> Iterator[Passages]:
    """Unless it is `in_memory`, several processes read one copy: the leader's file `shared`."""
    if in_memory or cluster.size == 1 or shared is None:
        with BytesIO() if in_memory else TemporaryFile() as file:
            yield Passages(file, *_write(file, documents), holds_out)
        return
    offsets, characters = np.empty(0, np.int64), 0
    try:
        if cluster.is_leader:
            with shared.open("wb") as copy:
                offsets, characters = _write(copy, documents)
        offsets, characters = cluster.all_gather_array(offsets)[0], cluster.broadcast(characters)
        with shared.open("rb") as copy:
            yield Passages(copy, offsets, characters, holds_out)
        cluster.barrier()
    finally:
        if cluster.is_leader:
            shared.unlink(missing_ok=True)


def _write(file: IO[bytes], documents: Iterable[Document]) -> tuple[NDArray[np.int64], int]:
    """Return where each passage starts and the last one ends, and their characters in all."""
    offsets, characters = array("q", [0]), 0
    with Bar("encoder: reading", "characters") as bar:
        for passage in split_passages(document.text for document in documents):
            offsets.append(offsets[-1] + file.write(well_formed(passage).encode()))
            characters += len(passage)
            bar.advance(len(passage))
    return np.frombuffer(offsets, np.int64), characters


def split_passages(texts: Iterable[str]) -> Iterator[str]:
    """Cut long documents between sentences, and join one-sentence documents to the next.

    A corpus with a sentence to a line thus gets its next-sentence pairs from neighbouring lines.
    """
    lone_sentences = ""
    for text in texts:
        has_several = next_sentence_start(text, 0) < len(text)
        if has_several or len(lone_sentences) + len(text) > _PASSAGE_CHARACTERS:
            yield from _cut(lone_sentences + text)
            lone_sentences = ""
        else:
            lone_sentences += text + "\n\n"
    if lone_sentences:
        yield lone_sentences


def _cut(text: str) -> Iterator[str]:
    """Yield passages of at least the usual size, so that no scrap is left over at the end."""
    edges = [0]
    while len(text) - edges[-1] >= 2 * _PASSAGE_CHARACTERS:
        edges.append(next_sentence_start(text, edges[-1] + _PASSAGE_CHARACTERS))
    for start, stop in pairwise([*edges, len(text)]):
        if start < stop:
            yield from pieces(text[start:stop], 4 * _PASSAGE_CHARACTERS)
