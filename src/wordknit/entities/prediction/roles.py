"""Which entities a relation suits, and how likely each is to have one more answer to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.rules.adjacency import Adjacency, indicator
from wordknit.entities.rules.evidence import confidence
from wordknit.nearest import Matrix

_PRIOR_ROLES = 0.1  # the weight of the base rate, for an entity with no other role
_ODD_HOLDERS = 0.05


class Role(NamedTuple):
    """The source's end of one relation. Each array has a value for every entity."""

    counts: NDArray[np.intp]  # of its answers
    #: The share that has this role, among the holders of each of its other roles, on average.
    fit: Matrix
    hazard: Matrix  # of the entities with at least as many answers, the share that has more

    @property
    def mean_count(self) -> float:
        return max(int(self.counts.sum()), 1) / max(int(np.count_nonzero(self.counts)), 1)

    def is_suited(self) -> NDArray[np.bool]:
        """Tell which entities have the role, or have the other roles that go with it."""
        has_role = self.counts > 0
        if not has_role.any():
            return has_role
        suited: NDArray[np.bool] = self.fit >= np.quantile(self.fit[has_role], _ODD_HOLDERS) / 2
        return has_role | suited


class Roles:
    def __init__(self, graph: Adjacency) -> None:
        self._graph = graph
        shape = graph.size, len(graph.inverses)
        self._held = indicator(graph.sources, graph.relations, shape).sign()
        self._holders = self._held.sum(axis=0)

    def of(self, relation: int) -> Role:
        counts = np.bincount(self._graph.facts(relation)[0], minlength=self._graph.size)
        has_role = (counts > 0).astype(np.float32)
        shares = has_role @ self._held / np.maximum(self._holders, 1)
        weights = confidence(
            np.maximum(self._holders - 1, 0), self._holders
        )  # a rare role says little
        weights[relation] = 0
        base_rate = max(int(np.count_nonzero(counts)), 1) / len(counts)
        summed = self._held @ (weights * shares) + _PRIOR_ROLES * base_rate
        fit = summed / (self._held @ weights + _PRIOR_ROLES)
        at_least = np.append(np.bincount(counts)[::-1].cumsum()[::-1], 0)
        hazards = (at_least[1:] + 0.5) / (at_least[:-1] + 1)
        hazard = np.where(counts > 0, hazards[counts], fit)
        return Role(counts, fit.astype(np.float32), hazard.astype(np.float32))
