"""Turning text into word ids quickly.

A kernel splits the text into pretokens at ASCII spaces and punctuation, and looks each up in a hash
table. Only a new one goes through `tokenize`, which stays the one definition of a word.
"""

from array import array
from collections.abc import Callable
from string import punctuation
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.text.numbering import Numbering

Stream: TypeAlias = NDArray[np.int32]  # word ids and boundaries
_Bytes: TypeAlias = NDArray[np.uint8]
_Hashes: TypeAlias = NDArray[np.uint64]
_Indices: TypeAlias = NDArray[np.uint32]

BOUNDARY = -1  # stands after each line; no window reaches across it
LONGEST_TEXT = 1 << 19

_SLOT_BITS = 21
_SLOTS = 1 << _SLOT_BITS
# Past either limit the cache is cleared, so that memory follows the vocabulary alone.
_MOST_PRETOKENS = _SLOTS // 2
_MOST_CACHED_IDS = 1 << 23
_LINE_END = 0  # the pretoken that stands for a boundary, and its hash
_NEWLINE = ord("\n")
_HASH_START, _HASH_FACTOR = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)


def _split_table() -> _Bytes:
    """Map a byte and the one before it to the byte in lower case, or to 0 between pretokens."""
    table = np.tile(np.frombuffer(bytes(range(256)).lower(), np.uint8), (256, 1))
    table[:, : ord(" ") + 1] = 0
    # `tokenize` decides on what can join a word: "don't", "3.14", and anything beyond ASCII.
    table[:128, [ord(mark) for mark in punctuation if mark not in "'_"]] = 0
    table[ord("0") : ord("9") + 1, list(b".,")] = list(b".,")
    return table


_SPLIT_TABLE = _split_table()


class WordIndexer:
    """Gives words their ids in the order in which they are first seen."""

    def __init__(self, tokenize: Callable[[str], list[str]]) -> None:
        self.ids = Numbering[str]()
        self._tokenize = tokenize
        self._hashes = np.empty(LONGEST_TEXT + 2, np.uint64)
        self._stops = np.empty(LONGEST_TEXT + 2, np.uint32)
        self._clear_cache()

    def encode(self, text: str) -> Stream:
        """Return the ids of the words and line ends of up to LONGEST_TEXT characters."""
        if len(self._offsets) > _MOST_PRETOKENS or len(self._cached_ids) > _MOST_CACHED_IDS:
            self._clear_cache()
        data = np.frombuffer(f" {text} ".encode(errors="replace").replace(b"\r", b"\n"), np.uint8)
        found = _hash_pretokens(data, _SPLIT_TABLE, self._hashes, self._stops)
        pretokens, unseen = np.empty(found, np.uint32), np.empty_like(data)
        known = len(self._offsets) - 1
        size = _look_up(data, self._hashes, self._stops, self._slots, known, pretokens, unseen)
        cached_ids, offsets, id_of = self._cached_ids, self._offsets, self.ids.__getitem__
        for pretoken in unseen[:size].tobytes().decode().split("\n")[:-1]:
            cached_ids.extend(map(id_of, self._tokenize(pretoken)))
            offsets.append(len(cached_ids))
        cache = np.frombuffer(offsets, np.uint32), np.frombuffer(cached_ids, np.int32)
        ids = np.empty(_count_words(pretokens, cache[0]), np.int32)
        _expand(pretokens, *cache, ids)
        return ids

    def _clear_cache(self) -> None:
        self._slots = np.zeros((_SLOTS, 2), np.uint64)  # a hash, and the index of its pretoken
        # The words of pretoken i are cached_ids[offsets[i]:offsets[i + 1]].
        self._cached_ids, self._offsets = array("i", [BOUNDARY]), array("I", [0, 1])


@kernel
def _hash_pretokens(data: _Bytes, table: _Bytes, hashes: _Hashes, stops: _Indices) -> int:
    """Fill in the hash and the end of each pretoken and line end, and return how many there are.

    Results are written at every byte and kept where a pretoken ends: no branch could be predicted.
    """
    found, digest, inside = 0, _HASH_START, False
    for at in range(1, len(data)):
        byte = table[data[at - 1], data[at]]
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
    data: _Bytes,
    hashes: _Hashes,
    stops: _Indices,
    slots: _Hashes,
    known: int,
    pretokens: _Indices,
    unseen: _Bytes,
) -> int:
    """Fill in each pretoken's index, and a line of `unseen` for each new one. Return its length.

    They are told apart by 64 bits of hash: a full table confuses two once in 30 million fills.
    """
    size = 0
    for i in range(len(pretokens)):
        if hashes[i] == _LINE_END:
            pretokens[i] = _LINE_END
            continue
        slot = _slot_of(hashes[i], slots)
        if slots[slot, 1] == 0:
            slots[slot, 0], slots[slot, 1] = hashes[i], known
            known += 1
            start = np.int64(stops[i]) - 1
            while _SPLIT_TABLE[data[start - 2], data[start - 1]] != 0:
                start -= 1
            for at in range(start, stops[i]):
                unseen[size] = data[at]
                size += 1
            unseen[size] = _NEWLINE
            size += 1
        pretokens[i] = slots[slot, 1]
    return size


@inlined
def _slot_of(digest: np.uint64, slots: _Hashes) -> np.uint64:
    """Return the slot that holds `digest`, or the empty one where it belongs."""
    slot = digest >> np.uint64(64 - _SLOT_BITS)
    while slots[slot, 0] != digest and slots[slot, 1] != 0:
        slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
    return slot


@kernel
def _count_words(pretokens: _Indices, offsets: _Indices) -> int:
    words = np.int64(0)
    for pretoken in pretokens:
        words += np.int64(offsets[pretoken + 1]) - np.int64(offsets[pretoken])
    return int(words)


@kernel
def _expand(pretokens: _Indices, offsets: _Indices, cached_ids: Stream, ids: Stream) -> None:
    written = 0
    for pretoken in pretokens:
        at, stop = offsets[pretoken], offsets[pretoken + 1]
        while at < stop:  # a `for` would be compiled for long runs, and most are one word
            ids[np.uint32(written)] = cached_ids[at]
            at, written = np.uint32(at + 1), written + 1
