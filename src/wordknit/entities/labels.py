"""Finding entities and relations by what people call them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import NamedTuple

from wordknit.errors import excerpt
from wordknit.progress import warn
from wordknit.text.characters import fold
from wordknit.vectors import Vectors

_LISTED_IDS = 8


class Ambiguity(NamedTuple):
    query: str
    key: str  # the one that was taken
    candidates: int
    others: list[str]  # the first few


_collected = ContextVar[list[Ambiguity] | None]("ambiguities", default=None)


@contextmanager
def collecting_ambiguities() -> Iterator[list[Ambiguity]]:
    """Collect them in place of warnings, for a caller who cannot see standard error."""
    found: list[Ambiguity] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def take_first(query: str, keys: Sequence[str], kind: str = "entities") -> str:
    """Return the first of the keys that `query` may mean, and say so if there are others."""
    others = list(keys[1 : _LISTED_IDS + 1])
    if others and (collected := _collected.get()) is not None:
        collected.append(Ambiguity(query, keys[0], len(keys), others))
    elif others:
        warn(
            f"{len(keys):,} {kind} are called {excerpt(query)}. This is about {keys[0]!r}; "
            f"for another, give its id: {listed(keys[1:], _LISTED_IDS)}."
        )
    return keys[0]


def listed(labels: Sequence[str], most: int = 8) -> str:
    return ", ".join(map(excerpt, labels[:most])) + (", …" if len(labels) > most else "")


class Labels:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    def called(self, query: str) -> list[str]:
        """Return the key that is this id, or those with this name, or else in any letter case."""
        vectors = self.vectors
        for key in (query, query := query.strip()):
            if key in vectors:
                return [key]
        alike = self._keys_by_label.get(fold(query), [])
        return [key for key in alike if vectors.names[vectors.row(key)] == query] or alike

    @cached_property
    def _keys_by_label(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key, name in zip(self.vectors.keys, self.vectors.names, strict=True):
            for label in {fold(key), fold(name)}:
                keys[label].append(key)
        return keys
