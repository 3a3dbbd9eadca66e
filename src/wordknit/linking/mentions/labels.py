"""A graph's names and aliases, each with the prior of its entity."""

from typing import NamedTuple

from wordknit.graph import Graph, degrees
from wordknit.linking.mentions.casing import is_linkable
from wordknit.linking.mentions.units import units_of

_ALIAS_WEIGHT = 0.2  # an entity is far less likely to be meant by an alias than by its name
_PRIOR_WITHOUT_TRIPLES = 0.5


class Label(NamedTuple):
    text: str
    entity: int  # a position among the graph's entities
    prior: float
    mentions: int = 0  # gold ones, of this entity by this name in any of its forms


def labels_of(graph: Graph) -> list[Label]:
    """An entity's prior is its number of triples."""
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    priors = [degree or _PRIOR_WITHOUT_TRIPLES for degree in degrees(graph).tolist()]
    labels = [Label(graph.name(entity), row, priors[row]) for entity, row in rows.items()]
    labels += [
        Label(alias, rows[entity], _ALIAS_WEIGHT * priors[rows[entity]])
        for entity, alias in graph.aliases
    ]
    return [label for label in labels if is_linkable(units_of(label.text))]


def usable_aliases(graph: Graph) -> list[tuple[str, str]]:
    """Return those that a linker keeps."""
    return [
        (entity, alias)
        for entity, alias in graph.aliases
        if alias != graph.name(entity) and is_linkable(units_of(alias))
    ]
