"""The likeliest missing facts of a graph, without scoring all pairs.

The rules pick the queries that promise a new answer, and only those are scored in full.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.reasons import ExplainedRecords, Reason, reasons_for
from wordknit.entities.prediction.signals import RULED_OUT, highest
from wordknit.entities.triples import NO_TRIPLES, UNSEEN, Triples, is_among
from wordknit.progress import Bar

TypesById: TypeAlias = Mapping[str, Sequence[str]]

_SCREENED_EDGES = 2_000_000  # of the sources that the rules are tried on
_FEWEST_SCREENED = 50  # for each relation
_SCORED_PAIRS = 50_000_000
_FEWEST_QUERIES, _USUAL_QUERIES, _MOST_QUERIES = 200, 2_000, 100_000
_ANSWERS_PER_QUERY = 100
_LEAST_PROMISE = 0.01  # of a query that no rule answers
_SPARE = 3  # times as many as are wanted are searched for reasons


class Suggestion(NamedTuple):
    head: str
    relation: str
    tail: str
    head_name: str
    relation_name: str
    tail_name: str
    probability: float
    reasons: list[Reason]


class Suggestions(ExplainedRecords[Suggestion]):
    kind = Suggestion


def suggest(
    predictor: LinkPredictor,
    relations: Sequence[int],
    top: int,
    passed_over: Triples,
    types: TypesById,
    effort: float,
) -> Suggestions:
    """One without a reason is listed only if those with a reason are too few."""
    queries = _promising_queries(predictor, relations, top, effort)
    scored = [(NO_TRIPLES, np.empty(0)), *_scored(predictor, queries)]
    triples, logs = map(np.concatenate, zip(*scored, strict=True))
    order = np.argsort(-logs, kind="stable")
    order = order[~is_among(triples[order], passed_over)]
    is_fitting = _TypeCheck(predictor, types)
    fitting = (at for at in order if is_fitting(*triples[at]))
    # By relation, since the rules of only a few are kept.
    chosen = sorted(islice(fitting, _SPARE * top), key=lambda at: triples[at, 1])
    found = [_explained(predictor, triples[at], float(np.exp(logs[at]))) for at in chosen]
    found.sort(key=lambda one: (not one.reasons, -one.probability))
    return Suggestions(sorted(found[:top], key=lambda one: -one.probability))


def _promising_queries(
    predictor: LinkPredictor, relations: Sequence[int], top: int, effort: float
) -> Triples:
    """Return rows of a head, a relation and no tail."""
    graph, queries, promises = predictor.graph, [NO_TRIPLES], [np.empty(0)]
    facts = np.bincount(graph.relations, minlength=len(graph.inverses))[relations]
    affordable = np.clip(_SCORED_PAIRS // graph.size, _FEWEST_QUERIES, _USUAL_QUERIES)
    most = min(max(int(effort * affordable), 4 * top), _MOST_QUERIES)
    screened = max(effort * _SCREENED_EDGES * graph.size / len(graph.targets), most)
    with Bar("suggest", "relations") as bar:
        for relation, share in zip(relations, facts / max(facts.sum(), 1), strict=True):
            role = predictor.role(relation)
            heads = np.flatnonzero(role.is_suited()).astype(np.int32)
            heads = heads[np.argsort(-role.hazard[heads], kind="stable")]
            heads = heads[: _FEWEST_SCREENED + int(share * screened)]
            if len(heads):
                news = predictor.rules.best_news(relation, heads)
                promises.append((news + _LEAST_PROMISE) * role.hazard[heads])
                queries.append(np.column_stack(np.broadcast_arrays(heads, relation, UNSEEN)))
            bar.advance(1)
    best = np.argsort(-np.concatenate(promises), kind="stable")[:most]
    return np.vstack(queries, dtype=np.int32)[best]


def _scored(
    predictor: LinkPredictor, queries: Triples
) -> Iterator[tuple[Triples, NDArray[np.float64]]]:
    """Yield each query's best new triples whose tail suits the relation, and their logs."""
    for batch in predictor.batches(queries):
        heads, relation = queries[batch, 0], int(queries[batch[0], 1])
        scores = predictor.scores(relation, heads)
        is_suited = predictor.role(predictor.graph.inverse(relation)).is_suited()
        suited = np.where(is_suited, scores, RULED_OUT)
        tails = highest(suited, _ANSWERS_PER_QUERY)
        is_open = np.take_along_axis(suited, tails, axis=1) > RULED_OUT
        triples = np.stack(np.broadcast_arrays(heads[:, None], relation, tails), axis=-1)
        logs = predictor.log_probabilities(relation, heads, scores, tails)
        yield triples[is_open].astype(np.int32), logs[is_open]


class _TypeCheck:
    """Tells whether some fact of the relation joins these types. An untyped entity fits."""

    def __init__(self, predictor: LinkPredictor, types: TypesById) -> None:
        self._predictor, self._types = predictor, types
        self._joined: dict[int, set[tuple[str, str]]] = {}  # by relation

    def __call__(self, head: int, relation: int, tail: int) -> bool:
        if not (pairs := set(product(self._of(head), self._of(tail)))):
            return True
        if relation not in self._joined:
            self._joined[relation] = self._type_pairs(relation)
        return not pairs.isdisjoint(self._joined[relation])

    def _of(self, entity: int) -> tuple[str, ...]:
        labels = self._types.get(self._predictor.entities.keys[entity], ())
        return (labels,) if isinstance(labels, str) else tuple(labels)

    def _type_pairs(self, relation: int) -> set[tuple[str, str]]:
        ends = (map(self._of, entities) for entities in self._predictor.graph.facts(relation))
        return {pair for both in set(zip(*ends, strict=True)) for pair in product(*both)}


def _explained(predictor: LinkPredictor, triple: Triples, probability: float) -> Suggestion:
    head, relation, tail = triple.tolist()
    parts = (predictor.entities, head), (predictor.relations, relation), (predictor.entities, tail)
    labels = [table.keys[row] for table, row in parts] + [table.names[row] for table, row in parts]
    [reasons] = reasons_for(predictor, head, relation, [tail])
    return Suggestion._make([*labels, probability, reasons])
