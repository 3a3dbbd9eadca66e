"""Where a new entity starts: among the trained ones of which the graph says the same.

Its triples do not fix all of a vector, least of all in a chain of new entities. From a random
start, the rest would be unlike any trained entity's.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordknit.entities.triples import Sizes, Triples, both_ways
from wordknit.nearest import Matrix

_MOST_PEERS = 32  # for each fact


def start_among_peers(vectors: Matrix, triples: Triples, sizes: Sizes, trained: int) -> None:
    """Set each row after the first `trained` to the mean of its peers, if it has any.

    They share a relation and its other end with it, or failing that only the relation.
    The triples should come shuffled.
    """
    entities, relations, others = both_ways(triples, sizes.relations).T
    for facts in (relations, relations.astype(np.int64) * sizes.entities + others):
        weights = _peer_weights(entities, facts, trained, sizes.entities)
        totals = weights.sum(axis=1)
        rows = np.flatnonzero(totals)
        peers = np.unique(weights.indices)  # the product would copy the whole table
        vectors[trained + rows] = weights[rows][:, peers] @ vectors[peers] / totals[rows, None]


def _peer_weights(
    entities: NDArray[np.int32], facts: NDArray[np.integer], trained: int, size: int
) -> csr_array:
    """Return a row for each new entity. Each of its facts splits a weight of 1 among its peers."""
    is_new = entities >= trained
    wanted, numbers = np.unique(facts[is_new], return_inverse=True)
    shared = np.flatnonzero(~is_new & np.isin(facts, wanted))
    shared = shared[np.argsort(facts[shared], kind="stable")]
    groups = np.searchsorted(wanted, facts[shared])
    is_taken = np.arange(len(groups)) - np.searchsorted(groups, groups) < _MOST_PEERS
    groups, peers = groups[is_taken], entities[shared[is_taken]]
    peers_of_facts = csr_array(
        (1 / np.bincount(groups)[groups], (groups, peers)), shape=(len(wanted), size)
    )
    facts_of_new = csr_array(
        (np.ones(len(numbers)), (entities[is_new] - trained, numbers)),
        shape=(size - trained, len(wanted)),
    )
    return facts_of_new @ peers_of_facts
