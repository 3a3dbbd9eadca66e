"""The entries of the alias table: a graph's names and aliases, and the wordings of gold links."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from operator import add, attrgetter, itemgetter
from typing import Any, NamedTuple

from wordknit.graph import Graph, degrees, entity_names, entity_rows, given_names
from wordknit.linking.mentions.surface_forms import is_linkable
from wordknit.linking.mentions.tokens import match_key, tokens_of

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ALIAS_WEIGHT = 0.2  # an entity is far less likely to be meant by an alias than by its name
_PRIOR_WITHOUT_TRIPLES = 0.5


class Alias(NamedTuple):
    """An entry of the alias table. An entity's name is one too."""

    text: str
    entity: int  # a position among the graph's entities
    prior: float  # not normalised
    mentions: int = 0  # gold ones, of this entity by this alias in any of its forms


@dataclass(frozen=True)
class Aliases(Sequence[Alias]):
    """Aliases held by column. Millions of tuples would be slow to make, and take a gigabyte."""

    texts: tuple[str, ...]
    entities: "array[int]"
    priors: "array[float]"
    mentions: "array[int]"

    @classmethod
    def of(cls, aliases: Sequence[Alias]) -> "Aliases":
        if isinstance(aliases, Aliases):
            return aliases
        mentions = array("i", map(attrgetter("mentions"), aliases))
        return replace(cls.of_rows(aliases), mentions=mentions)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> "Aliases":
        """Each row opens with a text, an entity and a prior."""
        texts, entities, priors = (map(itemgetter(at), rows) for at in range(3))
        return cls.of_columns(texts, entities, priors)

    @classmethod
    def of_columns(
        cls, texts: Iterable[str], entities: Iterable[int], priors: Iterable[float]
    ) -> "Aliases":
        texts = tuple(texts)
        return cls(texts, array("i", entities), array("d", priors), array("i", [0]) * len(texts))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, at: int) -> Alias:  # type: ignore[override]  # it has no slices
        return Alias(self.texts[at], self.entities[at], self.priors[at], self.mentions[at])

    def __iter__(self) -> Iterator[Alias]:
        return map(Alias, self.texts, self.entities, self.priors, self.mentions)

    def __add__(self, other: "Aliases") -> "Aliases":
        return Aliases(*map(add, vars(self).values(), vars(other).values())) if other else self


class AliasCount(NamedTuple):
    """How many gold mentions of an entity have these words."""

    text: str
    entity: int
    mentions: int


def weighted_aliases(graph: Graph) -> Aliases:
    """An entity's prior is its number of triples."""
    rows = entity_rows(graph) if graph.aliases else {}
    owners = [rows[entity] for entity, _ in graph.aliases]
    priors = [degree or _PRIOR_WITHOUT_TRIPLES for degree in degrees(graph).tolist()]
    priors += [_ALIAS_WEIGHT * priors[row] for row in owners]
    texts = entity_names(graph) + [text for _, text in graph.aliases]
    is_kept = [is_linkable(tokens_of(text)) for text in texts]
    if unnamed := bare_numbers(graph):
        for row, entity in enumerate(graph.entities):
            is_kept[row] &= entity not in unnamed
    columns: tuple[Iterable[Any], ...] = texts, chain(range(len(graph.entities)), owners), priors
    return Aliases.of_columns(*(compress(column, is_kept) for column in columns))


def bare_numbers(graph: Graph) -> set[str]:
    """Return the ids without a name, if most ids are numbers. Among words, "1984" is a name."""
    numbers = list(filter(_NUMBER.fullmatch, graph.entities))
    if 2 * len(numbers) <= len(graph.entities):
        return set()
    names = given_names(graph)
    return {key for key in numbers if names.get(key, key) == key}


def usable_aliases(graph: Graph) -> list[tuple[str, str]]:
    """Return those of `graph.aliases` that a linker keeps."""
    return [
        (entity, alias)
        for entity, alias in graph.aliases
        if alias != graph.name(entity) and is_linkable(tokens_of(alias))
    ]


def with_gold_aliases(aliases: Aliases, counts: list[AliasCount]) -> Aliases:
    learned = [Alias(text, row, 0, total) for (text, row, _), total in pooled(counts)]
    return aliases + Aliases.of(learned)


def pooled(counts: list[AliasCount]) -> list[tuple[AliasCount, int]]:
    """Return each count with the total of its entity's mentions by any form of those words."""
    senses = [(match_key(count.text), count.entity) for count in counts]
    totals = Counter[tuple[str, int]]()
    for sense, count in zip(senses, counts, strict=True):
        totals[sense] += count.mentions
    return [(count, totals[sense]) for sense, count in zip(senses, counts, strict=True)]
