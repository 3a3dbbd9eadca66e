"""A graph's rules of both kinds, mined as they are needed."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

import numpy as np

from wordknit.entities.rules.adjacency import Adjacency, Ids
from wordknit.entities.rules.constants import Attributes, ConstantRules
from wordknit.entities.rules.evidence import Evidence
from wordknit.entities.rules.paths import PathRules
from wordknit.entities.rules.walks import END
from wordknit.nearest import Matrix

_KEPT_TABLES = 8  # of rules with constants, which are large and quick to count again
_LEAST_CONFIDENCE = 0.01  # of a rule that is worth showing
_PROMISING = 0.05


class RuleMiner:
    def __init__(self, graph: Adjacency) -> None:
        self.graph = graph
        self.paths = cache(partial(PathRules.mine, graph))
        # A cached method would make a cycle, and keep these tables long after the miner's last use.
        attributes = cache(partial(Attributes.of, graph))
        self.constants = lru_cache(_KEPT_TABLES)(
            lambda relation: ConstantRules.mine(graph, attributes(), relation)
        )

    def evidence(
        self, source: int, relation: int, targets: Sequence[int], most: int
    ) -> list[list[Evidence]]:
        """Return the `most` confident rules that predict each target."""
        paths, inverse = self.paths(relation), self.graph.inverse(relation)
        firing, _ = paths.apply(np.array([source], np.int32), most)

        def of(target: int) -> list[Evidence]:
            found = [
                *(
                    paths.evidence(rule, source, target)
                    for rule in firing[:, 0, target]
                    if rule != END
                ),
                self.constants(relation).best_rule(source, target),
                self.constants(inverse).best_rule(target, source),
            ]
            telling = [one for one in found if one and one.confidence >= _LEAST_CONFIDENCE]
            return sorted(telling, key=lambda one: -one.confidence)[:most]

        return list(map(of, targets))

    def best_news(self, relation: int, sources: Ids) -> Matrix:
        """Return the confidence in each source's best prediction that the graph lacks."""
        by_constants = self.constants(relation).best_news(self.graph.matrix(relation), _PROMISING)
        return np.maximum(
            by_constants[sources], self.paths(relation).best_news(sources, _PROMISING)
        )
