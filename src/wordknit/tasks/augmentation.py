"""Data augmentation: changes to the training examples, so that a task does not memorise them."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.data.inputs import InputProcessor
from wordknit.encoder.data.windows import NO_SLOT, Window
from wordknit.formats.examples.spans import words_in
from wordknit.nearest import nearest
from wordknit.tasks.dataset import Split
from wordknit.tasks.metrics import chunks
from wordknit.vectors import Vectors

Shown: TypeAlias = NDArray[np.bool_]  # for each of a window's links

_HIDDEN_LINKS = 0.15
_GARBLED_TEXTS, _GARBLED_SUBWORDS = 1 / 3, 0.5
_MASKED_MENTIONS = float(os.environ.get("WK_MASK", 0))
_REPLACED_MENTIONS = float(os.environ.get("WK_SUBST", 0))
_NEIGHBOURS, _MOST_STAND_INS = 100, 30
_MOST_SEARCHED = 300_000  # entities


def shown_links(windows: Sequence[Window], noise: np.random.Generator) -> list[Shown]:
    """Hide some, so that the text alone stays enough where the graph has no entity."""
    return [noise.random(len(window.mentions)) >= _HIDDEN_LINKS for window in windows]


def garbled(window: Window, subwords: NDArray[np.intp], noise: np.random.Generator) -> Window:
    """Replace some of the longer text at random, which now and then removes its evidence.

    A task that always finds evidence leans as surely on a text without any, and in a long text such
    parts would outscore the telling one. This teaches it doubt. A long example has them anyway.
    """
    if not window.texts or window.overflow or noise.random() >= _GARBLED_TEXTS:
        return window
    segments = list(window.segments)
    side = int(np.argmax([len(segment.ids) for segment in segments]))
    ids = np.array(segments[side].ids, np.int64)
    is_lost = noise.random(len(ids)) < _GARBLED_SUBWORDS
    ids[is_lost] = noise.choice(subwords, is_lost.sum())
    segments[side] = segments[side]._replace(ids=ids.tolist())
    return window._replace(segments=tuple(segments))


def masked(window: Window, shown: Shown, mask_id: int, noise: np.random.Generator) -> Window:
    """Mask the words of some shown links, so that the task must learn from their entities."""
    segments, flags = [], iter(shown)
    for segment in window.segments:
        ids = list(segment.ids)
        for first, length, weight in zip(
            segment.positions, segment.lengths, segment.weights, strict=True
        ):
            if next(flags) and weight == 1 and noise.random() < _MASKED_MENTIONS:
                ids[first : first + length] = [mask_id] * length
        segments.append(segment._replace(ids=ids))
    return window._replace(segments=tuple(segments))


class _StandIn(NamedTuple):
    row: int
    ids: list[int]
    words: list[int]  # the first subword of each


class _Site(NamedTuple):
    """A tagged span that is just one link."""

    slot: int
    first_anchor: int
    stand_ins: list[_StandIn]


class MentionReplacer:
    """Puts the name of a similar entity in place of a tagged one (after Dai and Adel, 2020).

    The name has as many words, so the tags stay as they are.
    """

    def __init__(self, split: Split, processor: InputProcessor, table: Vectors) -> None:
        self._windows, self._processor, self._table = split.windows, processor, table
        spans = list(_linked_spans(split))
        rows = sorted({self._windows[at].segments[0].entities[slot] for at, slot, *_ in spans})
        similar = dict(zip(rows, _similar(table, rows), strict=True))
        self._sites: list[list[_Site]] = [[] for _ in self._windows]
        found: dict[tuple[int, int, bool, bool], list[_StandIn]] = {}
        for at, slot, anchor, words in spans:
            window = self._windows[at]
            text, (start, end, *_) = (
                split.examples.items[window.example].text,
                window.mentions[slot],
            )
            row = window.segments[0].entities[slot]
            key = row, words, text[start:end].islower(), text[start - 1 : start].isspace()
            if key not in found:
                found[key] = self._stand_ins(similar[row], *key[1:])
            if found[key]:
                self._sites[at].append(_Site(slot, anchor, found[key]))

    def _stand_ins(
        self, rows: list[int], words: int, is_lower: bool, is_spaced: bool
    ) -> list[_StandIn]:
        stand_ins = []
        for row in rows:
            name = " " * is_spaced + self._table.names[row]
            name = name.lower() if is_lower else name
            spans = [word[:2] for word in words_in(name)]
            if len(spans) == words and len(text := self._processor.read(name, [])):
                firsts = [text.subwords_of(*span)[0] for span in spans]
                ids = text.whole.ids[firsts[0] :]
                stand_ins.append(_StandIn(row, ids, [first - firsts[0] for first in firsts]))
                if len(stand_ins) == _MOST_STAND_INS:
                    break
        return stand_ins

    def window(self, number: int, noise: np.random.Generator) -> Window:
        window = self._windows[number]
        for site in self._sites[number]:
            if noise.random() < _REPLACED_MENTIONS:
                changed = _replaced(
                    window, site, site.stand_ins[noise.integers(len(site.stand_ins))]
                )
                window = changed if changed.length() <= changed.room else window
        return window


def _linked_spans(split: Split) -> Iterator[tuple[int, int, int, int]]:
    """Yield the window, the slot, the first anchor and the number of words."""
    example, passed, spans = None, 0, dict[int, int]()
    for at, window in enumerate(split.windows):
        if example is not (example := split.examples.items[window.example]):
            passed, spans = 0, {first: stop for _, first, stop in chunks(example.labels)}
        for anchor, slot in enumerate(window.slots):
            if slot != NO_SLOT and (stop := spans.get(first := passed + anchor)):
                edges = example.spans[first].start, example.spans[stop - 1].end
                if edges == window.mentions[slot][:2] and stop - passed <= len(window.anchors):
                    yield at, slot, anchor, stop - first
        passed += len(window.anchors)


def _similar(table: Vectors, rows: list[int]) -> list[list[int]]:
    """Return each one's nearest, of the entities with a name. An id such as Q42 is none."""
    step = len(table) // _MOST_SEARCHED + 1
    named = np.array(
        [
            row
            for row in range(0, len(table), step)
            if table.names[row] != table.keys[row] or not any(map(str.isdigit, table.keys[row]))
        ],
        np.intp,
    )
    if not (rows and len(named)):
        return [[] for _ in rows]
    mean, none = table.matrix[named].mean(axis=0), np.empty((len(rows), 0), np.intp)
    found, _ = nearest(table.matrix[named] - mean, table.matrix[rows] - mean, none, _NEIGHBOURS)
    similar: list[list[int]] = named[found].tolist()
    return similar


def _replaced(window: Window, site: _Site, stand_in: _StandIn) -> Window:
    [segment], slot = window.segments, site.slot
    start = segment.positions[slot]
    stop = start + segment.lengths[slot]

    def moved(subword: int) -> int:
        return subword if subword < stop else subword + start + len(stand_in.ids) - stop

    ids = segment.ids[:start] + stand_in.ids + segment.ids[stop:]
    segment = segment.with_links(range(len(segment.entities)), moved)._replace(ids=ids)
    segment.entities[slot], segment.lengths[slot] = stand_in.row, len(stand_in.ids)
    anchors, first = list(map(moved, window.anchors)), site.first_anchor
    anchors[first : first + len(stand_in.words)] = [start + word for word in stand_in.words]
    return window._replace(segments=(segment,), anchors=anchors)
