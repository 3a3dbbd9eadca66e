"""From examples to what the network reads: linked and marked."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordknit.encoder.data.inputs import InputMaker, LinkedText, Segment
from wordknit.examples import Example, Examples, Span
from wordknit.linking.mentions.spans import Mention

NO_SLOT = -1

# Punctuation that the base knows serves as well as new tokens would (Zhou and Chen, 2022).
_MARKERS = "@#"


class Window(NamedTuple):
    """What gets one answer: a whole example, or in tagging as many words as fit in a pass."""

    example: int
    segments: tuple[Segment, ...]
    mentions: list[Mention]  # one for each entity slot
    anchors: Sequence[int] = ()  # the subwords of the first segment that the head reads
    slots: Sequence[int] = ()  # each anchor's entity, or NO_SLOT
    room: int = sys.maxsize  # for subwords in a pass
    texts: Sequence[LinkedText] = ()  # to cut parts from; none where spans are marked

    def length(self) -> int:
        return sum(len(segment.ids) for segment in self.segments)

    @property
    def overflow(self) -> int:
        """The number of subwords that one pass has no room for."""
        return max(self.length() - self.room, 0)


def windows_of(examples: Examples, maker: InputMaker, max_length: int) -> list[Window]:
    """Return the windows in the order of the examples."""
    room = max_length - maker.special_tokens(1 + (examples.kind == "pair"))
    windows: list[Window] = []
    markers = [maker.read(marker, []).whole.ids[-1] for marker in _MARKERS]
    for number, example in enumerate(examples):
        text = maker.read(example.text, _mentions(example, maker))
        if examples.kind == "tagging":
            windows += _tagging(number, text, example.spans, room)
        elif example.spans:
            windows.append(_marked(number, text, example.spans, markers, room))
        else:
            texts = [text]
            if example.second is not None:
                texts.append(maker.read(example.second, _mentions(Example(example.second), maker)))
            windows.append(_whole(number, texts, room))
    return windows


def _mentions(example: Example, maker: InputMaker) -> list[Mention]:
    """What the file gives overrules the linker, even where the graph lacks that entity."""
    if (table := maker.table) is None:
        return []
    given = {span for span in (*example.spans, *(example.mentions or ())) if span.entity}
    found = maker.link(example.text) if example.mentions is None else []
    return sorted(
        [own for own in found if not any(_overlap(own, span) for span in given)]
        + [
            Mention(start, end, entity, table.names[table.row(entity)], 1.0)
            for start, end, entity in given
            if entity and entity in table
        ]
    )


def _overlap(mention: Mention, span: Span) -> int:
    return max(min(mention.end, span.end) - max(mention.start, span.start), 0)


def _whole(number: int, texts: list[LinkedText], room: int) -> Window:
    mentions = [mention for text in texts for mention in text.mentions]
    bare = [replace(text, pieces=[], spans=[]) for text in texts]  # those take most of the memory
    return Window(number, tuple(text.whole for text in texts), mentions, room=room, texts=bare)


def _marked(
    number: int, text: LinkedText, spans: Sequence[Span], markers: list[int], room: int
) -> Window:
    """Wrap each span in its marker."""
    edges = np.array([text.subwords_of(span.start, span.end) for span in spans]).ravel()
    starts, stops = edges[::2], edges[1::2]
    # At one place, markers close before others open, and an outer span encloses an inner one.
    opening = np.lexsort((-stops, starts))
    closing = opening[::-1]
    ids = np.insert(
        np.array(text.whole.ids, np.int64),
        [*stops[closing], *starts[opening]],
        [markers[at] for at in (*closing, *opening)],
    )

    def moved(places: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(edges), places, side="right") + np.asarray(places, np.intp)

    anchors, positions = np.minimum(moved(starts), len(ids) - 1), moved(text.whole.positions)
    segment = Segment(ids.tolist(), positions.tolist(), text.whole.entities)
    slots = [_slot(text.mentions, span) for span in spans]
    return Window(number, (segment,), text.mentions, anchors.tolist(), slots, room)


def _slot(mentions: list[Mention], span: Span) -> int:
    """Return the mention that is most nearly this span."""

    def likeness(at: int) -> tuple[int, int]:
        return _overlap(mentions[at], span), mentions[at].start - mentions[at].end

    fitting = [
        at
        for at, mention in enumerate(mentions)
        if _overlap(mention, span) and span.entity in (None, mention.entity)
    ]
    return max(fitting, key=likeness, default=NO_SLOT)


def _tagging(number: int, text: LinkedText, words: Sequence[Span], room: int) -> Iterator[Window]:
    """Each word is read at its first subword, with the entity of a mention that it lies in."""
    firsts = [text.subwords_of(word.start, word.end)[0] for word in words]
    start = passed = 0
    for segment in text.windows(room):
        stop = start + len(segment.ids)
        mentions = text.mentions[passed : passed + len(segment.entities)]
        own = range(bisect_left(firsts, start), bisect_left(firsts, max(stop, 1)))
        starts = [mention.start for mention in mentions]
        before = [(at, bisect_right(starts, words[at].end - 1) - 1) for at in own]
        slots = [
            slot if slot >= 0 and _overlap(mentions[slot], words[at]) else NO_SLOT
            for at, slot in before
        ]
        if own:
            yield Window(number, (segment,), mentions, [firsts[at] - start for at in own], slots)
        start, passed = stop, passed + len(mentions)
