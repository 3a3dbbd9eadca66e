"""Turning millions of names into numbered words, with no Python call for each name."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count, islice, repeat
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit.text.memo import Memo

Word = TypeVar("Word")

_TEXTS_AT_ONCE = 20_000


class Bags(NamedTuple):
    """Bag i is `members[starts[i] : starts[i + 1]]`."""

    members: NDArray[np.uint32]
    starts: NDArray[np.int64]


class Numbering(defaultdict[Word, int], Generic[Word]):
    """Gives each word the next number when it is first looked up."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def bags(self, texts: Iterable[str], words_in: Callable[[str], Iterable[Word]]) -> Bags:
        """Return each text's words in order. `words_in` gets the pieces between its spaces."""
        packed = Memo(lambda piece: array("I", map(self.__getitem__, words_in(piece))).tobytes())
        members, ends, texts = bytearray(), [np.zeros(1, np.int64)], iter(texts)
        while block := list(islice(texts, _TEXTS_AT_ONCE)):
            pieces = list(map(packed.__getitem__, " ".join(block).split(" ")))
            spaces = np.fromiter(map(str.count, block, repeat(" ")), np.int64)
            sizes = np.fromiter(map(len, pieces), np.int64)
            ends.append((len(members) + sizes.cumsum()[(spaces + 1).cumsum() - 1]) // 4)
            members += b"".join(pieces)
        return Bags(np.frombuffer(members, np.uint32), np.concatenate(ends))
