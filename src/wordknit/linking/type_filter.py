"""`--type`: from the types and entities that a user names to the entities that they stand for."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.labels import listed
from wordknit.errors import InputError, UnknownKeyError, excerpt
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Mention
from wordknit.text.characters import fold
from wordknit.vectors import near_names

#: Types, or entities that stand for all below them. With none, nothing is left out.
Types: TypeAlias = str | Iterable[str] | None

_CACHED_FILTERS = 32


class TypeFilter:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._allowed = lru_cache(_CACHED_FILTERS)(self._covered)

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each type. One that is no entity is its own name."""
        taxonomy, names = self._linker.taxonomy, self._linker.names
        pairs = zip(taxonomy.types, taxonomy.type_entities.tolist(), strict=True)
        return {label: label if row < 0 else names[row] for label, row in pairs}

    def allowed(self, types: Types) -> NDArray[np.bool] | None:
        """Mark the entities that any of `types` stands for. Return None if there are no types."""
        if types is None:
            return None
        asked = (
            list(types) if isinstance(types, Iterable) and not isinstance(types, str) else [types]
        )
        for one in asked:
            if not isinstance(one, str):
                raise InputError(f"A type is a string, and {excerpt(repr(one))} is not.")
        return self._allowed(tuple(asked)) if asked else None

    def keeping(self, types: Types) -> Callable[[list[Mention]], list[Mention]]:
        """Check `types` now, and return the function that filters mentions by them."""
        if (allowed := self.allowed(types)) is None:
            return lambda mentions: mentions
        rows = self._linker.rows
        return lambda mentions: [mention for mention in mentions if allowed[rows[mention.entity]]]

    def _covered(self, asked: tuple[str, ...]) -> NDArray[np.bool]:
        linker, labels = self._linker, set(chain(*map(self._called, asked)))
        types = [number for number, label in enumerate(linker.taxonomy.types) if label in labels]
        tops = [linker.rows[label] for label in labels if label in linker.rows]
        return linker.taxonomy.covered(types, tops, len(linker.entities))

    def _called(self, query: str) -> list[str]:
        """An id comes first, then the name of a type, then that of an entity, then an alias."""
        linker, plain = self._linker, _plain(query)
        if query in self.names or query in linker.rows:
            return [query]
        for labels in (self.names.items(), zip(linker.entities, linker.names, strict=True)):
            if found := [key for key, name in labels if plain in (_plain(key), _plain(name))]:
                return found
        if found := linker.entities_called(query):
            return found
        hint = near_names(query, chain(self.names.values(), linker.names))
        known = listed(list(self.names.values()))
        raise UnknownKeyError(
            f"{excerpt(query)} is neither a type nor an entity of the graph.{hint}\n"
            + (f"The types are: {known}." if known else "It has no types: train with --types.")
        )


def _plain(label: str) -> str:
    return fold(label).replace("_", " ").strip()
