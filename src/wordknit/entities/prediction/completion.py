"""Link prediction for one triple: filling in its missing head, relation or tail, or scoring it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from wordknit.entities.labels import Labels, listed, take_first
from wordknit.entities.models.base import check_finite
from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.reasons import ExplainedRecords, Reason, reasons_for
from wordknit.entities.triples import Triples, with_inverses
from wordknit.errors import InputError, UnknownKeyError, excerpt
from wordknit.nearest import Matrix
from wordknit.text.characters import fold
from wordknit.vectors import checked_top, near_names

GAPS = (None, "?", "？")
HEAD, RELATION, TAIL = range(3)

_GAP = -1
_BLENDED_RELATIONS = 10  # at least; each takes a pass over the entities


class _Candidate(NamedTuple):
    key: str
    name: str
    score: float  # the model's formula, or with a blend the log of the probability
    known: bool  # whether the graph has the triple


class Completion(_Candidate):
    """It unpacks as those four fields. The other two are read by name."""

    probability: float
    reasons: list[Reason]

    def having(self, probability: float, reasons: list[Reason]) -> Self:
        self.probability, self.reasons = probability, reasons
        return self

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"Completion({fields})"


class Completions(ExplainedRecords[Completion]):
    kind = Completion


class _Query:
    """Every entity as the answer to a source and a relation, which may be an inverse."""

    def __init__(
        self, predictor: LinkPredictor, source: int, relation: int, valid: Triples
    ) -> None:
        self._predictor, self._source, self._relation = predictor, source, relation
        graph, sources = predictor.graph, np.array([source], np.int32)
        trained = graph.neighbours(source, relation)
        valid = with_inverses(valid, len(predictor.relations))
        self.is_known = np.zeros(graph.size, bool)
        self.is_known[trained] = True
        self.is_known[
            valid[(valid[:, HEAD] == source) & (valid[:, RELATION] == relation), TAIL]
        ] = True
        if predictor.blend:
            formula, scores = None, predictor.scores(relation, sources)
        else:
            formula = predictor.embedding_scores(relation, sources)
            scores = predictor.open_only(relation, sources, formula.copy())
        everything = np.arange(graph.size)[None]
        [self._logs] = predictor.log_probabilities(relation, sources, scores, everything)
        self._logs[trained] = 0
        self.scores = self._logs if formula is None else formula[0]

    def best(self, top: int, new: bool) -> list[int]:
        is_listed = ~self.is_known if new else np.ones_like(self.is_known)
        if not self._predictor.may_loop(self._relation):
            is_listed[self._source] = False
        order = np.argsort(-self.scores, kind="stable")
        best: list[int] = order[is_listed[order]][:top].tolist()
        return best

    def completions(self, targets: Sequence[int]) -> list[Completion]:
        table = self._predictor.entities
        reasons = reasons_for(self._predictor, self._source, self._relation, targets)
        return [
            Completion(
                table.keys[row], table.names[row], float(self.scores[row]), bool(self.is_known[row])
            ).having(float(np.exp(self._logs[row])), own)
            for row, own in zip(targets, reasons, strict=True)
        ]


def complete(
    predictor: LinkPredictor,
    labels: tuple[Labels, Labels],
    trained: Triples,
    valid: Triples,
    given: tuple[str | None, str | None, str | None],
    top: int,
    new: bool,
) -> Completions:
    """`labels` are those of the entities and of the relations."""
    if (gaps := sum(part in GAPS for part in given)) > 1:
        raise InputError(
            f'At most one of the head, the relation and the tail can be "?", not {gaps}.\n'
            'In a shell, put it in quotes: "Bob Dylan" wrote "?"'
        )
    top = checked_top(top)
    head, relation, tail = (
        _GAP if part in GAPS else row_of(labels[at == RELATION], at, part, trained)
        for at, part in enumerate(given)
    )
    if relation == _GAP:
        return Completions(_relations_between(predictor, head, tail, valid, top, new))
    if head == _GAP:
        head, relation, tail = tail, predictor.graph.inverse(relation), _GAP
    query = _Query(predictor, head, relation, valid)
    found = query.completions(query.best(top, new) if tail == _GAP else [tail])
    return Completions(one for one in found if not (new and one.known))


def _relations_between(
    predictor: LinkPredictor, head: int, tail: int, valid: Triples, top: int, new: bool
) -> list[Completion]:
    """The embedding chooses among the relations, and a blend then puts those in its own order."""
    graph, table = predictor.graph, predictor.relations
    formula = _relation_scores(predictor, head, tail)
    known = {row for row in range(len(table)) if tail in graph.neighbours(head, row)}
    known.update(valid[(valid[:, ::2] == [head, tail]).all(axis=1), RELATION].tolist())
    order = np.argsort(-formula, kind="stable").tolist()
    order = [row for row in order if not (new and row in known)]
    if predictor.blend:
        order.sort(key=lambda row: row not in known)
    found = []
    for row in order[: max(top, _BLENDED_RELATIONS) if predictor.blend else top]:
        [one] = _Query(predictor, head, row, valid).completions([tail])
        score = one.score if predictor.blend else float(formula[row])
        answer = Completion(table.keys[row], table.names[row], score, one.known)
        found.append(answer.having(one.probability, one.reasons))
    return sorted(found, key=lambda one: -one.score)[:top]


@np.errstate(all="ignore")
def _relation_scores(predictor: LinkPredictor, head: int, tail: int) -> Matrix:
    """A relation gets the mean of its scores in both directions."""
    interaction, entities, relations = predictor.scorer
    (forward, inverse), score = np.split(relations, 2), interaction.score
    there = score(entities[head], forward, entities[tail])
    mean: Matrix = (there + score(entities[tail], inverse, entities[head])) / 2
    check_finite(mean)
    return mean


def row_of(labels: Labels, column: int, query: object, trained: Triples) -> int:
    """Of several with the name that is asked for, take the one in the most triples."""
    if not isinstance(query, str):
        raise InputError(f"Ids and names are strings, and {query!r} is not. Use str().")
    is_relation = column == RELATION
    kind, columns = ("relations", [RELATION]) if is_relation else ("entities", [HEAD, TAIL])
    table = labels.vectors
    rows = [table.row(key) for key in labels.called(query)]
    if not rows:
        hint = near_names(query, table.names)
        if not hint and (longer := [name for name in table.names if fold(query) in fold(name)]):
            hint = f" It is part of {listed(longer, most=4)}."
        if is_relation and not hint:
            hint = f" They are {listed(table.names)}."
        raise UnknownKeyError(f"{excerpt(query)} is not among the graph's {kind}.{hint}")
    if len(rows) > 1:
        uses = np.bincount(trained[:, columns].ravel(), minlength=len(table))
        rows.sort(key=lambda row: -uses[row])
    return table.row(take_first(query, [table.keys[row] for row in rows], kind))
