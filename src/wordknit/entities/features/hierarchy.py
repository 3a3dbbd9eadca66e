"""Features from the graph's types and its hierarchy."""

from wordknit.entities.features.knowledge import Facts, Knowledge

_MOST_ANCESTORS = 64


def types(knowledge: Knowledge, row: int) -> Facts:
    return dict.fromkeys(knowledge.types_of(knowledge.entities[row]), 1.0)


def ancestors(knowledge: Knowledge, row: int) -> Facts:
    """The entity, its types and the nearest of all that lie above them."""
    entity = knowledge.entities[row]
    found = dict.fromkeys([entity, *knowledge.types_of(entity)], 1.0)
    level = list(found)
    while level and len(found) < _MOST_ANCESTORS:
        above = {parent for key in level for parent in knowledge.parents_of(key)}
        level = sorted(above.difference(found))[: _MOST_ANCESTORS - len(found)]
        found |= dict.fromkeys(level, 1.0)
    return found
