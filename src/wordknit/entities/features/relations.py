"""Features from an entity's own triples."""

from math import log1p

from wordknit.entities.features.knowledge import Facts, Knowledge


def roles(knowledge: Knowledge, row: int) -> Facts:
    """The relations that it is the head or the tail of, by how often: an actor is in many casts."""
    counted = knowledge.neighbourhoods.roles_of(row)
    return {_role(knowledge, role): log1p(count) for role, count in counted}


def telling_neighbours(knowledge: Knowledge, row: int) -> Facts:
    """Those that it shares with other entities, such as its occupation or its country."""
    neighbours, keys = knowledge.neighbourhoods.neighbours_of(row), knowledge.entities
    return {f"{_role(knowledge, role)}\t{keys[other]}": 1.0 for role, other in neighbours}


def _role(knowledge: Knowledge, role: int) -> str:
    return f"{('head', 'tail')[role % 2]}\t{knowledge.relations[role // 2]}"
