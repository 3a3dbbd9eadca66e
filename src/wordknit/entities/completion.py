"""Link prediction for one triple: filling in its missing head, relation or tail."""

from typing import NamedTuple

import numpy as np

from wordknit.entities.labels import Labels, listed, take_first
from wordknit.entities.models.base import Scorer, check_finite
from wordknit.entities.triples import Triples
from wordknit.errors import InputError, UnknownKeyError, excerpt
from wordknit.nearest import Matrix
from wordknit.results.records import Records
from wordknit.text.characters import fold
from wordknit.vectors import checked_top, near_names

GAPS = (None, "?", "？")

_HEAD, _RELATION, _TAIL = range(3)
_VALUES_AT_ONCE = 100_000


class Completion(NamedTuple):
    key: str
    name: str
    score: float  # by the model's formula; higher is better
    known: bool  # whether the graph has the triple


class Completions(Records[Completion]):
    kind = Completion


def complete(
    scorer: Scorer,
    entities: Labels,
    relations: Labels,
    trained: Triples,
    valid: Triples,
    given: tuple[str | None, str | None, str | None],
    top: int,
) -> Completions:
    gaps = [column for column, part in enumerate(given) if part in GAPS]
    if len(gaps) != 1:
        raise InputError(
            f'Exactly one of the head, the relation and the tail must be "?", not {len(gaps)}.\n'
            'In a shell, put it in quotes: "Bob Dylan" wrote "?"'
        )
    [gap], labels = gaps, (entities, relations, entities)
    rows = {at: _row(labels[at], at, part, trained) for at, part in enumerate(given) if at != gap}
    scores, triples, table = _scores(scorer, rows), np.vstack([trained, valid]), labels[gap].vectors
    check_finite(scores)
    known = set(triples[(triples[:, list(rows)] == list(rows.values())).all(axis=1), gap].tolist())
    order = np.argsort(-scores, kind="stable")
    if gap != _RELATION and _never_loops(triples, rows[_RELATION]):
        order = order[order != rows[_HEAD + _TAIL - gap]]  # TransE would make each its own spouse
    return Completions(
        Completion(table.keys[row], table.names[row], float(scores[row]), row in known)
        for row in order[: checked_top(top)].tolist()
    )


def _never_loops(triples: Triples, relation: int) -> bool:
    facts = triples[triples[:, _RELATION] == relation]
    return len(facts) > 0 and bool((facts[:, _HEAD] != facts[:, _TAIL]).all())


@np.errstate(all="ignore")
def _scores(scorer: Scorer, rows: dict[int, int]) -> Matrix:
    """Score all values of the gap. A relation gets the mean of its scores in both directions."""
    (interaction, entities, relations), score = scorer, scorer.interaction.score
    forward, inverse = np.split(relations, 2)
    if _RELATION not in rows:
        head, tail = entities[rows[_HEAD]], entities[rows[_TAIL]]
        mean: Matrix = (score(head, forward, tail) + score(tail, inverse, head)) / 2
        return mean
    end, table = (_HEAD, forward) if _HEAD in rows else (_TAIL, inverse)
    query, step = (entities[rows[end]], table[rows[_RELATION]]), _VALUES_AT_ONCE // interaction.dim
    blocks = (entities[at : at + step] for at in range(0, len(entities), step))
    return np.concatenate([score(*query, block) for block in blocks])


def _row(labels: Labels, column: int, query: object, trained: Triples) -> int:
    """Of several with the name that is asked for, take the one in the most triples."""
    if not isinstance(query, str):
        raise InputError(f"Ids and names are strings, and {query!r} is not. Use str().")
    is_relation = column == _RELATION
    kind, columns = ("relations", [_RELATION]) if is_relation else ("entities", [_HEAD, _TAIL])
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
