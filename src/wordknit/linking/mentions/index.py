"""The labels by their stems, in a trie made of arrays. It is saved, since building it is slow."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.linking.mentions.forms import forms_of
from wordknit.linking.mentions.labels import Label
from wordknit.linking.mentions.units import stems_of, units_of
from wordknit.runtime.sorting import distinct

#: Raise it with any change to the stems or the forms: an index saved before is then built anew.
INDEX_VERSION = 1
LONGEST_NAME = 64  # in units; a longer one is a description
UNKNOWN = -1  # the number of a stem that no name has

_FEWEST_OF_A_KIND = 80
_NO_STEP = np.iinfo(np.int64).max


class _Trie(NamedTuple):
    """Of S stems, each is the node of its own number, and the step `steps[i]` leads to S + i."""

    steps: NDArray[np.int64]  # node × S + stem, in order, and then one that is never taken
    edges: NDArray[np.int64]  # of each node's slice of the labels
    labels: NDArray[np.int32]


class NameIndex:
    def __init__(self, stems: list[str], kinds: Sequence[str], trie: _Trie) -> None:
        self.stems, self._trie = dict(zip(stems, range(len(stems)), strict=True)), trie
        #: The words that end the names of many entities, as "syndrome" and "university" do.
        self.kinds = frozenset(kinds)
        #: Whether even "It" and "R" may be names here.
        self.has_any_word = False
        self._is_whole = np.diff(trie.edges) > 0

    @classmethod
    def build(cls, labels: Sequence[Label]) -> Self:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        sequence, forms = array("q"), array("q")
        for number, label in enumerate(labels):
            for form in forms_of(label.text):
                own = stems_of(units_of(form.text))
                if 0 < len(own) <= LONGEST_NAME:
                    ending = UNKNOWN if len(own) == 1 or "," in own else numbers[own[-1]]
                    forms.extend((number, label.entity, ending, len(own)))
                    sequence.extend(map(numbers.__getitem__, own))
        stems = list(numbers)
        owners, entities, endings, lengths = np.array(forms).reshape(-1, 4).T
        trie = _trie(np.array(sequence), lengths, owners, len(stems))
        pairs = distinct((entities * len(stems) + endings)[endings != UNKNOWN])
        is_kind = np.bincount(pairs % len(stems), minlength=len(stems)) >= _FEWEST_OF_A_KIND
        return cls(stems, [stems[at] for at in np.flatnonzero(is_kind)], trie)

    @classmethod
    def load(cls, folder: Path) -> Self:
        words = store.read_json(folder / "index.json")
        arrays = (store.read_array(folder / f"index_{name}.npy") for name in _Trie._fields)
        return cls(words["stems"], words["kinds"], _Trie(*arrays))

    def save(self, folder: Path) -> None:
        words = {"stems": list(self.stems), "kinds": sorted(self.kinds)}
        store.write_json(folder / "index.json", words)
        for name, values in self._trie._asdict().items():
            store.write_array(folder / f"index_{name}.npy", values)

    def labels(self, stems: list[str]) -> list[int]:
        """Return the positions of the labels that have a form with these stems."""
        if not stems or not all(map(self.stems.__contains__, stems)):
            return []
        (steps, edges, labels), size, node = self._trie, len(self.stems), self.stems[stems[0]]
        for stem in stems[1:]:
            step = node * size + self.stems[stem]
            if steps[at := int(steps.searchsorted(step))] != step:
                return []
            node = size + at
        return list(dict.fromkeys(labels[edges[node] : edges[node + 1]].tolist()))

    def spans(self, stems: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the first and last unit of each name in a text: leftmost, then longest, first.

        The stems are given by number, and end with an unknown one.
        """
        steps, size = self._trie.steps, len(self.stems)
        lasts = np.flatnonzero(stems != UNKNOWN)
        nodes, found = stems[lasts].astype(np.int64), [lasts[:0]]
        while len(lasts):  # from all places at once, a unit further in each round
            more = len(found) - 1
            found.append((lasts[self._is_whole[nodes]] - more + 1) * LONGEST_NAME - more - 1)
            following = stems[lasts + 1]
            wanted = nodes * size + following
            at = steps.searchsorted(wanted)
            goes_on = (steps[at] == wanted) & (following != UNKNOWN)
            nodes, lasts = size + at[goes_on], lasts[goes_on] + 1
        firsts, unused = np.divmod(np.sort(np.concatenate(found)), LONGEST_NAME)
        return firsts, firsts + LONGEST_NAME - 1 - unused


def _trie(
    stems: NDArray[np.int64], lengths: NDArray[np.int64], labels: NDArray[np.int64], size: int
) -> _Trie:
    """Deeper nodes get higher numbers, so the steps of all depths come out in order."""
    starts = np.cumsum(lengths) - lengths
    nodes, node_count, steps = stems[starts], size, []
    for depth in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > depth)
        taken = nodes[longer] * size + stems[starts[longer] + depth]
        own, places = np.unique(taken, return_inverse=True)
        nodes[longer] = node_count + places
        node_count += len(own)
        steps.append(own)
    return _Trie(
        np.concatenate([*steps, [_NO_STEP]]),
        np.append(0, np.cumsum(np.bincount(nodes, minlength=node_count))),
        labels[np.argsort(nodes, kind="stable")].astype(np.int32),
    )
