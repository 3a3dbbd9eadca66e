"""Looking up labels by their keys, one unit at a time. It is saved, since building it is slow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.linking.forms import forms_of
from wordknit.linking.labels import Label
from wordknit.linking.units import SEPARATOR, stems_of, units_of

#: Raise it with any change to the keys or the forms: an index saved before is then built anew.
INDEX_VERSION = 1
LONGEST_NAME = 64  # in units; a longer one is a description, and its openings would fill the index

_FEWEST_OF_A_KIND = 40


class NameIndex:
    """Holds each key and each opening of one. Key i has the labels in its slice of `numbers`."""

    def __init__(
        self,
        keys: list[str],
        edges: NDArray[np.int64],
        numbers: NDArray[np.int32],
        kinds: Sequence[str],
    ) -> None:
        self._keys = dict(zip(keys, range(len(keys)), strict=True))  # the openings come last
        self._edges, self._numbers = edges, numbers
        #: The words that end the names of many entities, as "syndrome" and "university" do.
        self.kinds = frozenset(kinds)

    @classmethod
    def build(cls, labels: Sequence[Label]) -> Self:
        keys: dict[str, int] = {}
        openings: dict[str, None] = {}
        owners, numbers, endings = [], [], set()
        for number, label in enumerate(labels):
            for form in forms_of(label.text):
                stems = stems_of(units_of(form.text))
                if not 0 < len(stems) <= LONGEST_NAME:
                    continue
                *shorter, key = accumulate(stems, _joined)
                owners.append(keys.setdefault(key, len(keys)))
                numbers.append(number)
                if shorter:
                    openings.update(dict.fromkeys(shorter))
                    if "," not in stems:
                        endings.add((stems[-1], label.entity))
        counts = Counter(stem for stem, _ in endings if stem in keys)
        kinds = sorted(stem for stem, count in counts.items() if count >= _FEWEST_OF_A_KIND)
        rows = np.array(owners, np.intp)
        return cls(
            [*keys, *(opening for opening in openings if opening not in keys)],
            np.append(0, np.cumsum(np.bincount(rows, minlength=len(keys)))),
            np.array(numbers, np.int32)[np.argsort(rows, kind="stable")],
            kinds,
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        words = store.read_json(folder / "index.json")
        edges = store.read_array(folder / "index_edges.npy")
        numbers = store.read_array(folder / "index_labels.npy")
        return cls(words["keys"], edges, numbers, words["kinds"])

    def save(self, folder: Path) -> None:
        words = {"keys": list(self._keys), "kinds": sorted(self.kinds)}
        store.write_json(folder / "index.json", words)
        store.write_array(folder / "index_edges.npy", self._edges)
        store.write_array(folder / "index_labels.npy", self._numbers)

    def labels(self, key: str) -> list[int]:
        """Return the positions of the labels that have a form with this key."""
        row = self._keys.get(key, len(self._edges))
        if row >= len(self._edges) - 1:
            return []
        return list(dict.fromkeys(self._numbers[self._edges[row] : self._edges[row + 1]].tolist()))

    def spans(self, stems: list[str]) -> Iterator[tuple[int, int]]:
        """Yield the first and last unit of each key in a text: leftmost, then longest, first."""
        row_of, whole, final = self._keys.get, len(self._edges) - 1, len(stems) - 1
        for first, row in enumerate(map(row_of, stems)):
            if row is None:
                continue
            key, last, lasts = stems[first], first, []
            while row is not None:
                if row < whole:
                    lasts.append(last)
                if last == final:
                    break
                last += 1
                key = f"{key}{SEPARATOR}{stems[last]}"
                row = row_of(key)
            while lasts:
                yield first, lasts.pop()


def _joined(opening: str, stem: str) -> str:
    return f"{opening}{SEPARATOR}{stem}"
