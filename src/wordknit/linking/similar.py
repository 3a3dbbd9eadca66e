"""The entities nearest a word and the words nearest an entity, in the linker's joint vectors."""

import numpy as np

from wordknit.errors import ProjectError, UnknownKeyError, excerpt
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.linker import Linker
from wordknit.text.tokens import tokenize
from wordknit.vectors import Neighbours, Vectors, near_names, nearest_to


def entities_near_word(linker: Linker, query: str, top: int) -> Neighbours:
    """Several words stand for their sum."""
    words = _vectors(linker).words
    rows = [words.row(word) for word in tokenize(query) or [query]]
    return nearest_to(_entity_table(linker), words.matrix[rows].sum(axis=0), top)


def words_near_entity(linker: Linker, query: str, top: int) -> Neighbours:
    table = _entity_table(linker)
    for entity in [query, *linker.entities_called(query)]:
        if entity in table:
            return nearest_to(_vectors(linker).words, table[entity], top)
    hint = near_names(query, table.names)
    raise UnknownKeyError(f"{excerpt(query)} is not among the entities with a joint vector.{hint}")


def _entity_table(linker: Linker) -> Vectors:
    matrix = _vectors(linker).entities
    rows = np.flatnonzero(matrix.any(axis=1)).tolist()
    keys, names = ([texts[row] for row in rows] for texts in (linker.entities, linker.names))
    return Vectors(keys, matrix if len(rows) == len(matrix) else matrix[rows], names)


def _vectors(linker: Linker) -> JointVectors:
    if linker.disambiguator.vectors is None:
        raise ProjectError(
            "Words and entities share no space here: the linker was trained without a corpus, or "
            "with linker.dim=0.\nRun `wordknit train DIR --only linker --force` with --corpus "
            "and a linker.dim above 0."
        )
    return linker.disambiguator.vectors
