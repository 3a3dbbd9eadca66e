"""A trie of the aliases' stems, held in arrays, that finds them in text with NumPy."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.graph import distinct
from wordknit.linking.mentions.surface_forms import forms_of, is_linkable
from wordknit.linking.mentions.tokens import (
    PARAGRAPH_BREAK,
    SEPARATOR,
    TokenizedText,
    stems_of,
    tokens_of,
)
from wordknit.text.memo import Memo

#: A trie is saved, as building it is slow. Raise this when stems or forms change, to build it anew.
TRIE_VERSION = 1

_LONGEST_NAME = 64  # in tokens; a longer one is a description
_FEWEST_WITH_A_GENERIC_HEAD = 80
_PARAGRAPH_BREAK = re.compile(PARAGRAPH_BREAK)
_UNKNOWN = -1  # the number of a stem that no alias has
_GAP = -2  # in place of a stem: what is left of a word after its last token, and the space
_NO_STEP = np.iinfo(np.int64).max


class _Arrays(NamedTuple):
    """Of S stems, each is the node of its own number, and the step `steps[i]` leads to S + i."""

    steps: NDArray[np.int64]  # node × S + stem, in order, and then one that is never taken
    edges: NDArray[np.int64]  # of each node's slice of the labels
    labels: NDArray[np.int32]  # the positions of the aliases that end at each node


class AliasTrie:
    def __init__(self, stems: list[str], generic_heads: list[str], arrays: _Arrays) -> None:
        self._stems, self._arrays = dict(zip(stems, range(len(stems)), strict=True)), arrays
        #: The words that end the names of many entities, as "syndrome" and "university" do.
        self.generic_heads = frozenset(generic_heads)
        #: Whether even "It" and "R" may be names here.
        self.allows_any_word = False
        self._is_terminal, self._records = np.diff(arrays.edges) > 0, Memo(self._pack)

    @classmethod
    def build(cls, aliases: Iterable[tuple[str, int, *tuple[Any, ...]]]) -> Self:
        """Each alias opens with its text and its entity."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        sequence, forms = array("q"), array("q")
        for position, alias in enumerate(aliases):
            for form in forms_of(alias[0]):
                stems = stems_of(tokens_of(form.text))
                if 0 < len(stems) <= _LONGEST_NAME:
                    head = _UNKNOWN if len(stems) == 1 or "," in stems else numbers[stems[-1]]
                    forms.extend((position, alias[1], head, len(stems)))
                    sequence.extend(map(numbers.__getitem__, stems))
        stems, size = list(numbers), len(numbers)
        positions, entities, heads, lengths = np.array(forms).reshape(-1, 4).T
        arrays = _build_arrays(np.array(sequence), lengths, positions, size)
        pairs = distinct((entities * size + heads)[heads != _UNKNOWN])
        is_generic = np.bincount(pairs % size, minlength=size) >= _FEWEST_WITH_A_GENERIC_HEAD
        return cls(stems, [stems[at] for at in np.flatnonzero(is_generic)], arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        words = store.read_json(folder / "index.json")
        arrays = (store.read_array(folder / f"index_{name}.npy") for name in _Arrays._fields)
        return cls(words["stems"], words["kinds"], _Arrays(*arrays))

    def save(self, folder: Path) -> None:
        words = {"stems": list(self._stems), "kinds": sorted(self.generic_heads)}
        store.write_json(folder / "index.json", words)
        for name, values in self._arrays._asdict().items():
            store.write_array(folder / f"index_{name}.npy", values)

    def find(self, key: str) -> list[int]:
        """Return the positions of the aliases that have a form with this `match_key`."""
        numbers = [self._stems.get(stem, _UNKNOWN) for stem in key.split(SEPARATOR)]
        if _UNKNOWN in numbers:
            return []
        (steps, edges, labels), size, node = self._arrays, len(self._stems), numbers[0]
        for number in numbers[1:]:
            step = node * size + number
            if steps[at := int(steps.searchsorted(step))] != step:
                return []
            node = size + at
        return list(dict.fromkeys(labels[edges[node] : edges[node + 1]].tolist()))

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield each span of characters with an alias's stems: leftmost, then longest, first."""
        marked = _PARAGRAPH_BREAK.sub(lambda found: "¶".ljust(len(found[0])), text)
        pieces = marked.replace("\n", " ").split(" ")  # str.split() would lose their places
        records = np.frombuffer(b"".join(map(self._records.__getitem__, pieces)), np.int32)
        stems, advances, lengths, stands_alone = records.reshape(-1, 4).T
        places = np.flatnonzero(stems != _GAP)
        firsts, lasts = self._walk(np.append(stems[places], _UNKNOWN))
        firsts, lasts = places[firsts], places[lasts]
        is_kept, ends = (lasts > firsts) | (stands_alone[firsts] > 0), np.cumsum(advances)
        starts = ends[firsts] - lengths[firsts]
        return zip(starts[is_kept].tolist(), ends[lasts[is_kept]].tolist(), strict=True)

    def _pack(self, piece: str) -> bytes:
        """Pack each token's stem, its end from the last one's, its length, and if it's linkable."""
        text, values, at = TokenizedText(piece), array("i"), 0
        for token, stem, end in zip(text.tokens, stems_of(text.tokens), text.ends, strict=True):
            number = self._stems.get(stem, _UNKNOWN)
            stands_alone = number != _UNKNOWN and (self.allows_any_word or is_linkable([token]))
            values.extend((number, end - at, len(token), stands_alone))
            at = end
        values.extend((_GAP, len(piece) + 1 - at, 0, False))
        return values.tobytes()

    def _walk(self, stems: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the first and last token of each name in a text: leftmost, then longest, first.

        The stems are given by number, and end with an unknown one.
        """
        steps, size = self._arrays.steps, len(self._stems)
        lasts = np.flatnonzero(stems != _UNKNOWN)
        nodes, found = stems[lasts].astype(np.int64), [lasts[:0]]
        while len(lasts):  # from all places at once, a token further in each round
            more = len(found) - 1
            found.append((lasts[self._is_terminal[nodes]] - more + 1) * _LONGEST_NAME - more - 1)
            following = stems[lasts + 1]
            wanted = nodes * size + following
            at = steps.searchsorted(wanted)
            goes_on = (steps[at] == wanted) & (following != _UNKNOWN)
            nodes, lasts = size + at[goes_on], lasts[goes_on] + 1
        firsts, unused = np.divmod(np.sort(np.concatenate(found)), _LONGEST_NAME)
        return firsts, firsts + _LONGEST_NAME - 1 - unused


def _build_arrays(
    stems: NDArray[np.int64], lengths: NDArray[np.int64], labels: NDArray[np.int64], size: int
) -> _Arrays:
    """Deeper nodes get higher numbers, so the steps of all depths come out in order."""
    starts = np.cumsum(lengths) - lengths
    nodes, node_count, steps = stems[starts], size, []
    for depth in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > depth)
        taken = nodes[longer] * size + stems[starts[longer] + depth]
        new_steps, places = np.unique(taken, return_inverse=True)
        nodes[longer] = node_count + places
        node_count += len(new_steps)
        steps.append(new_steps)
    return _Arrays(
        np.concatenate([*steps, [_NO_STEP]]),
        np.append(0, np.cumsum(np.bincount(nodes, minlength=node_count))),
        labels[np.argsort(nodes, kind="stable")].astype(np.int32),
    )
