"""A trie of the aliases' stems, held in arrays, that finds them in text with NumPy."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from struct import Struct
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.linking.mentions.surface_forms import forms_of, is_linkable
from wordknit.linking.mentions.tokens import (
    PARAGRAPH_BREAK,
    SEPARATOR,
    Shape,
    shape_of,
    stems_of,
    tokens_of,
    tokens_with_ends,
)
from wordknit.linking.mentions.word_classes import word_class
from wordknit.nearest import Rows
from wordknit.text.frequency import zipf
from wordknit.text.memo import Memo
from wordknit.text.numbering import Bags, Numbering
from wordknit.text.tokens import FUNCTION_WORDS

#: A trie is saved, as building it is slow. Raise this when stems or forms change, to build it anew.
TRIE_VERSION = 3

_LONGEST_NAME = 64  # in tokens; a longer one is a description
_PARAGRAPH_BREAK = re.compile(PARAGRAPH_BREAK)
_UNKNOWN = -1  # the number of a stem that no alias has
_GAP = -2  # in place of a stem: what is left of a word after its last token, and the space
_MARKS = '.,;:()/"'
_END = array("i", [_UNKNOWN, 0, 0, Shape.PUNCTUATION | Shape.STOP, 0, 0, 0]).tobytes()
_PACK = Struct("7i").pack
_NO_STEP = np.iinfo(np.int64).max


class _Arrays(NamedTuple):
    """Of S stems, each is the node of its own number, and the step `steps[i]` leads to S + i."""

    steps: NDArray[np.int64]  # node × S + stem, in order, and then one that is never taken
    edges: NDArray[np.int64]  # of each node's slice of the labels
    labels: NDArray[np.int32]  # the positions of the aliases that end at each node


class Tokens(NamedTuple):
    """The tokens of some texts, each between two that stand for its ends."""

    stems: NDArray[np.int32]  # by the trie's numbers, or -1
    starts: Rows  # in characters
    ends: Rows
    shapes: NDArray[np.int32]
    frequencies: NDArray[np.int32]  # in everyday English, in tenths on the Zipf scale
    classes: NDArray[np.int32]  # see `word_class`
    hashes: NDArray[np.int32]  # of the stems, known or not

    def have(self, shapes: int) -> NDArray[np.bool_]:
        """Tell which have any of the shapes."""
        return self.shapes & int(shapes) > 0

    def covering(self, spans: Sequence[tuple[int, int]]) -> tuple[Rows, Rows]:
        """Return the first and last token of each span of characters that has any."""
        starts, ends = np.array(spans, np.intp).reshape(-1, 2).T
        firsts, lasts = self.ends.searchsorted(starts, "right"), self.starts.searchsorted(ends) - 1
        return firsts[firsts <= lasts], lasts[firsts <= lasts]

    def characters(self, firsts: Rows, lasts: Rows) -> tuple[list[int], list[int]]:
        return self.starts[firsts].tolist(), self.ends[lasts].tolist()


class AliasTrie:
    def __init__(self, stems: list[str], arrays: _Arrays) -> None:
        self.stems, self._arrays = dict(zip(stems, range(len(stems)), strict=True)), arrays
        #: Whether even "It" and "R" may be names here.
        self.allows_any_word = False
        self._is_terminal, self._records = np.diff(arrays.edges) > 0, Memo(self._pack)
        self._words = Memo(self._describe)

    @classmethod
    def build(cls, aliases: Iterable[str]) -> Self:
        numbers, positions = Numbering[str](), array("i")

        def forms() -> Iterator[str]:
            for position, alias in enumerate(aliases):
                for form in forms_of(alias):
                    positions.append(position)
                    yield form.text

        stems = numbers.bags(forms(), lambda piece: stems_of(tokens_of(piece)))
        for stem in stems_of([*sorted(FUNCTION_WORDS), *_MARKS]):  # counted as a mention's context
            numbers[stem]
        arrays = _build_arrays(stems, np.asarray(positions), len(numbers))
        return cls(list(numbers), arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        words = store.read_json(folder / "index.json")
        arrays = store.read_fields(folder, "index", _Arrays._fields)
        return cls(words["stems"], _Arrays(*arrays))

    def save(self, folder: Path) -> None:
        store.write_json(folder / "index.json", {"stems": list(self.stems)})
        store.write_fields(folder, "index", self._arrays)

    def find(self, key: str) -> list[int]:
        """Return the positions of the aliases that have a form with this `match_key`."""
        numbers = [self.stems.get(stem, _UNKNOWN) for stem in key.split(SEPARATOR)]
        if _UNKNOWN in numbers:
            return []
        (steps, edges, labels), size, node = self._arrays, len(self.stems), numbers[0]
        for number in numbers[1:]:
            step = node * size + number
            if steps[at := int(steps.searchsorted(step))] != step:
                return []
            node = size + at
        return list(dict.fromkeys(labels[edges[node] : edges[node + 1]].tolist()))

    def usage(self) -> NDArray[np.intp]:
        """Count for each stem the names that it is, opens, ends and is a later word of.

        Names with the same opening count as one. A last row of zeros stands for all other words.
        """
        size = len(self.stems)
        nodes, stems = np.divmod(self._arrays.steps[:-1], size)
        is_name, ends_one = np.split(self._is_terminal, [size])
        roles = np.flatnonzero(is_name), nodes[nodes < size], stems[ends_one], stems
        return np.stack([np.bincount(role, minlength=size + 1) for role in roles], axis=1)

    def tokenize(self, *texts: str) -> Tokens:
        """The places are those in the texts when a line break joins them."""
        packed = []
        for text in texts:
            if "\n" in text:
                marked = _PARAGRAPH_BREAK.sub(lambda found: "¶".ljust(len(found[0])), text)
                text = marked.replace("\n", " ")
            # str.split() would lose their places
            packed += [_END, *map(self._records.__getitem__, text.split(" ")), _END]
        records = np.frombuffer(b"".join(packed), np.int32).reshape(-1, 7)
        is_token = records[:, 0] != _GAP
        stems, _, lengths, *others = records.T.compress(is_token, axis=1)
        ends = np.cumsum(records[:, 1])[is_token]
        return Tokens(stems, ends - lengths, ends, *others)

    def spans(self, tokens: Tokens) -> tuple[Rows, Rows]:
        """Return the first and last token of each span with an alias's stems, as `_walk` does."""
        firsts, lasts = self._walk(tokens.stems)
        is_kept = (lasts > firsts) | tokens.have(Shape.ALONE)[firsts]
        return firsts[is_kept], lasts[is_kept]

    def _pack(self, piece: str) -> bytes:
        """Pack each token's fields of `Tokens`, with its end from the last one's and its length."""
        packed, at = [], 0
        for token, end in tokens_with_ends(piece):
            number, shape, *others = self._words[token]
            if piece[end : end + 1] in ("-", "‐", "‑", "–"):
                shape |= Shape.HYPHEN
            packed.append(_PACK(number, end - at, len(token), shape, *others))
            at = end
        return b"".join(packed) + _PACK(_GAP, len(piece) + 1 - at, 0, 0, 0, 0, 0)

    def _describe(self, token: str) -> tuple[int, ...]:
        [stem] = stems_of([token])
        number, shape = self.stems.get(stem, _UNKNOWN), shape_of(token)
        if number != _UNKNOWN and (self.allows_any_word or is_linkable([token])):
            shape |= Shape.ALONE
        hashed = crc32(stem.encode(errors="replace")) >> 1
        return number, shape, round(10 * zipf(token)), word_class(token), hashed

    def _walk(self, stems: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the first and last token of each name in a text: leftmost, then longest, first.

        The stems are given by number, and end with an unknown one.
        """
        steps, size = self._arrays.steps, len(self.stems)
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


def _build_arrays(names: Bags, labels: NDArray[np.int32], size: int) -> _Arrays:
    """Deeper nodes get higher numbers, so the steps of all depths come out in order."""
    stems, lengths = names.members, np.diff(names.starts)
    kept = np.flatnonzero((lengths > 0) & (lengths <= _LONGEST_NAME))
    starts, lengths, labels = names.starts[kept], lengths[kept], labels[kept]
    nodes, node_count, steps = stems[starts].astype(np.int64), size, []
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
        labels[np.argsort(nodes, kind="stable")],
    )
