"""A feature from an entity's description."""

from wordknit.entities.features.knowledge import Facts, Knowledge
from wordknit.text.tokens import FUNCTION_WORDS, tokenize

_OPENING = 400  # characters, which say what it is


def description(knowledge: Knowledge, row: int) -> Facts:
    words = tokenize(knowledge.description_of(knowledge.entities[row])[:_OPENING])
    return {word: 1.0 for word in words if word not in FUNCTION_WORDS}
