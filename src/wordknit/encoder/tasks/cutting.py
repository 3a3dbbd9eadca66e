"""Cutting an example that is too long for one pass into parts that hold all of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.inputs import LinkedText, Segment
from wordknit.encoder.tasks.windows import NO_SLOT, Overflow, Window

_USUAL_PERCENTILE = 90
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


def usual_lengths(windows: Sequence[Window]) -> list[int]:
    """Return the length that most texts keep to, or one for each text of a pair.

    The head averages over the subwords, so a longer part would drown a few telling words.
    """
    lengths = [[len(segment.ids) for segment in window.segments] for window in windows]
    usual = np.percentile(lengths, _USUAL_PERCENTILE, axis=0, method="higher")
    return [max(int(length), _SHORTEST_PART) for length in usual]


def parts_of(window: Window, lengths: Sequence[int] | None) -> list[Part]:
    """`lengths` are the task's `usual_lengths`. Without them, read both full and short parts."""
    if window.overflow is None:
        return [Part(window.segments, range(len(window.mentions)), window.anchors, window.slots)]
    room, texts = window.overflow
    if window.anchors:
        return list(_around_spans(window, room))
    most = _room_for_each(window.overflow)

    def parts(cut: Callable[[int, LinkedText], Iterator[Segment]]) -> Iterator[Part]:
        return _side_by_side(
            [
                [text.whole] if len(text) <= most else list(cut(side, text))
                for side, text in enumerate(texts)
            ]
        )

    if lengths:
        return list(parts(lambda side, text: text.windows(min(lengths[side % len(lengths)], most))))
    sentences = parts(lambda _, text: text.sentences(min(_LONGEST_SENTENCE, most)))
    return [
        *parts(lambda _, text: text.windows(most)),
        *(part._replace(is_sentence=True) for part in sentences),
    ]


def opening_of(overflow: Overflow) -> Part:
    """Return the one row that a model with no head of ours gets."""
    segments = tuple(text.segment(0, _room_for_each(overflow)) for text in overflow.texts)
    return Part(segments, range(sum(len(segment.entities) for segment in segments)))


def _room_for_each(overflow: Overflow) -> int:
    """The shorter text of a pair goes whole with each part of the other, if it leaves it half."""
    room, texts = overflow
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
    [(ids, positions, entities, _)], kept = window.segments, sorted(subwords.tolist())
    links = [
        link
        for subword in kept
        for link in range(bisect_left(positions, subword), bisect_right(positions, subword))
    ]
    segment = Segment(
        [ids[subword] for subword in kept],
        [bisect_left(kept, positions[link]) for link in links],
        [entities[link] for link in links],
    )
    anchors = [bisect_left(kept, anchor) for anchor in window.anchors]
    slots = [links.index(slot) if slot in links else NO_SLOT for slot in window.slots]
    return Part((segment,), links, anchors, slots)
