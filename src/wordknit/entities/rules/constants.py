"""Rules with constants, such as genre(X, blues) ← plays(X, harmonica).

A body is an attribute: a relation together with its other end. All such rules of a relation are
counted in one sparse product. In a taxonomy they say that siblings share their other parents.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordknit.entities.rules.adjacency import Adjacency, Ids, Sparse, indicator
from wordknit.entities.rules.evidence import FEWEST_HITS, Evidence, confidence
from wordknit.nearest import Matrix

_MOST_ATTRIBUTES = 128  # of an entity, so that a hub's attributes times its answers stay few
_SHARPNESS = 4
_PREDICTIONS, _FEWEST_RULES = 1 << 17, 8  # of one attribute, when all its holders are asked


class Attributes(NamedTuple):
    """The attributes that several entities share."""

    holders: Sparse  # entities by attributes
    by_attribute: Sparse  # its transpose
    relations: Ids
    targets: Ids

    @classmethod
    def of(cls, graph: Adjacency) -> Self:
        codes = graph.targets.astype(np.int64) * len(graph.inverses) + graph.relations
        codes, attributes, counts = np.unique(codes, return_inverse=True, return_counts=True)
        edges = np.lexsort((-counts[attributes], graph.sources))  # each entity's commonest first
        places = np.arange(len(edges)) - graph.starts[graph.sources]
        edges = edges[(places < _MOST_ATTRIBUTES) & (counts[attributes[edges]] > 1)]
        holders = indicator(graph.sources[edges], attributes[edges], (graph.size, len(codes)))
        targets, relations = np.array(np.divmod(codes, len(graph.inverses)), np.int32)
        return cls(holders, holders.T.tocsr(), relations, targets)


@dataclass(frozen=True)
class ConstantRules:
    """The rules of one relation."""

    attributes: Attributes
    relation: int
    hits: Sparse  # attributes by answers
    cases: Matrix  # how many of each attribute's holders have the relation

    @classmethod
    def mine(cls, graph: Adjacency, attributes: Attributes, relation: int) -> Self:
        answers = graph.matrix(relation)
        sources = np.flatnonzero(np.diff(answers.indptr))
        held = attributes.holders[sources].T.tocsr()
        return cls(attributes, relation, held @ answers[sources], held.sum(axis=1))

    def for_sources(self, sources: Ids) -> list[Matrix]:
        """Score each source with every answer, by the rules that the source's attributes fire."""
        held = self.attributes.holders[sources]
        return _aggregated(held @ self._confidences, held @ self._sharpened)

    def for_answers(self, answers: Ids) -> list[Matrix]:
        """Give what `for_sources` does, with a row for each answer and a column for each source."""
        rules, holders = self._by_answer[answers], self.attributes.by_attribute
        return _aggregated(rules @ holders, rules.power(_SHARPNESS) @ holders)

    def best_news(self, known: Sparse, least: float) -> Matrix:
        """Return the confidence in each source's best prediction that is not `known`."""
        confident = self._sharpened.multiply(self._confidences >= least)
        # An attribute that a hub shares with everyone would predict all its answers for everyone.
        holders = np.diff(self.attributes.by_attribute.indptr)
        _keep_highest(confident, np.maximum(_PREDICTIONS // holders.clip(1), _FEWEST_RULES))
        predicted = self.attributes.holders @ confident
        news = (predicted - predicted.multiply(known)).max(axis=1).toarray().ravel()
        best: Matrix = np.minimum(news ** (1 / _SHARPNESS), 1)
        return best

    def best_rule(self, source: int, answer: int) -> Evidence | None:
        """Return the most confident rule that predicts this answer, apart from the fact itself."""
        holders, _, relations, targets = self.attributes
        (held, _), (bodies, hits) = _row(holders, source), _row(self._hits_by_answer, answer)
        held = held[(relations[held] != self.relation) | (targets[held] != answer)]
        firing = np.flatnonzero((hits >= FEWEST_HITS) & np.isin(bodies, held))
        if len(firing) == 0:
            return None
        best = firing[confidence(hits[firing], self.cases[bodies[firing]]).argmax()]
        edge = source, int(relations[bodies[best]]), int(targets[bodies[best]])
        counts = int(hits[best]), int(self.cases[bodies[best]])
        return Evidence([edge], *counts, conclusion=(self.relation, answer))

    @cached_property
    def _hits_by_answer(self) -> Sparse:
        return self.hits.T.tocsr()

    @cached_property
    def _confidences(self) -> Sparse:
        matrix = self.hits.copy()
        matrix.data = confidence(matrix.data, self.cases.repeat(np.diff(matrix.indptr)))
        return matrix

    @cached_property
    def _by_answer(self) -> Sparse:
        return self._confidences.T.tocsr()

    @cached_property
    def _sharpened(self) -> Sparse:
        return self._confidences.power(_SHARPNESS)


def _aggregated(plain: Sparse, sharpened: Sparse) -> list[Matrix]:
    """Return the sum of the confidences, and a norm of them that is close to the highest."""
    return [plain.toarray(), sharpened.power(1 / _SHARPNESS).toarray()]


def _keep_highest(matrix: Sparse, most: Ids) -> None:
    """Thin out each row, in place, to `most` of its cells."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > most).tolist():
        _, values = _row(matrix, row)
        values[np.argsort(-values, kind="stable")[most[row] :]] = 0
    matrix.eliminate_zeros()


def _row(matrix: Sparse, row: int) -> tuple[Ids, Matrix]:
    """Return its columns and their values. SciPy's indexing takes far longer."""
    cells = slice(*matrix.indptr[row : row + 2])
    return matrix.indices[cells], matrix.data[cells]
