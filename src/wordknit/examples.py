"""Labelled examples, of the five kinds of task."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from wordknit import store

Kind: TypeAlias = Literal["text", "pair", "typing", "relation", "tagging"]

KIND_NAMES: dict[Kind, str] = {
    "text": "text classification",
    "pair": "text-pair classification",
    "typing": "entity typing",
    "relation": "relation classification",
    "tagging": "tagging",
}
MARKED_SPANS: dict[Kind, int] = {"typing": 1, "relation": 2}


class Span(NamedTuple):
    start: int  # in characters
    end: int  # excluded
    entity: str | None = None


class Example(NamedTuple):
    text: str
    labels: tuple[str, ...] = ()  # in tagging, one for each span
    spans: tuple[Span, ...] = ()  # a mention; a head and a tail; or in tagging, the words
    second: str | None = None  # the other text of a pair
    mentions: tuple[Span, ...] | None = None  # of `text`, in place of the linker's

    def texts(self) -> tuple[str, str | None]:
        return self.text, self.second

    def question(self) -> tuple[object, ...]:
        """Return the input without labels or letter case, by which duplicates are found."""
        return self.text.lower(), (self.second or "").lower(), *(span[:2] for span in self.spans)


@dataclass(frozen=True, repr=False)
class Examples:
    kind: Kind
    items: Sequence[Example]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.items)

    def __repr__(self) -> str:
        return f"<Examples: {len(self):,} of {KIND_NAMES[self.kind]}, {len(self.labels):,} labels>"

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for example in self for label in example.labels})


def has_several_labels(examples: Examples) -> bool:
    return examples.kind != "tagging" and any(len(example.labels) != 1 for example in examples)


def examples_fingerprint(examples: Examples) -> str:
    return store.fingerprint([examples.kind], map(json.dumps, examples))
