"""The kernels that find paths between entities, and follow a rule's body from an entity.

A body is a row of up to three relations, padded with END. No path visits an entity twice. Where
there are too many edges, an even sample of them is taken, so a hub costs no more than others.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.rules.adjacency import Adjacency, Ids
from wordknit.kernels.jit import inlined, kernel
from wordknit.nearest import Matrix

END = -1
LONGEST = 3
EDGES_PER_STEP = 2_048

_FAN_OUT = 48  # in the search for paths
_MARKED_EDGES = 4_096
_ENOUGH_CASES, _FEWEST_SOURCES = 1_000, 24
_SEVERAL = -2


class Frontier(NamedTuple):
    """Working memory. Row i holds the entities that i steps reach."""

    entities: Ids
    shares: Matrix  # the probability that a random walk along the body comes to each
    origins: Ids  # the entity before each, or _SEVERAL
    spans: NDArray[np.int64]  # the edges that lead on from each
    places: Ids  # where in its row an entity may be; it is checked, and so never cleared

    @classmethod
    def over(cls, entities: int) -> Self:
        shape = LONGEST + 1, EDGES_PER_STEP
        rows = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        return cls(*rows, np.zeros((EDGES_PER_STEP, 2), np.int64), np.zeros(entities, np.int32))


@kernel
def find_paths(graph: Adjacency, sources: Ids, targets: Ids, marks: Ids, found: Ids) -> int:
    """Fill `found` with rows of a pair's index and a body that joins it. Return their number.

    The search goes two steps from the source, and meets the marked neighbours of the target.
    """
    count, starts = 0, graph.starts
    for pair in range(len(sources)):
        source, target = sources[pair], targets[pair]
        limit = count + (len(found) - count) // (len(sources) - pair)
        first, last = starts[target], starts[target + 1]
        for edge in _sample(first, last, _MARKED_EDGES, pair):
            # Of parallel edges, the first or the last is kept, by turns.
            edge = first + last - 1 - edge if pair % 2 else edge
            marks[graph.targets[edge]] = edge
        for length in range(1, LONGEST + 1):
            fan_out = _FAN_OUT if length == LONGEST else _MARKED_EDGES
            for a in _sample(starts[source], starts[source + 1], fan_out, pair):
                x = graph.targets[a]
                if x == source or (x == target) != (length == 1):
                    continue
                # A shorter path has no middle edge, and passes through this loop once.
                middle = (starts[x], starts[x + 1]) if length == LONGEST else (a, a + 1)
                for b in _sample(middle[0], middle[1], _FAN_OUT, pair):
                    y = graph.targets[b]
                    back = marks[y]
                    meets = first <= back < last and graph.targets[back] == y
                    if length == LONGEST and (y == source or y == x or y == target):  # noqa: SIM109
                        continue
                    if count < limit and (length == 1 or meets):
                        found[count, 0], found[count, 1] = pair, graph.relations[a]
                        found[count, 2] = graph.relations[b] if length == LONGEST else END
                        found[count, 3] = END
                        if length > 1:
                            found[count, length] = graph.inverses[graph.relations[back]]
                        count += 1
    return count


@kernel
def count_cases(
    graph: Adjacency, relation: int, bodies: Ids, sources: Ids, frontier: Frontier, counts: Ids
) -> None:
    """Add to each body's row of `counts` how many of its predictions are facts, and how many."""
    for rule in range(len(bodies)):
        predicting = 0
        for source in sources:
            steps, reached = follow(graph, source, bodies[rule], frontier)
            counts[rule, 0] += _count_known(graph, source, relation, frontier, steps, reached)
            counts[rule, 1] += reached
            predicting += reached > 0
            if counts[rule, 1] >= _ENOUGH_CASES and predicting >= _FEWEST_SOURCES:
                break


@kernel
def apply_rules(
    graph: Adjacency,
    bodies: Ids,
    confidences: Matrix,
    sources: Ids,
    frontier: Frontier,
    firing: NDArray[np.int16],
    sums: Matrix,
) -> None:
    """For each source and entity, add to `sums`, and put the first rules in `firing`'s ENDs."""
    for query, source in enumerate(sources):
        for rule in range(len(bodies)):
            steps, reached = follow(graph, source, bodies[rule], frontier)
            for at in range(reached):
                entity = frontier.entities[steps, at]
                sums[query, entity] += confidences[rule] * frontier.shares[steps, at]
                for place in range(len(firing)):
                    if firing[place, query, entity] == END:
                        firing[place, query, entity] = rule
                        break


@kernel
def first_with_news(
    graph: Adjacency, relation: int, bodies: Ids, sources: Ids, frontier: Frontier, rules: Ids
) -> None:
    """Set `rules` to the first that predicts for each source something that the graph lacks."""
    for query, source in enumerate(sources):
        for rule in range(len(bodies)):
            steps, reached = follow(graph, source, bodies[rule], frontier)
            if reached > _count_known(graph, source, relation, frontier, steps, reached):
                rules[query] = rule
                break


@kernel
def follow(graph: Adjacency, source: int, body: Ids, frontier: Frontier) -> tuple[int, int]:
    """Return the row of the frontier at which the body ends, and how many entities it holds."""
    entities, shares, origins, spans, places = frontier
    entities[0, 0], shares[0, 0], origins[0, 0] = source, 1, _SEVERAL
    step, size = 0, 1
    while step < LONGEST and body[step] != END and size:
        edges = 0
        for at in range(size):
            spans[at, 0], spans[at, 1] = _span(graph, entities[step, at], body[step])
            edges += spans[at, 1] - spans[at, 0]
        stride, skipped, reached = (edges - 1) // EDGES_PER_STEP + 1, 0, 0
        for at in range(size):
            entity, edge, stop = entities[step, at], spans[at, 0] + skipped, spans[at, 1]
            share = shares[step, at] * stride / (stop - spans[at, 0])
            while edge < stop:
                target = graph.targets[edge]
                edge += stride
                if target == source or target == entity or target == origins[step, at]:  # noqa: SIM109
                    continue
                place = places[target]
                if place < reached and entities[step + 1, place] == target:
                    shares[step + 1, place] += share
                    origins[step + 1, place] = _SEVERAL
                else:
                    entities[step + 1, reached], places[target] = target, reached
                    shares[step + 1, reached], origins[step + 1, reached] = share, entity
                    reached += 1
            skipped = edge - stop
        step, size = step + 1, reached
    return step, size


@inlined
def _count_known(
    graph: Adjacency, source: int, relation: int, frontier: Frontier, steps: int, reached: int
) -> int:
    if reached == 0:
        return 0
    known, (first, last) = 0, _span(graph, source, relation)
    for at in range(reached):
        entity = frontier.entities[steps, at]
        edge = _bisect(graph.targets, first, last, entity)
        known += edge < last and graph.targets[edge] == entity
    return known


@inlined
def _span(graph: Adjacency, entity: int, relation: int) -> tuple[int, int]:
    stop = graph.starts[entity + 1]
    first = _bisect(graph.relations, graph.starts[entity], stop, relation)
    if first == stop or graph.relations[first] != relation:
        return first, first
    return first, _bisect(graph.relations, first, stop, relation + 1)


@inlined
def _bisect(values: Ids, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        is_below = values[middle] < value
        low, high = (middle + 1 if is_below else low), (high if is_below else middle)
    return low


@inlined
def _sample(start: int, stop: int, most: int, phase: int) -> range:
    stride = (stop - start) // most + 1
    return range(start + phase % stride, stop, stride)
