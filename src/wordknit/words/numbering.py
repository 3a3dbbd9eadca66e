"""Turning text into word numbers quickly.

A kernel cuts the text at ASCII spaces and punctuation, and looks each chunk up by its hash. Only a
chunk that it has not met before goes through `tokenize`, which stays the one definition of a word.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from string import punctuation

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel

BOUNDARY = -1  # stands after each line; no window reaches across it
LONGEST_TEXT = 1 << 19

_SLOT_BITS = 21
_SLOTS = 1 << _SLOT_BITS
# Past either limit the chunks are forgotten, so that memory follows the vocabulary alone.
_MOST_CHUNKS = _SLOTS // 2
_MOST_SPELLED_WORDS = 1 << 23
_LINE_END = 0  # the chunk that spells a boundary, and its hash
_NEWLINE = ord("\n")
_HASH_START, _HASH_FACTOR = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)


def _cutting_table() -> NDArray[np.uint8]:
    """Map a byte and the one before it to the byte in lower case, or to 0 where a chunk ends."""
    table = np.tile(np.frombuffer(bytes(range(256)).lower(), np.uint8), (256, 1))
    table[:, : ord(" ") + 1] = 0
    # `tokenize` decides on what can join a word: "don't", "3.14", and anything beyond ASCII.
    table[:128, [ord(mark) for mark in punctuation if mark not in "'_"]] = 0
    table[ord("0") : ord("9") + 1, list(b".,")] = list(b".,")
    return table


_CUTTING = _cutting_table()


class Numbering:
    """Numbers words in the order they are first seen."""

    def __init__(self, tokenize: Callable[[str], list[str]]) -> None:
        self.words: dict[str, int] = defaultdict(count().__next__)
        self._tokenize = tokenize
        self._hashes = np.empty(LONGEST_TEXT + 2, np.uint64)
        self._stops = np.empty(LONGEST_TEXT + 2, np.uint32)
        self._forget_chunks()

    def of_tokens(self, tokens: Iterable[str]) -> Iterator[int]:
        return map(self.words.__getitem__, tokens)

    def of_text(self, text: str) -> NDArray[np.int32]:
        """Return the numbers of the words and line ends of up to LONGEST_TEXT characters."""
        if len(self._edges) > _MOST_CHUNKS or len(self._spellings) > _MOST_SPELLED_WORDS:
            self._forget_chunks()
        data = np.frombuffer(f" {text} ".encode(errors="replace").replace(b"\r", b"\n"), np.uint8)
        found = _hash_chunks(data, _CUTTING, self._hashes, self._stops)
        chunks, unseen = np.empty(found, np.uint32), np.empty_like(data)
        known = len(self._edges) - 1
        size = _look_up(data, self._hashes, self._stops, self._slots, known, chunks, unseen)
        spellings, edges, number = self._spellings, self._edges, self.words.__getitem__
        for chunk in unseen[:size].tobytes().decode().split("\n")[:-1]:
            spellings.extend(map(number, self._tokenize(chunk)))
            edges.append(len(spellings))
        known_chunks = np.frombuffer(edges, np.uint32), np.frombuffer(spellings, np.int32)
        numbers = np.empty(_count_words(chunks, known_chunks[0]), np.int32)
        _spell(chunks, *known_chunks, numbers)
        return numbers

    def _forget_chunks(self) -> None:
        self._slots = np.zeros((_SLOTS, 2), np.uint64)  # a hash, and the number of its chunk
        # The words of chunk i are spellings[edges[i]:edges[i + 1]].
        self._spellings, self._edges = array("i", [BOUNDARY]), array("I", [0, 1])


@kernel
def _hash_chunks(
    data: NDArray[np.uint8],
    cutting: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    stops: NDArray[np.uint32],
) -> int:
    """Fill in the hash and the end of each chunk and line end, and return how many there are.

    Results are written at every byte, and kept where a chunk ends: no branch could be predicted.
    """
    found, digest, inside = 0, _HASH_START, False
    for at in range(1, len(data)):
        byte = cutting[data[at - 1], data[at]]
        hashes[np.uint32(found)], stops[np.uint32(found)] = digest, at
        found += inside & (byte == 0)
        inside = byte != 0
        mixed = ((digest ^ np.uint64(byte)) ^ (digest >> np.uint64(32))) * _HASH_FACTOR
        digest = mixed if inside else _HASH_START
        if data[at] == _NEWLINE and (found == 0 or hashes[found - 1] != _LINE_END):
            hashes[found] = _LINE_END
            found += 1
    return found


@kernel
def _look_up(
    data: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    stops: NDArray[np.uint32],
    slots: NDArray[np.uint64],
    known: int,
    chunks: NDArray[np.uint32],
    unseen: NDArray[np.uint8],
) -> int:
    """Fill in each chunk's number, and a line of `unseen` for each new one. Return its length.

    Chunks are told apart by 64 bits of hash: a full table confuses two once in 30 million fills.
    """
    size = 0
    for i in range(len(chunks)):
        if hashes[i] == _LINE_END:
            chunks[i] = _LINE_END
            continue
        slot = _slot_of(hashes[i], slots)
        if slots[slot, 1] == 0:
            slots[slot, 0], slots[slot, 1] = hashes[i], known
            known += 1
            start = np.int64(stops[i]) - 1
            while _CUTTING[data[start - 2], data[start - 1]] != 0:
                start -= 1
            for at in range(start, stops[i]):
                unseen[size] = data[at]
                size += 1
            unseen[size] = _NEWLINE
            size += 1
        chunks[i] = slots[slot, 1]
    return size


@inlined
def _slot_of(digest: np.uint64, slots: NDArray[np.uint64]) -> np.uint64:
    """Return the slot that holds `digest`, or the empty one where it belongs."""
    slot = digest >> np.uint64(64 - _SLOT_BITS)
    while slots[slot, 0] != digest and slots[slot, 1] != 0:
        slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
    return slot


@kernel
def _count_words(chunks: NDArray[np.uint32], edges: NDArray[np.uint32]) -> int:
    words = np.int64(0)
    for chunk in chunks:
        words += np.int64(edges[chunk + 1]) - np.int64(edges[chunk])
    return int(words)


@kernel
def _spell(
    chunks: NDArray[np.uint32],
    edges: NDArray[np.uint32],
    spellings: NDArray[np.int32],
    numbers: NDArray[np.int32],
) -> None:
    written = 0
    for chunk in chunks:
        at, stop = edges[chunk], edges[chunk + 1]
        while at < stop:  # a `for` would be compiled for long runs, and most are one word
            numbers[np.uint32(written)] = spellings[at]
            at, written = np.uint32(at + 1), written + 1
