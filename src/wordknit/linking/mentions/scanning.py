"""Finding where a text has the stems of a name, without a step of Python for each word."""

import re
from array import array
from collections.abc import Iterator
from functools import partial

import numpy as np

from wordknit.linking.mentions.casing import is_linkable
from wordknit.linking.mentions.index import UNKNOWN, NameIndex
from wordknit.linking.mentions.units import PARAGRAPH_BREAK, UnitText, stems_of
from wordknit.text.memo import Memo

_PARAGRAPH_BREAK = re.compile(PARAGRAPH_BREAK)
_GAP = -2  # in place of a stem: what is left of a word after its last unit, and the space


class Scanner:
    def __init__(self, index: NameIndex) -> None:
        self._index, self._records = index, Memo(partial(_records, index))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each in characters: leftmost, then longest, first."""
        marked = _PARAGRAPH_BREAK.sub(lambda found: "¶".ljust(len(found[0])), text)
        pieces = marked.replace("\n", " ").split(" ")  # str.split() would lose their places
        records = np.frombuffer(b"".join(map(self._records.__getitem__, pieces)), np.int32)
        stems, advances, lengths, stands_alone = records.reshape(-1, 4).T
        units = np.flatnonzero(stems != _GAP)
        firsts, lasts = self._index.spans(np.append(stems[units], UNKNOWN))
        firsts, lasts = units[firsts], units[lasts]
        is_kept, ends = (lasts > firsts) | (stands_alone[firsts] > 0), np.cumsum(advances)
        starts = ends[firsts] - lengths[firsts]
        return zip(starts[is_kept].tolist(), ends[lasts[is_kept]].tolist(), strict=True)


def _records(index: NameIndex, piece: str) -> bytes:
    """Pack each unit's stem, its end from the last one's, its length, and if it can be a name."""
    text, values, at = UnitText(piece), array("i"), 0
    for unit, stem, end in zip(text.units, stems_of(text.units), text.ends, strict=True):
        number = index.stems.get(stem, UNKNOWN)
        stands_alone = number != UNKNOWN and (index.has_any_word or is_linkable([unit]))
        values.extend((number, end - at, len(unit), stands_alone))
        at = end
    values.extend((_GAP, len(piece) + 1 - at, 0, False))
    return values.tobytes()
