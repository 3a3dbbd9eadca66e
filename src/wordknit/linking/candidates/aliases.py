"""The entries of the alias table: a graph's names and aliases, and the wordings of gold links."""

import re
from collections import Counter
from typing import NamedTuple

from wordknit.graph import Graph, degrees, entity_rows, given_names, graph_names
from wordknit.linking.mentions.surface_forms import is_linkable
from wordknit.linking.mentions.tokens import match_key, tokens_of
from wordknit.runtime.memory import collector_paused

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ALIAS_WEIGHT = 0.2  # an entity is far less likely to be meant by an alias than by its name
_PRIOR_WITHOUT_TRIPLES = 0.5


class Alias(NamedTuple):
    """An entry of the alias table. An entity's name is one too."""

    text: str
    entity: int  # a position among the graph's entities
    prior: float  # not normalised
    mentions: int = 0  # gold ones, of this entity by this alias in any of its forms


class AliasCount(NamedTuple):
    """How many gold mentions of an entity have these words."""

    text: str
    entity: int
    mentions: int


@collector_paused()
def weighted_aliases(graph: Graph) -> list[Alias]:
    """An entity's prior is its number of triples."""
    rows = entity_rows(graph) if graph.aliases else {}
    priors = [degree or _PRIOR_WITHOUT_TRIPLES for degree in degrees(graph).tolist()]
    aliases = list(map(Alias, graph_names(graph, graph.entities), range(len(priors)), priors))
    if unnamed := bare_numbers(graph):
        aliases = [alias for alias in aliases if graph.entities[alias.entity] not in unnamed]
    aliases += [
        Alias(text, rows[entity], _ALIAS_WEIGHT * priors[rows[entity]])
        for entity, text in graph.aliases
    ]
    return [alias for alias in aliases if is_linkable(tokens_of(alias.text))]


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


def with_gold_aliases(aliases: list[Alias], counts: list[AliasCount]) -> list[Alias]:
    return aliases + [Alias(text, row, 0, total) for (text, row, _), total in pooled(counts)]


def pooled(counts: list[AliasCount]) -> list[tuple[AliasCount, int]]:
    """Return each count with the total of its entity's mentions by any form of those words."""
    senses = [(match_key(count.text), count.entity) for count in counts]
    totals = Counter[tuple[str, int]]()
    for sense, count in zip(senses, counts, strict=True):
        totals[sense] += count.mentions
    return [(count, totals[sense]) for sense, count in zip(senses, counts, strict=True)]
