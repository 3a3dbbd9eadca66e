"""Filling in the missing part of a triple."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.labels import listed, take_first
from wordknit.entities.model import EntityModel
from wordknit.entities.scoring import Scorer, scorer_of
from wordknit.entities.triples import Triples
from wordknit.errors import InputError, UnknownKeyError, excerpt
from wordknit.text.characters import fold
from wordknit.vectors import checked_top, near_names

GAPS = (None, "?", "？")

_HEAD, _RELATION, _TAIL = range(3)


class Completion(NamedTuple):
    key: str
    name: str
    score: float  # the model's own; higher is better
    known: bool  # whether the graph has the triple


def complete(
    model: EntityModel, head: str | None, relation: str | None, tail: str | None, top: int
) -> list[Completion]:
    given = head, relation, tail
    gaps = [place for place, part in enumerate(given) if part in GAPS]
    if len(gaps) != 1:
        raise InputError(
            f'Exactly one of the head, the relation and the tail must be "?", not {len(gaps)}.\n'
            'In a shell, put it in quotes: "Bob Dylan" wrote "?"'
        )
    [gap] = gaps
    rows = {place: _row(model, place, part) for place, part in enumerate(given) if place != gap}
    scores = _scores(scorer_of(model), rows)
    triples = np.vstack([model.triples, model.valid_triples])
    known = set(triples[(triples[:, list(rows)] == list(rows.values())).all(axis=1), gap].tolist())
    table = model.relations if gap == _RELATION else model.vectors
    order = np.argsort(-scores, kind="stable")
    if gap != _RELATION and _never_loops(triples, rows[_RELATION]):
        order = order[order != rows[_HEAD + _TAIL - gap]]  # TransE would make each its own spouse
    return [
        Completion(
            table.keys[row],
            table.names[row],
            float(scores[row]),
            row in known,
        )
        for row in order[: checked_top(top)].tolist()
    ]


def _never_loops(triples: Triples, relation: int) -> bool:
    own = triples[triples[:, _RELATION] == relation]
    return len(own) > 0 and bool((own[:, _HEAD] != own[:, _TAIL]).all())


def _scores(scorer: Scorer, rows: dict[int, int]) -> NDArray[np.float32]:
    if _TAIL not in rows:
        return scorer.of_all_tails(rows[_HEAD], rows[_RELATION])
    if _HEAD not in rows:
        return scorer.of_all_tails(rows[_TAIL], rows[_RELATION] + scorer.sizes.relations)
    return scorer.of_all_relations(rows[_HEAD], rows[_TAIL])


def _row(model: EntityModel, place: int, query: object) -> int:
    if not isinstance(query, str):
        raise InputError(f"Ids and names are strings, and {query!r} is not. Use str().")
    labels, kind, columns = (
        (model.relation_labels, "relations", [_RELATION])
        if place == _RELATION
        else (model.entity_labels, "entities", [_HEAD, _TAIL])
    )
    table = labels.vectors
    rows = [table.row(key) for key in labels.called(query)]
    if not rows:
        hint = near_names(query, table.names)
        if not hint and (longer := [own for own in table.names if fold(query) in fold(own)]):
            hint = f" It is part of {listed(longer, most=4)}."
        if place == _RELATION and not hint:
            hint = f" They are {listed(table.names)}."
        raise UnknownKeyError(f"{excerpt(query)} is not among the graph's {kind}.{hint}")
    if len(rows) > 1:
        uses = np.bincount(model.triples[:, columns].ravel(), minlength=len(table))
        rows.sort(key=lambda row: -uses[row])
    return table.row(take_first(query, [table.keys[row] for row in rows], kind))
