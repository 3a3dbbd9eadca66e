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
from wordknit.nearest import unit_rows

_FEWEST_MEMBERS = 10
_ENTITIES_AT_ONCE = 50_000


def kind_vectors(
    graph: Graph, vectors: NDArray[np.float32], mentions: NDArray[np.intp]
) -> NDArray[np.int8]:
    """Return a row for each entity, of length `KIND_UNIT`, or of zeros if nothing is known."""
    size, result = len(vectors), np.zeros(vectors.shape, np.int8)
    kinds, trust = _kinds(graph), np.sqrt(mentions, dtype=np.float32)
    members = kinds.T * trust
    totals, mean = members.sum(axis=1)[:, None], trust @ vectors / max(trust.sum(), 1)
    centroids = (members @ vectors - totals * mean) / (totals + 1)
    for first in range(0, size, _ENTITIES_AT_ONCE):
        block = slice(first, first + _ENTITIES_AT_ONCE)
        result[block] = np.rint(KIND_UNIT * unit_rows(kinds[block] @ centroids))
    return result


def _kinds(graph: Graph) -> csr_array:
    """Return the entities' tf-idf weights, of unit length over relations and again over classes."""
    size, (heads, relations, tails) = len(graph.entities), graph.rows.T.astype(np.int64)
    roles = _tf_idf(np.append(heads, tails), np.append(2 * relations, 2 * relations + 1), size)
    return hstack([roles, _tf_idf(heads, relations * size + tails, size)], "csr", np.float32)


def _tf_idf(entities: NDArray[np.int64], kinds: NDArray[np.int64], size: int) -> csr_array:
    distinct, columns = np.unique(kinds, return_inverse=True)
    counts = csr_array((np.ones(len(kinds)), (entities, columns)), (size, len(distinct)))
    members = np.bincount(counts.indices)
    counts.data = (1 + np.log(counts.data)) * np.log(size / members)[counts.indices]
    weights = counts[:, members >= _FEWEST_MEMBERS]
    return weights * (1e-9 + (weights**2).sum(axis=1)[:, None]) ** -0.5
