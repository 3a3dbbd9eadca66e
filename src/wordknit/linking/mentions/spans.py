"""A linked mention, and the choice among spans that overlap."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from wordknit.corpus import Document

Span = TypeVar("Span", bound=tuple[Any, ...])  # opens with its start and end

SURE_SCORE = 0.6  # of a link that the linker may learn from, in place of a gold one


class Mention(NamedTuple):
    start: int  # in characters of the text as given
    end: int  # excluded
    entity: str
    name: str
    score: float  # the link probability of the words, times the entity's probability
    types: tuple[str, ...] = ()  # the entity's


Linked: TypeAlias = tuple[Document, list[Mention]]


def leftmost_longest(span: tuple[Any, ...]) -> tuple[int, int]:
    return span[0], -span[1]


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Choose greedily among spans that are sorted by `leftmost_longest`."""
    kept, free_from = [], 0
    for span in spans:
        if span[0] >= free_from:
            kept.append(span)
            free_from = span[1]
    return kept


def in_order_of_preference(spans: Iterable[Span], length: int) -> list[Span]:
    """Keep each span that overlaps none kept before it, in a text of `length` characters."""
    is_taken, kept = bytearray(length), []
    for span in spans:
        start, end = span[:2]
        if not any(is_taken[start:end]):
            is_taken[start:end] = b"\1" * (end - start)
            kept.append(span)
    return kept
