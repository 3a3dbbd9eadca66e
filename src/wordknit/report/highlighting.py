"""Cutting an example sentence into its plain and its marked stretches."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Stretch(NamedTuple):
    text: str
    entity: str | None = None
    name: str | None = None
    is_focus: bool = False  # the words that the example is there to show, linked or not


def highlighted(example: Mapping[str, Any]) -> list[Stretch]:
    text, focus = example["text"], tuple(example.get("focus", ()))
    marks = {(start, end): (entity, name) for start, end, entity, name in example["mentions"]}
    if focus:
        marks.setdefault(focus, (None, None))
    before, after = ("…" * own for own in example.get("is_cut", (False, False)))
    stretches, at = [Stretch(before)], 0
    for (start, end), (entity, name) in sorted(marks.items()):
        marked = Stretch(text[start:end], entity, name, (start, end) == focus)
        stretches += [Stretch(text[at:start]), marked]
        at = end
    return [*stretches, Stretch(text[at:] + after)]
