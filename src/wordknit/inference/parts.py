"""Splitting an example that is too long for one pass into parts, which are a batch's rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.inference.inputs import InputProcessor, LinkedText, Segment
from wordknit.inference.network import Arrays
from wordknit.inference.windows import NO_SLOT, Window
from wordknit.vectors import Vectors

_USUAL_PERCENTILE = 90
_TAIL_PERCENTILE = 99
_BEYOND_THE_TAIL = 1.5
_SHORTEST_PART = 8
_LONGEST_SENTENCE = 16
_AROUND_THE_SPANS = 4  # one in so many subwords of each further part


class Part(NamedTuple):
    """One row of a batch."""

    segments: tuple[Segment, ...]
    links: Sequence[int]  # for each entity slot, its place among the window's mentions
    anchors: Sequence[int] = ()
    slots: Sequence[int] = ()
    is_sentence: bool = False  # a second, closer reading of what another part holds

    def length(self) -> int:
        return sum(len(segment.ids) for segment in self.segments)


def learned_lengths(windows: Sequence[Window]) -> dict[str, list[int]]:
    """Return what a task's config keeps of its training texts, for each text of a pair.

    The head averages over the subwords, so a text far longer than those would drown a few telling
    words. One over `whole_lengths` is cut to `part_lengths`, which most of them keep to.
    """
    lengths = [[len(segment.ids) for segment in window.segments] for window in windows]
    usual = np.percentile(lengths, _USUAL_PERCENTILE, axis=0, method="higher").clip(_SHORTEST_PART)
    tail = np.percentile(lengths, _TAIL_PERCENTILE, axis=0, method="lower").clip(usual)
    whole = (_BEYOND_THE_TAIL * tail).astype(int)
    return {"part_lengths": usual.tolist(), "whole_lengths": whole.tolist()}


def parts_of(window: Window, config: Any) -> list[Part]:
    """Without `learned_lengths` in the task's config, read both full and short parts."""
    if window.anchors and window.overflow:
        return list(_around_spans(window, window.room))
    is_cut = _texts_to_cut(window, getattr(config, "whole_lengths", None))
    if not any(is_cut):
        return [whole_of(window)]
    most = _room_for_each(window)

    def parts(cut: Callable[[int, LinkedText], Iterator[Segment]]) -> Iterator[Part]:
        return _side_by_side(
            [
                list(cut(side, text)) if is_cut[side] else [text.whole]
                for side, text in enumerate(window.texts)
            ]
        )

    if lengths := getattr(config, "part_lengths", None):
        return list(parts(lambda side, text: text.windows(min(lengths[side % len(lengths)], most))))
    sentences = parts(lambda _, text: text.sentences(min(_LONGEST_SENTENCE, most)))
    return [
        *parts(lambda _, text: text.windows(most)),
        *(part._replace(is_sentence=True) for part in sentences),
    ]


def whole_of(window: Window) -> Part:
    return Part(window.segments, range(len(window.mentions)), window.anchors, window.slots)


def opening_of(window: Window) -> Part:
    """Return the one row that a model with no head of ours gets."""
    segments = tuple(text.segment(0, _room_for_each(window)) for text in window.texts)
    return Part(segments, range(sum(len(segment.entities) for segment in segments)))


def _texts_to_cut(window: Window, whole_lengths: Sequence[int] | None) -> list[bool]:
    """The shorter text of a pair is cut only for want of room."""
    if not (lengths := list(map(len, window.texts))):
        return []
    limits = [_room_for_each(window)] * len(lengths)
    if whole_lengths:
        longer = lengths.index(max(lengths))
        limits[longer] = min(limits[longer], whole_lengths[longer % len(whole_lengths)])
    return [length > limit for length, limit in zip(lengths, limits, strict=True)]


def _room_for_each(window: Window) -> int:
    """The shorter text of a pair goes whole with each part of the other, if it leaves it half."""
    room, texts = window.room, window.texts
    shortest = min(map(len, texts)) if len(texts) > 1 else 0
    return max(room - shortest, room // len(texts))


def _side_by_side(texts: list[list[Segment]]) -> Iterator[Part]:
    """Go through the texts in step. Every segment with every other would take quadratic time."""
    linked, first = [], 0
    for segments in texts:
        linked.append(list[tuple[Segment, range]]())
        for segment in segments:
            linked[-1].append((segment, range(first, first := first + len(segment.entities))))
    count = max(map(len, texts))
    for number in range(count):
        chosen, links = zip(*(text[number * len(text) // count] for text in linked), strict=True)
        yield Part(chosen, [link for run in links for link in run])


def _around_spans(window: Window, room: int) -> Iterator[Part]:
    """First what lies nearest to the spans, and then the spans again with each other stretch."""
    distances = np.abs(np.arange(window.length())[:, None] - window.anchors).min(axis=1)
    nearest = np.argsort(distances, kind="stable")
    yield _selection(window, nearest[:room])
    near, far = nearest[: room // _AROUND_THE_SPANS], np.sort(nearest[room:])
    for stretch in np.array_split(far, -(-len(far) // (room - len(near)))):
        yield _selection(window, np.concatenate([near, stretch]))


def _selection(window: Window, subwords: NDArray[np.intp]) -> Part:
    [whole], kept = window.segments, sorted(subwords.tolist())
    positions = whole.positions
    links = [
        link
        for subword in kept
        for link in range(bisect_left(positions, subword), bisect_right(positions, subword))
    ]
    segment = whole.with_links(links, lambda subword: bisect_right(kept, subword) - 1)
    segment = segment._replace(ids=[whole.ids[subword] for subword in kept])
    anchors = [bisect_left(kept, anchor) for anchor in window.anchors]
    slots = [links.index(slot) if slot in links else NO_SLOT for slot in window.slots]
    return Part((segment,), links, anchors, slots)


def inputs_of(
    cut: Sequence[list[Part]],
    processor: InputProcessor,
    table: Vectors | None,
    shown: Sequence[NDArray[np.bool_]] = (),
) -> Arrays:
    """`cut` has the parts of each window, and `shown` a mask for each part's entities."""
    parts = [part for window in cut for part in window]
    batch = processor.pad([part.segments for part in parts])
    for row, mask in enumerate(shown):
        batch.entity_mask[row, : len(mask)] = mask
    inputs = batch.arrays(table)
    if len(parts) > len(cut):
        inputs["part_counts"] = np.array(list(map(len, cut)))
        inputs["is_sentence"] = sentence_mask(parts)
    if most := max(len(part.anchors) for part in parts):
        anchors = np.full((2, len(parts), most), NO_SLOT)
        for row, part in enumerate(parts):
            anchors[:, row, : len(part.anchors)] = (
                np.add(part.anchors, processor.opening),
                part.slots,
            )
        inputs["anchors"], inputs["anchor_slots"] = anchors
    return inputs


def sentence_mask(parts: Sequence[Part]) -> NDArray[np.bool_]:
    return np.array([part.is_sentence for part in parts])
