"""Filtered ranks: where a query's answer stands among the entities not known to be answers too.

A tie gets the mean of the ranks that it spans, which PyKEEN calls the realistic rank. It follows
from the answer's deficit: how many negatives score above it, less how many score under it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.models.base import Scorer, check_finite
from wordknit.entities.models.similarities import Block, similarity_kernel
from wordknit.entities.triples import Sizes, Triples, grouped_by_relation, is_seen, with_inverses
from wordknit.graph import distinct
from wordknit.kernels.jit import kernel
from wordknit.kernels.simd import LANES, fma, load, sign, splat, store
from wordknit.kernels.tables import Table, add_to, zero_table
from wordknit.nearest import Matrix
from wordknit.progress import Bar
from wordknit.runtime.context import Runtime
from wordknit.runtime.threads import work_in_threads

#: The ranks of the tails, and under them those of the heads. Infinite for an unseen id.
Ranks: TypeAlias = NDArray[np.float64]

_BLOCK = Block(queries=256, candidates=384)


class _Answers(NamedTuple):
    """Query i has the known answers `entities[starts[i]:stops[i]]`, in rising order."""

    entities: NDArray[np.int64]
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]


class RankBasedEvaluator:
    """Ranks the head and the tail of each triple, filtering out these and the `known` triples."""

    def __init__(self, triples: Triples, known: list[Triples], sizes: Sizes) -> None:
        self.triples, self.sizes, self._is_seen = triples, sizes, is_seen(triples)
        self.queries = with_inverses(triples[self._is_seen], sizes.relations)
        self._answers = _known_answers(self.queries, [triples, *known], sizes)

    def ranks(self, scorer: Scorer, runtime: Runtime) -> Ranks:
        """Rank with the CPU's kernels, or on the GPU. Processes share the work."""
        deficits, (known, starts, stops) = np.zeros(len(self.queries)), self._answers
        size, threads = _BLOCK.queries, runtime.threads
        deficits_of: Callable[[Triples, _Answers], Ranks] = partial(_deficits, scorer)
        if runtime.gpu:
            from wordknit.entities.evaluation.batched import BatchedRanker

            ranker = BatchedRanker(scorer, runtime.gpu)
            size, threads, deficits_of = ranker.queries_at_once, 1, ranker.deficits

        def rank_block(first: int) -> None:
            block = slice(first, min(first + size, share.stop))
            answers = _Answers(known, starts[block].copy(), stops[block])
            with np.errstate(all="ignore"):
                deficits[block] = deficits_of(self.queries[block], answers)

        share = runtime.cluster.shard(len(deficits))
        firsts = iter(range(len(deficits))[share][::size])
        work_in_threads(rank_block, firsts, threads, lambda: True)
        return self._ranks(runtime.cluster.all_reduce(deficits))

    def ranks_by(
        self,
        scores_of: Callable[[NDArray[np.intp]], Matrix],
        batches: Iterator[NDArray[np.intp]],
        threads: int,
    ) -> Ranks:
        """Rank by any function that scores all entities for a batch of indices into `queries`."""
        deficits, (known, starts, stops) = np.full(len(self.queries), np.nan), self._answers

        def rank_batch(batch: NDArray[np.intp]) -> None:
            for query, scores in zip(batch, scores_of(batch), strict=True):
                signs = np.sign(scores - scores[self.queries[query, 2]])
                deficits[query] = signs.sum() - signs[known[starts[query] : stops[query]]].sum()

        def go_on() -> bool:
            bar.reach(int(np.isfinite(deficits).sum()))
            return True

        with Bar("entities", "ranks", len(deficits)) as bar:
            work_in_threads(rank_batch, batches, threads, go_on)
            go_on()
        return self._ranks(deficits)

    def popularity_ranks(self, training: Triples) -> Ranks:
        """Rank the entities by how often they fill the asked side of the relation in `training`."""
        ranks, votes = np.empty(len(self.queries)), np.zeros(self.sizes.entities, np.int64)
        facts = with_inverses(training, self.sizes.relations)
        facts_of, queries_of = (
            grouped_by_relation(rows, 2 * self.sizes.relations) for rows in (facts, self.queries)
        )
        known, starts, stops = self._answers
        for relation in np.unique(self.queries[:, 1]):
            voted, counts = np.unique(facts[facts_of[relation], 2], return_counts=True)
            votes[voted] = counts
            by_votes = np.bincount(counts, minlength=1)
            by_votes[0] = len(votes) - len(voted)
            unfiltered = len(votes) - 2 * np.cumsum(by_votes) + by_votes  # deficits, by votes
            for query in queries_of[relation]:
                answer_votes = votes[self.queries[query, 2]]
                filtered = votes[known[starts[query] : stops[query]]]
                deficit = unfiltered[answer_votes] - np.sign(filtered - answer_votes).sum()
                ranks[query] = _mean_rank(len(votes) - len(filtered), deficit)
            votes[voted] = 0
        return self._with_unseen(ranks)

    def _ranks(self, deficits: NDArray[np.float64]) -> Ranks:
        _, starts, stops = self._answers
        ranks = _mean_rank(self.sizes.entities - (stops - starts), deficits)
        check_finite(ranks)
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
        facts = with_inverses(triples[is_near], sizes.relations)
        facts = facts[np.isin(codes(facts), asked)]
        pairs.append(np.searchsorted(asked, codes(facts)) * sizes.entities + facts[:, 2])
    owners, entities = np.divmod(distinct(np.concatenate(pairs)), sizes.entities)
    return _Answers(
        entities, np.searchsorted(owners, numbers), np.searchsorted(owners, numbers + 1)
    )


def _mean_rank(negatives: NDArray[np.intp] | int, deficit: Ranks) -> Ranks:
    return 1 + (negatives + deficit) / 2


def _deficits(scorer: Scorer, queries: Triples, known: _Answers) -> NDArray[np.float64]:
    interaction, entities, relations = scorer
    count, similarity = len(queries), similarity_kernel(interaction, _BLOCK)
    similarity.set_queries(interaction.queries(entities[queries[:, 0]], relations[queries[:, 1]]))
    positive, tallies, deficits = zero_table(1, count), zero_table(2, count), np.zeros(count)
    positive[0, :count] = similarity.scores(entities[queries[:, 2]]).diagonal()[:count]
    for first in range(0, len(entities), _BLOCK.candidates):
        candidates = entities[first : first + _BLOCK.candidates]
        _tally(similarity.scores(candidates), first, len(candidates), positive, known, tallies)
        deficits += tallies[0, :count]
    return deficits + tallies[1, :count]


@kernel
def _tally(
    scores: Table, first: int, candidates: int, positive: Table, known: _Answers, tallies: Table
) -> None:
    """Set tally 0 to the deficit among these candidates, and 1 to NaN if a score is not finite.

    `known.starts` moves on past these candidates.
    """
    queries, zero = len(known.starts), splat(0)
    tallies[0, :] = 0
    for candidate in range(candidates):
        for query in range(0, queries, LANES):
            gap = load(scores, candidate * scores.shape[1] + query) - load(positive, query)
            add_to(tallies, query, sign(gap))
            flaws = tallies.shape[1] + query
            store(tallies, flaws, fma(gap, zero, load(tallies, flaws)))
    for query in range(queries):
        at = known.starts[query]
        while at < known.stops[query] and known.entities[at] < first + candidates:
            filtered = scores[known.entities[at] - first, query]
            tallies[0, query] -= np.sign(filtered - positive[0, query])
            at += 1
        known.starts[query] = at
