"""Scoring every answer to a batch of queries, by the embedding alone or by the blend."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from wordknit.entities.evaluation.evaluator import RankBasedEvaluator, Ranks
from wordknit.entities.models.base import Scorer, check_finite
from wordknit.entities.models.similarities import Block, similarity_kernel
from wordknit.entities.prediction.blend import Blend
from wordknit.entities.prediction.calibration import UNCALIBRATED, Terms, Weights, log_probability
from wordknit.entities.prediction.ranker import FOLDS, NO_FOLD, log_softmax
from wordknit.entities.prediction.roles import Roles
from wordknit.entities.prediction.signals import RULED_OUT, Shortlists, Signals, shortlists
from wordknit.entities.prediction.texts import TextSpace
from wordknit.entities.rules.adjacency import Adjacency, Ids
from wordknit.entities.rules.miner import RuleMiner
from wordknit.entities.triples import Triples, grouped_by_relation, is_among, with_inverses
from wordknit.nearest import Matrix
from wordknit.vectors import Vectors

_SCORES_AT_ONCE, _MOST_QUERIES = 1 << 19, 64
_CANDIDATES_AT_ONCE = 1_024
_KEPT_ROLES = 8


class LinkPredictor:
    """The queries of a batch share a relation, which is numbered as by `with_inverses`."""

    def __init__(
        self,
        scorer: Scorer,
        tables: tuple[Vectors, Vectors],
        triples: Triples,
        blend: Blend | None,
        calibration: Weights | None,
    ) -> None:
        self.scorer, (self.entities, self.relations), self.blend = scorer, tables, blend
        self.calibration = UNCALIBRATED if calibration is None else calibration
        self.graph = Adjacency.of(triples, scorer.sizes)
        self.rules = RuleMiner(self.graph)
        self._signals = Signals(self.rules)
        self.role = lru_cache(_KEPT_ROLES)(Roles(self.graph).of)
        self._may_loop = np.bincount(triples[:, 1], minlength=len(self.relations)) == 0
        self._may_loop[triples[triples[:, 0] == triples[:, 2], 1]] = True

    def batches(self, queries: Triples) -> Iterator[NDArray[np.intp]]:
        """Yield the indices of queries that can be scored together, a relation after another."""
        size = int(np.clip(_SCORES_AT_ONCE // self.graph.size, 1, _MOST_QUERIES))
        for group in grouped_by_relation(queries, len(self.graph.inverses)):
            yield from (group[at : at + size] for at in range(0, len(group), size))

    def folds(self, queries: Triples) -> NDArray[np.intp]:
        """Return the ranker's fold for each. It goes by the ids, which outlast an update."""
        keys = self.entities.keys
        pairs = ("".join(sorted([keys[source], keys[target]])) for source, _, target in queries)
        return np.array([crc32(pair.encode(errors="replace")) % FOLDS for pair in pairs], np.intp)

    def may_loop(self, relation: int) -> bool:
        """Tell whether an entity can be its own answer. TransE would make each its own spouse."""
        return bool(self._may_loop[relation % len(self._may_loop)])

    def scores(self, relation: int, sources: Ids, folds: NDArray[np.intp] | None = None) -> Matrix:
        """Score every entity for each source. What the graph has already is RULED_OUT."""
        if not self.blend:
            return self.open_only(relation, sources, self.embedding_scores(relation, sources))
        scores, candidates, features = self.shortlists(relation, sources, self.blend.texts)
        if ranker := self.blend.ranker:
            cells = np.arange(len(sources))[:, None], candidates
            scores[cells] += ranker.corrections(features, folds) * (scores[cells] > RULED_OUT)
        return scores

    def ranks(self, evaluator: RankBasedEvaluator, fitted_on: Triples, threads: int) -> Ranks:
        """A triple that the ranker was `fitted_on` is scored by the network that left it out."""
        queries = evaluator.queries
        is_fitted = is_among(queries, with_inverses(fitted_on, len(self.relations)))
        folds = np.where(is_fitted, self.folds(queries), NO_FOLD)

        def scores(batch: NDArray[np.intp]) -> Matrix:
            return self.scores(int(queries[batch[0], 1]), queries[batch, 0], folds[batch])

        with threadpool_limits(1):
            return evaluator.ranks_by(scores, self.batches(queries), threads)

    def log_probabilities(
        self, relation: int, sources: Ids, scores: Matrix, targets: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Calibrate the `scores` of some targets of each source."""
        terms = Terms.of(self.role(relation), sources, scores, targets)
        is_open = np.take_along_axis(scores, targets, axis=1) > RULED_OUT
        return np.where(is_open, log_probability(terms.log_odds(self.calibration)), RULED_OUT)

    def shortlists(self, relation: int, sources: Ids, texts: Mapping[str, TextSpace]) -> Shortlists:
        scores = self.open_only(relation, sources, self.embedding_scores(relation, sources))
        roles = self.role(relation), self.role(self.graph.inverse(relation))
        softmax = np.exp(log_softmax(scores).clip(-60))
        signals = self._signals.of(relation, sources, softmax, roles, texts.values())
        return shortlists(signals, scores > RULED_OUT)

    @np.errstate(all="ignore")
    def embedding_scores(self, relation: int, sources: Ids) -> Matrix:
        interaction, entities, relations = self.scorer
        asked = entities[sources], relations[np.full(len(sources), relation)]
        starts = range(0, len(entities), _CANDIDATES_AT_ONCE)
        blocks = [entities[start : start + _CANDIDATES_AT_ONCE] for start in starts]
        scores = np.empty((len(sources), len(entities)), np.float32)
        if len(sources) == 1:  # the formula is then as quick, and exact to the last digit
            scores[0] = np.concatenate([interaction.score(*asked, block) for block in blocks])
        else:
            similarity = similarity_kernel(interaction, Block(len(sources), len(blocks[0])))
            similarity.set_queries(interaction.queries(*asked))
            for start, block in zip(starts, blocks, strict=True):
                cells = similarity.scores(block)[: len(block), : len(sources)]
                scores[:, start : start + len(block)] = cells.T
        check_finite(scores)
        return scores

    def open_only(self, relation: int, sources: Ids, scores: Matrix) -> Matrix:
        """Rule out, in place, the answers that the graph has or cannot have."""
        for row, source in zip(scores, sources, strict=True):
            row[self.graph.neighbours(source, relation)] = RULED_OUT
            if not self.may_loop(relation):
                row[source] = RULED_OUT
        return scores
