"""Filtered ranks: where a query's answer stands among the entities not known to be answers too.

A tie gets the mean of the places that it spans.
"""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.comparisons.base import Block
from wordknit.entities.scoring import Scorer, checked
from wordknit.entities.triples import Sizes, Triples, both_ways, grouped_by_relation, is_seen
from wordknit.kernels.jit import kernel
from wordknit.kernels.simd import LANES, fma, load, sign, splat, store
from wordknit.kernels.tables import Table, add_to, zero_table
from wordknit.runtime.context import Runtime
from wordknit.runtime.sorting import distinct
from wordknit.runtime.threads import work_in_threads

if TYPE_CHECKING:
    from wordknit.entities.batched_ranking import BatchedRanker

#: The ranks of the tails, and under them those of the heads. Infinite for an unseen id.
Ranks: TypeAlias = NDArray[np.float64]

_BLOCK = Block(queries=256, candidates=384)


class _Answers(NamedTuple):
    """Query i has the known answers `entities[starts[i]:stops[i]]`, in rising order."""

    entities: NDArray[np.int64]
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]

    def pairs(self) -> NDArray[np.int64]:
        """Return a row of queries over a row of their answers."""
        counts = self.stops - self.starts
        queries = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(queries)) + (self.stops - np.cumsum(counts))[queries]
        return np.stack([queries, self.entities[places]])


class Exam:
    """Triples to rank from both sides. They are filtered out too, along with those `known`."""

    def __init__(self, triples: Triples, known: list[Triples], sizes: Sizes) -> None:
        self.triples, self.sizes, self._is_seen = triples, sizes, is_seen(triples)
        self._queries = both_ways(triples[self._is_seen], sizes.relations)
        self._answers = _known_answers(self._queries, [triples, *known], sizes)

    def ranks(self, scorer: Scorer, runtime: Runtime) -> Ranks:
        """Rank with the CPU's kernels, or on the GPU. Processes share the work."""
        leads, (known, starts, stops) = np.zeros(len(self._queries)), self._answers
        size, leads_of = _BLOCK.queries, partial(_leads, scorer)
        threads, cluster = runtime.threads, runtime.cluster
        if place := runtime.gpu:
            from wordknit.entities.batched_ranking import BatchedRanker

            ranker = BatchedRanker(scorer, place)
            size, threads = ranker.queries_at_once, 1
            leads_of = partial(_leads_on_device, ranker)

        def rank_block(first: int) -> None:
            own = slice(first, min(first + size, share.stop))
            answers = _Answers(known, starts[own].copy(), stops[own])
            with np.errstate(all="ignore"):
                leads[own] = leads_of(self._queries[own], answers)

        share = cluster.share(len(leads))
        work_in_threads(rank_block, iter(range(len(leads))[share][::size]), threads, lambda: True)
        rivals = self.sizes.entities - (stops - starts)
        return self._with_unseen(checked(_mean_rank(rivals, cluster.summed(leads))))

    def popularity_ranks(self, training: Triples) -> Ranks:
        """Rank the entities by how often they fill the asked side of the relation in `training`."""
        ranks, votes = np.empty(len(self._queries)), np.zeros(self.sizes.entities, np.int64)
        facts = both_ways(training, self.sizes.relations)
        facts_of, queries_of = (
            grouped_by_relation(rows, 2 * self.sizes.relations) for rows in (facts, self._queries)
        )
        known, starts, stops = self._answers
        for relation in np.unique(self._queries[:, 1]):
            voted, counts = np.unique(facts[facts_of[relation], 2], return_counts=True)
            votes[voted] = counts
            by_votes = np.bincount(counts, minlength=1)
            by_votes[0] = len(votes) - len(voted)
            leads = len(votes) - 2 * np.cumsum(by_votes) + by_votes
            for query in queries_of[relation]:
                own = votes[self._queries[query, 2]]
                filtered = votes[known[starts[query] : stops[query]]]
                lead = leads[own] - np.sign(filtered - own).sum()
                ranks[query] = _mean_rank(len(votes) - len(filtered), lead)
            votes[voted] = 0
        return self._with_unseen(ranks)

    def _with_unseen(self, ranks: NDArray[np.float64]) -> Ranks:
        every = np.full((2, len(self.triples)), np.inf)
        every[:, self._is_seen] = ranks.reshape(2, -1)
        return every


def _known_answers(queries: Triples, known: list[Triples], sizes: Sizes) -> _Answers:
    def codes(rows: Triples) -> NDArray[np.int64]:
        return rows[:, 0].astype(np.int64) * 2 * sizes.relations + rows[:, 1]

    asked, numbers = np.unique(codes(queries), return_inverse=True)
    is_source = np.zeros(sizes.entities, bool)
    is_source[queries[:, 0]] = True
    pairs = []  # each the number of a distinct query and an answer, packed into one integer
    for triples in known:
        is_near = is_seen(triples) & (is_source[triples[:, 0]] | is_source[triples[:, 2]])
        facts = both_ways(triples[is_near], sizes.relations)
        facts = facts[np.isin(codes(facts), asked)]
        pairs.append(np.searchsorted(asked, codes(facts)) * sizes.entities + facts[:, 2])
    owners, entities = np.divmod(distinct(np.concatenate(pairs)), sizes.entities)
    return _Answers(
        entities, np.searchsorted(owners, numbers), np.searchsorted(owners, numbers + 1)
    )


def _mean_rank(rivals: NDArray[np.intp] | int, lead: Ranks) -> Ranks:
    """`lead` is the number of rivals above the answer, less the number under it."""
    return 1 + (rivals + lead) / 2


def _leads_on_device(
    ranker: "BatchedRanker", queries: Triples, known: _Answers
) -> NDArray[np.float64]:
    return ranker.leads(queries, known.pairs())


def _leads(scorer: Scorer, queries: Triples, known: _Answers) -> NDArray[np.float64]:
    interaction, entities, relations = scorer
    count, comparison = len(queries), interaction.comparison(_BLOCK)
    comparison.ask(interaction.queries(entities[queries[:, 0]], relations[queries[:, 1]]))
    own, tallies, lead = zero_table(1, count), zero_table(2, count), np.zeros(count)
    own[0, :count] = comparison.scores(entities[queries[:, 2]]).diagonal()[:count]
    for first in range(0, len(entities), _BLOCK.candidates):
        candidates = entities[first : first + _BLOCK.candidates]
        _tally(comparison.scores(candidates), first, len(candidates), own, known, tallies)
        lead += tallies[0, :count]
    return lead + tallies[1, :count]


@kernel
def _tally(
    scores: Table, first: int, candidates: int, own: Table, known: _Answers, tallies: Table
) -> None:
    """Set tally 0 to these candidates' lead, and tally 1 to NaN if a score is not finite.

    `known.starts` moves on past these candidates.
    """
    queries, zero = len(known.starts), splat(0)
    tallies[0, :] = 0
    for candidate in range(candidates):
        for query in range(0, queries, LANES):
            gap = load(scores, candidate * scores.shape[1] + query) - load(own, query)
            add_to(tallies, query, sign(gap))
            flaws = tallies.shape[1] + query
            store(tallies, flaws, fma(gap, zero, load(tallies, flaws)))
    for query in range(queries):
        at = known.starts[query]
        while at < known.stops[query] and known.entities[at] < first + candidates:
            tallies[0, query] -= np.sign(scores[known.entities[at] - first, query] - own[0, query])
            at += 1
        known.starts[query] = at
