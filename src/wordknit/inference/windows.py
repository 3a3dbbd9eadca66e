"""From a task's examples to what the network reads: checked, linked, and with spans marked."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Examples, Kind, Span
from wordknit.formats.examples.spans import unmarked, words_in
from wordknit.inference.inputs import InputProcessor, LinkedText, Segment
from wordknit.linking.mentions.spans import Mention
from wordknit.progress import warn

NO_SLOT = -1

# Punctuation that the base knows serves as well as new tokens would (Zhou and Chen, 2022).
_MARKERS = "@#"
_FEWEST_TO_DOUBT = 20
_HOW_TO_MARK = {
    "typing": "one mention, as in '[[Bob Dylan]] sang'",
    "relation": "the head and then the tail, as in '[[Bob Dylan]] was born in [[Duluth]]'",
}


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


def as_task_input(example: Example, kind: Kind, found: Kind | None = None) -> Example:
    """Return the example as a task of `kind` takes it. `found` is the kind of its file."""
    if found not in (None, "text") and kind == "text" and example.second is None:
        return example._replace(spans=())
    if found not in (None, "text"):
        check_kind(found, kind, "This is an example")
    if (example.second is None) == (kind == "pair"):
        count = "two texts" if kind == "pair" else "one text"
        raise InputError(f"The task is {KIND_NAMES[kind]}, which takes {count}.")
    if not example.text.strip():
        raise InputError("The text is empty.")
    if kind == "tagging" and not example.spans:
        return example._replace(spans=tuple(words_in(example.text)))
    if kind in MARKED_SPANS and not example.spans:
        example = unmarked(example)
        if len(example.spans) != MARKED_SPANS[kind]:
            raise InputError(
                f"The task is {KIND_NAMES[kind]}, and {excerpt(example.text)} marks "
                f"{len(example.spans)} of its spans.\nMark {_HOW_TO_MARK[kind]}."
            )
    return example


def windows_for(
    examples: Examples, processor: InputProcessor, max_length: int, has_foreign_ids: bool
) -> list[Window]:
    if has_foreign_ids:
        examples = replace(
            examples, items=[_without_foreign_ids(item, processor) for item in examples]
        )
    elif len(examples) >= _FEWEST_TO_DOUBT and (foreign := foreign_ids(examples, processor)):
        warn(f"{foreign} Leave them out to have the linker supply them.")
    return windows_of(examples, processor, max_length)


def foreign_ids(examples: Examples, processor: InputProcessor) -> str | None:
    """Say so if the examples give entities, and none is the graph's."""
    spans = (span for item in examples for span in (*item.spans, *(item.mentions or ())))
    given = [span.entity for span in spans if span.entity]
    if not given or processor.table is None or any(key in processor.table for key in given):
        return None
    return (
        f"none of the examples' entities, such as {excerpt(given[0])}, is in the graph, whose "
        f"ids look like {excerpt(processor.table.keys[0])}."
    )


def _without_foreign_ids(example: Example, processor: InputProcessor) -> Example:
    def is_known(span: Span) -> bool:
        return span.entity is not None and span.entity in (processor.table or ())

    spans = tuple(span if is_known(span) else Span(*span[:2]) for span in example.spans)
    is_linked = example.mentions == () or any(map(is_known, example.mentions or ()))
    return example._replace(spans=spans, mentions=example.mentions if is_linked else None)


def check_kind(found: Kind, wanted: Kind, subject: str) -> None:
    if found != wanted:
        raise InputError(
            f"{subject} of {KIND_NAMES[found]}, and the task is {KIND_NAMES[wanted]}.\n"
            "Lay them out as the training examples are."
        )


def windows_of(examples: Examples, processor: InputProcessor, max_length: int) -> list[Window]:
    """Return the windows in the order of the examples."""
    room = max_length - processor.special_tokens(1 + (examples.kind == "pair"))
    windows: list[Window] = []
    markers = [processor.read(marker, []).whole.ids[-1] for marker in _MARKERS]
    # Where the file gives the links, or the encoder takes none, the linker gets an empty text.
    firsts = (one.text if one.mentions is None and processor.table else "" for one in examples)
    seconds = (one.second if processor.table else "" for one in examples if one.second is not None)
    found, in_second = processor.link_many(firsts), processor.link_many(seconds)
    for number, example in enumerate(examples):
        text = processor.read(example.text, _mentions(example, next(found), processor))
        if examples.kind == "tagging":
            windows += _tagging(number, text, example.spans, room)
        elif example.spans:
            windows.append(_marked(number, text, example.spans, markers, room))
        else:
            texts = [text]
            if example.second is not None:
                texts.append(processor.read(example.second, next(in_second)))
            windows.append(_whole(number, texts, room))
    return windows


def _mentions(example: Example, found: list[Mention], processor: InputProcessor) -> list[Mention]:
    """What the file gives overrules the linker, even where the graph lacks that entity."""
    if (table := processor.table) is None:
        return []
    given = {span for span in (*example.spans, *(example.mentions or ())) if span.entity}
    return sorted(
        [mention for mention in found if not any(_overlap(mention, span) for span in given)]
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
    """Wrap each span in its entity marker."""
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
    inserted = sorted(edges.tolist())

    def moved(subword: int) -> int:
        return subword + bisect_right(inserted, subword)

    anchors = [min(moved(start), len(ids) - 1) for start in starts.tolist()]
    segment = text.whole.with_links(range(len(text.mentions)), moved)._replace(ids=ids.tolist())
    slots = [_slot(text.mentions, span) for span in spans]
    return Window(number, (segment,), text.mentions, anchors, slots, room)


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
        inside = range(bisect_left(firsts, start), bisect_left(firsts, max(stop, 1)))
        starts = [mention.start for mention in mentions]
        before = [(at, bisect_right(starts, words[at].end - 1) - 1) for at in inside]
        slots = [
            slot if slot >= 0 and _overlap(mentions[slot], words[at]) else NO_SLOT
            for at, slot in before
        ]
        if inside:
            yield Window(number, (segment,), mentions, [firsts[at] - start for at in inside], slots)
        start, passed = stop, passed + len(mentions)
