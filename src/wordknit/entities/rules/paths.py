"""Path rules, such as speaks(X, Y) ← lives_in(X, A), language(A, Y).

Bodies are found between the ends of sampled facts, and then counted from sampled entities. Only
those that have the relation are asked, since the graph is silent on the others: that is the
partial completeness assumption of AMIE (Galárraga et al., 2013).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.rules import walks
from wordknit.entities.rules.adjacency import Adjacency, Ids
from wordknit.entities.rules.evidence import FEWEST_HITS, Edge, Evidence, confidence
from wordknit.entities.rules.walks import END, LONGEST, Frontier
from wordknit.graph import distinct
from wordknit.nearest import Matrix

_FACTS, _PATHS_PER_FACT = 500, 200
_SOURCES = 500
_COUNTED_BODIES, _KEPT_RULES = 300, 60


@dataclass(frozen=True)
class PathRules:
    """The rules of one relation, the most confident first."""

    graph: Adjacency
    relation: int
    bodies: Ids
    hits: Ids
    cases: Ids

    @classmethod
    def mine(cls, graph: Adjacency, relation: int) -> Self:
        generator, (sources, targets) = np.random.default_rng(0), graph.facts(relation)
        sample = generator.permutation(len(sources))[:_FACTS]
        bodies = _common_bodies(graph, sources[sample], targets[sample])
        bodies = bodies[(bodies[:, 0] != relation) | (bodies[:, 1] != END)]
        asked = generator.permutation(np.unique(sources))[:_SOURCES]
        counts = np.zeros((len(bodies), 2), np.int32)
        walks.count_cases(graph, relation, bodies, asked, Frontier.over(graph.size), counts)
        hits, cases = counts.T
        order = np.argsort(-confidence(hits, cases), kind="stable")
        kept = order[hits[order] >= FEWEST_HITS][:_KEPT_RULES]
        return cls(graph, relation, bodies[kept], hits[kept], cases[kept])

    @cached_property
    def confidences(self) -> Matrix:
        """With a 0 at the end, which END picks."""
        return np.append(confidence(self.hits, self.cases), 0).astype(np.float32)

    def apply(self, sources: Ids, most: int = 1) -> tuple[NDArray[np.int16], Matrix]:
        """Return for each source and entity the `most` best rules that lead there, and a sum.

        The sum is of all their confidences, each times the chance that a walk along it ends there.
        """
        graph, shape = self.graph, (len(sources), self.graph.size)
        firing, sums = np.full((most, *shape), END, np.int16), np.zeros(shape, np.float32)
        rules = self.bodies, self.confidences
        walks.apply_rules(graph, *rules, sources, Frontier.over(graph.size), firing, sums)
        return firing, sums

    def best_news(self, sources: Ids, least: float) -> Matrix:
        """Return the confidence of each source's best prediction that the graph lacks."""
        rules, frontier = np.full(len(sources), END, np.int32), Frontier.over(self.graph.size)
        bodies = self.bodies[self.confidences[:-1] >= least]
        walks.first_with_news(self.graph, self.relation, bodies, sources, frontier, rules)
        return self.confidences[rules]

    def evidence(self, rule: int, source: int, target: int) -> Evidence:
        """Return how a rule that fires leads from the source to the target."""
        path = self._path(rule, source, target)
        return Evidence(path, int(self.hits[rule]), int(self.cases[rule]))

    def _path(self, rule: int, source: int, target: int) -> list[Edge]:
        graph, body = self.graph, [step for step in self.bodies[rule].tolist() if step != END]
        if len(body) == 1:
            return [(source, body[0], target)]
        ends = [source, target]
        firsts = np.setdiff1d(graph.neighbours(source, body[0]), ends, assume_unique=True)
        lasts = np.setdiff1d(graph.neighbours(target, graph.inverses[body[-1]]), ends, True)
        if len(body) == 2:
            stops = [np.intersect1d(firsts, lasts, assume_unique=True)[0]]
        else:
            is_last = np.zeros(graph.size, bool)
            is_last[lasts] = True
            onward = ((first, graph.neighbours(first, body[1])) for first in firsts)
            stops = next([x, y] for x, ys in onward for y in ys[is_last[ys]] if x != y)
        entities = [source, *map(int, stops), target]
        return list(zip(entities, body, entities[1:], strict=False))


def _common_bodies(graph: Adjacency, sources: Ids, targets: Ids) -> Ids:
    """Return the bodies that join the most of these pairs. The search starts at the quieter end."""
    degrees = np.diff(graph.starts)
    is_swapped = degrees[sources] > degrees[targets]
    starts, ends = np.where(is_swapped, [targets, sources], [sources, targets])
    found = np.empty((len(sources) * _PATHS_PER_FACT, 1 + LONGEST), np.int32)
    found = found[: walks.find_paths(graph, starts, ends, np.zeros(graph.size, np.int32), found)]
    pairs, bodies = found[:, 0], found[:, 1:]
    lengths = (bodies != END).sum(axis=1)
    for length in range(1, LONGEST + 1):
        rows = is_swapped[pairs] & (lengths == length)
        bodies[rows, :length] = graph.inverses[bodies[rows, :length][:, ::-1]]
    shape = (len(graph.inverses) + 1,) * LONGEST
    codes, numbers = np.unique(np.ravel_multi_index(bodies.T + 1, shape), return_inverse=True)
    joined = np.bincount(distinct(numbers * len(sources) + pairs) // len(sources))
    bodies = np.column_stack(np.unravel_index(codes, shape)).astype(np.int32) - 1
    order = np.lexsort((-joined, (bodies[:, 2] != END)))  # short ones are few, and often the best
    return bodies[order[joined[order] >= FEWEST_HITS][:_COUNTED_BODIES]]
