"""The words on each side of a mention. Those within it fit all its candidates, and are left out."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.disambiguation.keywords import keyword_of
from wordknit.linking.mentions.word_counts import Marked
from wordknit.text.memo import Memo
from wordknit.text.tokens import tokenize

_REACH = 20  # words
_REACH_IN_CHARACTERS = 160
_OFFSETS = np.tile(np.arange(_REACH), 2) - np.repeat([_REACH, 0], _REACH)
_PADDING = [-1, -1] * _REACH


class WindowReader:
    """Reads each word once, as both its keyword and its row in `vocabulary`, or -1 for none."""

    def __init__(self, vocabulary: Sequence[str] = ()) -> None:
        rows = {word: row for row, word in enumerate(vocabulary)}

        def numbers(piece: str) -> tuple[int, ...]:
            pairs = ((keyword_of(word), rows.get(word, -1)) for word in tokenize(piece))
            return tuple(chain.from_iterable(pairs))

        self._numbers = Memo(numbers).__getitem__

    def read(self, marked: Iterable[Marked]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the keywords and the rows around each span. A text's are in order, and apart."""
        numbers, places = [*_PADDING], list[int]()
        for text, spans in marked:
            edges = [0, *chain.from_iterable(spans)]
            for start, stop in zip(edges, [*edges[1:], len(text)], strict=True):
                if stop - start > 2 * _REACH_IN_CHARACTERS:
                    pieces = text[start : start + _REACH_IN_CHARACTERS].split()
                    pieces += text[stop - _REACH_IN_CHARACTERS : stop].split()
                else:
                    pieces = text[start:stop].split()
                numbers += chain.from_iterable(map(self._numbers, pieces))
                places.append(len(numbers) // 2)
            places.pop()
            numbers += _PADDING
        keywords, rows = np.array(numbers, np.int64).reshape(-1, 2).T
        windows = np.repeat(np.reshape(places, (-1, 2)), _REACH, axis=1) + _OFFSETS
        return keywords[windows], rows[windows]
