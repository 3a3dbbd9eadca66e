"""Why a triple may be true: the paths in the graph that speak for it, in names."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.texts import TextSpace
from wordknit.entities.rules.evidence import Edge, Evidence
from wordknit.results.frames import Row
from wordknit.results.records import Record, Records

_MOST_REASONS = 3
_ALIKE = 0.3  # a cosine


class Reason(TypedDict):
    text: str
    triples: list[list[str]]  # the facts that it rests on, as ids
    confidence: float | None  # of its rule; None for one from names or descriptions


class ExplainedRecords(Records[Record]):
    """Records that have `reasons`, of which a notebook shows the text."""

    def _shown_rows(self) -> list[Row]:
        return [{**row, "reasons": in_a_line(row["reasons"])} for row in self._rows()]


def in_a_line(reasons: list[Reason]) -> str:
    return " | ".join(reason["text"] for reason in reasons)


def reasons_for(
    predictor: LinkPredictor, source: int, relation: int, targets: Sequence[int]
) -> list[list[Reason]]:
    """Return each target's most confident rules, and then what the blend's texts add."""
    evidence = predictor.rules.evidence(source, relation, targets, _MOST_REASONS)
    reasons = [[_by_rule(predictor, one) for one in some] for some in evidence]
    for kind, space in predictor.blend.texts.items() if predictor.blend else ():
        by_text = _by_text(predictor, kind, space, source, relation, targets)
        reasons = [own + more for own, more in zip(reasons, by_text, strict=True)]
    return reasons


def _by_rule(predictor: LinkPredictor, evidence: Evidence) -> Reason:
    record = f"holds in {evidence.hits:,} of {evidence.cases:,} cases"
    if evidence.conclusion:
        record = f"{evidence.hits:,} of {evidence.cases:,} with that also have"
        record += _step(predictor, *evidence.conclusion)
    return _reason(predictor, evidence.path, record, evidence.confidence)


def _by_text(
    predictor: LinkPredictor,
    kind: str,
    space: TextSpace,
    source: int,
    relation: int,
    targets: Sequence[int],
) -> Iterator[list[Reason]]:
    """Point to the most alike of the target itself and the entities that have it as an answer."""
    graph, names = predictor.graph, predictor.entities.names
    [cosines] = space.cosines(space.texts[[source]])
    cosines[source] = 0
    for target in targets:
        others = np.append(target, graph.neighbours(target, graph.inverse(relation)))
        closest = int(others[cosines[others].argmax()])
        remark = f"{names[source]} and {names[closest]} have similar {kind}"
        if cosines[closest] < _ALIKE:
            yield []
        elif closest == target:
            yield [Reason(text=remark, triples=[], confidence=None)]
        else:
            yield [_reason(predictor, [(closest, relation, target)], remark, None)]


def _reason(
    predictor: LinkPredictor, path: list[Edge], remark: str, confidence: float | None
) -> Reason:
    entities, relations = predictor.entities, predictor.relations
    steps = "".join(_step(predictor, relation, target) for _, relation, target in path)
    triples = [
        [entities.keys[head], relations.keys[relation], entities.keys[tail]]
        for head, relation, tail in (predictor.graph.triple(*edge) for edge in path)
    ]
    text = f"{entities.names[path[0][0]]}{steps} ({remark})"
    return Reason(text=text, triples=triples, confidence=confidence)


def _step(predictor: LinkPredictor, relation: int, target: int) -> str:
    is_inverse, row = divmod(relation, len(predictor.relations))
    name = predictor.relations.names[row]
    return f" {f'←{name}–' if is_inverse else f'–{name}→'} {predictor.entities.names[target]}"
