"""The entities nearest a word and the words nearest an entity, in the linker's joint vectors."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.labels import take_first
from wordknit.errors import ProjectError, UnknownKeyError, excerpt
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.linker import Linker
from wordknit.text.tokens import tokenize
from wordknit.vectors import Neighbours, near_names, neighbours_in


def entities_near_word(linker: Linker, query: str, top: int) -> Neighbours:
    """Several words stand for their sum."""
    joint = _vectors(linker)
    rows = [joint.words.row(word) for word in tokenize(query) or [query]]
    point = joint.words.matrix[rows].sum(axis=0, keepdims=True)
    untrained = np.flatnonzero(~_is_trained(joint))[None]
    return neighbours_in(joint.entities, linker.entities, linker.names, point, untrained, top)[0]


def words_near_entity(linker: Linker, query: str, top: int) -> Neighbours:
    """`query` is an id, or else a name or an alias."""
    joint = _vectors(linker)

    def has_vector(entity: str) -> bool:
        row = linker.rows.get(entity, len(joint.entities))  # later entities have none
        return bool(joint.entities[row : row + 1].any())

    keys = [query] if has_vector(query) else list(filter(has_vector, linker.entities_called(query)))
    if not keys:
        hint = near_names(query, compress(linker.names, _is_trained(joint)))
        raise UnknownKeyError(
            f"{excerpt(query)} is not among the entities with a joint vector.{hint}"
        )
    point = joint.entities[[linker.rows[take_first(query, keys)]]].astype(np.float32)
    words, none = joint.words, np.empty((1, 0), np.intp)
    return neighbours_in(words.matrix, words.keys, words.names, point, none, top)[0]


def _is_trained(joint: JointVectors) -> NDArray[np.bool]:
    return np.asarray(joint.entities.any(axis=1))


def _vectors(linker: Linker) -> JointVectors:
    if linker.disambiguator.vectors is None:
        raise ProjectError(
            "Words and entities share no space here: the linker was trained without a corpus, or "
            "with linker.dim=0.\nRun `wordknit train DIR --only linker --force` with --corpus "
            "and a linker.dim above 0."
        )
    return linker.disambiguator.vectors
