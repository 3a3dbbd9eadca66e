"""What speaks for each answer to a query, and the shortlist that the ranker reads of that."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.prediction.roles import Role
from wordknit.entities.prediction.texts import TextSpace
from wordknit.entities.rules.adjacency import Ids, Sparse, indicator, row_shares
from wordknit.entities.rules.miner import RuleMiner
from wordknit.nearest import Matrix

SHORTLIST = 100
RULED_OUT = np.float32(-1e4)  # a score

_LEAST_SHARE = 1e-30
_TEXT_VOTES = 0.1  # unlike a confidence, a likeness says nothing of the relation that is asked for


class Signal(NamedTuple):
    values: NDArray[Any]  # queries by entities, or what broadcasts to that
    floor: float | None = None  # if given, the ranker reads the log of the values plus this
    power: int = 0  # if given, 1, 2 or 4: the values to this power are votes for the shortlist
    weight: float = 1  # of those votes


class Shortlists(NamedTuple):
    """A row for each query."""

    priors: Matrix  # the log of every entity's votes
    candidates: NDArray[np.intp]  # those with the most
    features: Matrix  # of each candidate


def shortlists(signals: list[Signal], is_open: NDArray[np.bool]) -> Shortlists:
    """A signal spreads at most its weight in votes over the candidates that are open."""
    votes = np.full(is_open.shape, _LEAST_SHARE, np.float32)
    for values, _, power, weight in signals:
        if power:
            own = values * is_open
            for _ in range(power.bit_length() - 1):  # far quicker than **
                own *= own
            votes += own * (weight / np.maximum(own.sum(axis=1, keepdims=True), 1))
    priors = np.where(is_open, np.log(votes), RULED_OUT)
    candidates = highest(priors, SHORTLIST)
    features = []
    for values, floor, *_ in [Signal(votes, 1e-9), *signals]:
        picked = np.take_along_axis(np.broadcast_to(values, votes.shape), candidates, axis=1)
        features.append(np.log(picked + floor) if floor else picked)
    return Shortlists(priors, candidates, np.stack(features, axis=-1, dtype=np.float32))


def highest(scores: Matrix, most: int) -> NDArray[np.intp]:
    """Return the columns of each row's highest scores, in no order."""
    most = min(most, scores.shape[1])
    return np.argpartition(-scores, most - 1, axis=1)[:, :most]


class Signals:
    """Saved rankers depend on the order and the meaning of these."""

    def __init__(self, rules: RuleMiner) -> None:
        self._rules, self._graph = rules, rules.graph

    def of(
        self,
        relation: int,
        sources: Ids,
        embedding: Matrix,
        roles: tuple[Role, Role],
        texts: Iterable[TextSpace],
    ) -> list[Signal]:
        """`embedding` has its softmax, and `roles` the relation's two ends."""
        signals = [Signal(embedding, 1e-10, power=1), *self._of_rules(relation, sources)]
        signals += [*self._of_walks(sources), *self._of_roles(sources, *roles)]
        for space in texts:
            signals += self._of_texts(space, relation, sources)
        return signals

    def _of_rules(self, relation: int, sources: Ids) -> Iterator[Signal]:
        rules, inverse = self._rules, self._graph.inverse(relation)
        firing, sums = rules.paths(relation).apply(sources)
        yield Signal(rules.paths(relation).confidences[firing[0]], 1e-2, power=2)
        yield Signal(sums, 1e-4)
        for summed, best in (
            rules.constants(relation).for_sources(sources),
            rules.constants(inverse).for_answers(sources),
        ):
            yield Signal(summed, 1e-2)
            yield Signal(best, 1e-2, power=2)

    def _of_walks(self, sources: Ids) -> Iterator[Signal]:
        """Where a random walk over edges of any kind is after 0, 1, 2, 3 and 5 steps."""
        yield Signal(np.arange(self._graph.size) == sources[:, None])
        first = self._steps[sources]
        yield Signal(first.sign().toarray())
        yield Signal(second := (first @ self._steps).toarray(), 1e-4)
        yield Signal(third := second @ self._steps, 1e-4)
        yield Signal(third @ self._steps @ self._steps, 1e-4)

    def _of_roles(self, sources: Ids, asking: Role, answering: Role) -> Iterator[Signal]:
        degrees = np.diff(self._graph.starts)
        for role, entities in ((asking, sources[:, None]), (answering, slice(None))):
            yield Signal(degrees[entities], 1)
            yield Signal(role.counts[entities], 1)
            yield Signal(role.hazard[entities], 1e-3)
            yield Signal(np.log([role.mean_count]))
        yield Signal(answering.fit, 1e-3)

    def _of_texts(self, space: TextSpace, relation: int, sources: Ids) -> Iterator[Signal]:
        answers, cosines = self._graph.matrix(relation), space.cosines(space.texts[sources])
        cosines[np.arange(len(sources)), sources] = 0
        namesakes = np.square(np.square(cosines))  # only the closest count
        yield Signal(cosines, power=4, weight=_TEXT_VOTES)
        yield Signal(namesakes @ answers, 1e-2, power=1, weight=_TEXT_VOTES)
        yield Signal(namesakes @ self._steps, 1e-2)
        yield Signal(space.cosines(row_shares(answers[sources]) @ space.texts))
        yield Signal(space.names_in_texts(sources), power=4, weight=_TEXT_VOTES)
        yield Signal(space.texts_with_names(sources), power=4, weight=_TEXT_VOTES)

    @cached_property
    def _steps(self) -> Sparse:
        graph = self._graph
        return row_shares(indicator(graph.sources, graph.targets, (graph.size, graph.size)).sign())
