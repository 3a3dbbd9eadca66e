"""Kind vectors: what the corpus says of entities like this one, for one that it seldom mentions.

An entity's kinds are the relations that it is a head of, those that it is a tail of, and its
classes: a relation with its tail, such as "instance of: film". A kind's vector is the mean of the
joint vectors of its mentioned members, and an entity's is the tf-idf sum over its kinds.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from wordknit.graph import Graph
from wordknit.linking.disambiguation.context import KIND_UNIT
from wordknit.linking.disambiguation.segments import incidence
from wordknit.nearest import unit_rows

_FEWEST_MEMBERS = 10
_ENTITIES_AT_ONCE = 50_000


def kind_vectors(
    graph: Graph, vectors: NDArray[np.floating], mentions: NDArray[np.intp]
) -> NDArray[np.int8]:
    """Return a row for each entity, of length `KIND_UNIT`, or of zeros if nothing is known."""
    size, result = len(vectors), np.zeros(vectors.shape, np.int8)
    kinds, mentioned = _kinds(graph), np.flatnonzero(mentions)
    trust = np.sqrt(mentions[mentioned], dtype=np.float32)
    members, vectors = kinds[mentioned].T * trust, vectors[mentioned].astype(np.float32)
    totals, mean = members.sum(axis=1)[:, None], trust @ vectors / max(trust.sum(), 1)
    centroids = (members @ vectors - totals * mean) / (totals + 1)
    for first in range(0, size, _ENTITIES_AT_ONCE):
        block = slice(first, first + _ENTITIES_AT_ONCE)
        result[block] = np.rint(KIND_UNIT * unit_rows(kinds[block] @ centroids))
    return result


def _kinds(graph: Graph) -> csr_array:
    """Return the entities' tf-idf weights, of unit length over relations and again over classes."""
    size, (heads, relations, tails) = len(graph.entities), graph.rows.T
    roles = [(heads, 2 * relations), (tails, 2 * relations + 1)]
    numbers = relations * np.int64(size) + tails
    classes, triples = np.unique(numbers, return_counts=True)
    classes = classes[triples >= _FEWEST_MEMBERS]
    places = classes.searchsorted(numbers)
    is_member = np.append(classes, -1)[places] == numbers
    counts = [
        incidence(roles, (size, 2 * len(graph.relations)), counts_repeats=True),
        incidence([(heads[is_member], places[is_member])], (size, len(classes))),
    ]
    return hstack(list(map(_tf_idf, counts)), "csr", np.float32)


def _tf_idf(counts: csr_array) -> csr_array:
    members = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = np.log(counts.shape[0] / np.maximum(members, 1), dtype=np.float32)
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    weights = counts[:, members >= _FEWEST_MEMBERS]
    weights.data /= np.sqrt(1e-9 + (weights**2).sum(axis=1)).repeat(np.diff(weights.indptr))
    return weights
