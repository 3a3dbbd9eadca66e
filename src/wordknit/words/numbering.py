"""Turning text into word numbers quickly.

A kernel cuts the text at ASCII spaces and looks each chunk up by its hash. Only a chunk that it has
not met before goes through `tokenize`, which thus stays the one definition of a word.
"""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from wordknit.compute.jit import inlined, kernel
from wordknit.compute.random import below, random_bits
from wordknit.text.tokens import tokenize

BOUNDARY = -1  # stands after each line; no window reaches across it
LONGEST_TEXT = 1 << 19

_SLOTS = 1 << 21
# Past either limit the chunks are forgotten, so that memory follows the vocabulary alone.
_MOST_CHUNKS = _SLOTS // 2
_MOST_SPELLED_WORDS = 1 << 23
_LINE_END = 0  # the chunk that spells a boundary
_SPACE, _NEWLINE, _RETURN = b" \n\r"
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class Numbering:
    """Numbers words in the order they are first seen."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}
        self._forget_chunks()

    def of_tokens(self, tokens: Iterable[str]) -> list[int]:
        words = self.words
        return [words.setdefault(token, len(words)) for token in tokens]

    def of_text(self, text: str) -> NDArray[np.int32]:
        """Return the numbers of the words and line ends of up to LONGEST_TEXT characters."""
        if len(self._edges) > _MOST_CHUNKS or len(self._spellings) > _MOST_SPELLED_WORDS:
            self._forget_chunks()
        data = text.encode(errors="replace") + b" "
        chunks, new_spans = np.empty(len(text), np.int32), np.empty((len(text), 2), np.int32)
        found, new = _find_chunks(
            np.frombuffer(data, np.uint8), self._slots, len(self._edges) - 1, chunks, new_spans
        )
        for start, stop in new_spans[:new].tolist():
            self._spellings.extend(self.of_tokens(tokenize(data[start:stop].decode())))
            self._edges.append(len(self._spellings))
        edges, chunks = np.frombuffer(self._edges, np.int32), chunks[:found]
        numbers = np.empty((edges[chunks + 1] - edges[chunks]).sum(), np.int32)
        _spell(chunks, edges, np.frombuffer(self._spellings, np.int32), numbers)
        return numbers

    def _forget_chunks(self) -> None:
        self._slots = np.zeros((_SLOTS, 2), np.uint64)  # a hash, and the number of its chunk
        # The words of chunk i are spellings[edges[i]:edges[i + 1]].
        self._spellings, self._edges = array("i", [BOUNDARY]), array("i", [0, 1])


@kernel
def _find_chunks(
    data: NDArray[np.uint8],
    slots: NDArray[np.uint64],
    known: int,
    chunks: NDArray[np.int32],
    new_spans: NDArray[np.int32],
) -> tuple[int, int]:
    """Fill in the number of each chunk, and the bytes of each new one. Return both counts.

    Chunks are told apart by 64 bits of hash: a full table confuses two once in 30 million fills.
    """
    found = new = start = 0
    digest = _FNV_START
    for at in range(len(data)):
        byte = data[at]
        if byte > _SPACE:
            is_capital = np.uint8(byte - 65) < 26  # folded here, to leave fewer chunks to tokenise
            digest = (digest ^ np.uint64(byte | is_capital << 5)) * _FNV_PRIME
            continue
        if at > start:
            slot = _slot_of(digest, slots)
            if slots[slot, 1] == 0:
                slots[slot, 0], slots[slot, 1] = digest, known + new
                new_spans[new, 0], new_spans[new, 1] = start, at
                new += 1
            chunks[found] = slots[slot, 1]
            found += 1
        if byte in (_NEWLINE, _RETURN) and (found == 0 or chunks[found - 1] != _LINE_END):
            chunks[found] = _LINE_END
            found += 1
        start, digest = at + 1, _FNV_START
    return found, new


@inlined
def _slot_of(digest: np.uint64, slots: NDArray[np.uint64]) -> int:
    """Return the slot that holds `digest`, or the empty one where it belongs."""
    slot = below(random_bits(digest, 0), _SLOTS)
    while slots[slot, 0] != digest and slots[slot, 1] != 0:
        slot = (slot + 1) % _SLOTS
    return slot


@kernel
def _spell(
    chunks: NDArray[np.int32],
    edges: NDArray[np.int32],
    spellings: NDArray[np.int32],
    numbers: NDArray[np.int32],
) -> None:
    written = 0
    for chunk in chunks:
        for at in range(edges[chunk], edges[chunk + 1]):
            numbers[written] = spellings[at]
            written += 1
