"""Where a new entity starts: among the trained ones of which the graph says the same."""

import numpy as np

from wordknit.entities.triples import Sizes, Triples, both_ways
from wordknit.entities.weights import Sgd

_MOST_PEERS = 32  # for each fact


def start_among_peers(entities: Sgd, triples: Triples, sizes: Sizes, trained: int) -> None:
    """Set each row after the first `trained`. The triples should come shuffled."""
    facts = both_ways(triples, sizes.relations)
    new, old = facts[facts[:, 0] >= trained], facts[facts[:, 0] < trained]
    sums, votes = np.zeros_like(entities.vectors[trained:]), np.zeros(sizes.entities - trained)

    def exact(f):
        return f[:, 1].astype(np.int64) * sizes.entities + f[:, 2]

    for code, weight in ((exact, 1), (lambda f: f[:, 1], 1e-3)):
        asked, numbers = np.unique(code(new), return_inverse=True)
        shared = old[np.isin(code(old), asked)]
        groups = np.searchsorted(asked, code(shared))
        order = np.argsort(groups, kind="stable")
        groups, peers = groups[order], shared[order, 0]
        first = np.arange(len(groups)) - np.searchsorted(groups, groups) < _MOST_PEERS
        groups, peers = groups[first], peers[first]
        means = np.zeros((len(asked), sums.shape[1]), np.float32)
        np.add.at(means, groups, entities.vectors[peers])
        counts = np.bincount(groups, minlength=len(asked))
        means /= np.maximum(counts, 1)[:, None]
        np.add.at(sums, new[:, 0] - trained, weight * means[numbers])
        np.add.at(votes, new[:, 0] - trained, weight * (counts > 0)[numbers])
    rows = np.flatnonzero(votes)
    entities.vectors[trained + rows] += 0
    entities.vectors[trained + rows] = sums[rows] / votes[rows, None]
