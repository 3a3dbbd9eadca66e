"""Requests to try, for the page and the schema. They are made of names, and quote no corpus."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wordknit.examples import MARKED_SPANS, Kind
from wordknit.project.project import Project

#: Only the routes that the server can answer have any.
BodiesByRoute: TypeAlias = dict[str, list[dict[str, Any]]]

_CANDIDATES = 40
_LONGEST_NAME = 50
_SHORTEST_TO_MISSPELL = 8
_SHORTEST_WORD = 6


class _Fact(NamedTuple):
    head: str
    relation: str
    tail: str

    def sentence(self, marks: int = 0) -> str:
        head = f"[[{self.head}]]" if marks >= 1 else self.head
        tail = f"[[{self.tail}]]" if marks >= 2 else self.tail
        return f"{head} {self.relation} {tail}"


_WITHOUT_A_GRAPH = _Fact("Bob Dylan", "was born in", "Duluth")


def examples_of(project: Project, parts: Sequence[str], tasks: Mapping[str, Kind]) -> BodiesByRoute:
    triples = list(_triples(project)) if "entities" in parts else []
    facts = triples or [_Fact(one, "and", other) for one, other in pairwise(_names(project, parts))]

    def reads_well(fact: _Fact) -> bool:
        is_short = max(len(fact.head), len(fact.tail)) <= _LONGEST_NAME
        return is_short and ("linker" not in parts or len(project.link(fact.sentence())) == 2)

    fact = next(filter(reads_well, facts), facts[0] if facts else _WITHOUT_A_GRAPH)
    examples: BodiesByRoute = {"similar": []}
    if "entities" in parts:
        entity = fact.head if triples else project.entities.vectors.names[0]
        examples["similar"].append({"query": entity, "in": "entities", "top": 5})
    if "words" in parts:
        examples["similar"].append({"query": _common_word(project), "in": "words", "top": 5})
    if triples:
        examples["complete"] = [{"head": fact.head, "relation": fact.relation, "top": 5}]
        examples["suggest"] = [{"relation": fact.relation, "top": 5}]
    if "linker" in parts:
        examples["link"] = [{"text": fact.sentence()}]
        examples["lookup"] = [{"term": _misspelt(fact.tail), "top": 5}]
    if "encoder" in parts:
        examples["encode"] = [{"text": fact.sentence(), "tokens": False}]
    examples["predict"] = [{"task": name} | _question(fact, kind) for name, kind in tasks.items()]
    return {route: bodies for route, bodies in examples.items() if bodies}


def _triples(project: Project) -> Iterator[_Fact]:
    """Yield a triple of each of the busiest heads. The busiest tails are mere classes."""
    model = project.entities
    names, relations = model.vectors.names, model.relations.names
    _, firsts, counts = np.unique(model.triples[:, 0], return_index=True, return_counts=True)
    busiest = firsts[np.argsort(-counts, kind="stable")[:_CANDIDATES]]
    for head, relation, tail in model.triples[busiest].tolist():
        yield _Fact(names[head], relations[relation], names[tail])


def _names(project: Project, parts: Sequence[str]) -> list[str]:
    """Without triples, the linker's priors tell which entities are well known."""
    if "linker" not in parts:
        return []
    linker = project._linker
    likeliest = nlargest(_CANDIDATES, linker.aliases, key=lambda alias: alias.prior)
    return list(dict.fromkeys(linker.names[alias.entity] for alias in likeliest))


def _common_word(project: Project) -> str:
    """Only one of the very commonest: a rare word can be confidential by itself."""
    words = project.words.vectors.keys[:_CANDIDATES]
    return next((word for word in words if len(word) >= _SHORTEST_WORD), words[0])


def _misspelt(name: str) -> str:
    """Drop a letter of a long last word."""
    return name[:-3] + name[-2:] if len(name.rpartition(" ")[2]) >= _SHORTEST_TO_MISSPELL else name


def _question(fact: _Fact, kind: Kind) -> dict[str, str]:
    if kind == "pair":
        return {"text": fact.sentence(), "text2": fact.tail}
    return {"text": fact.sentence(MARKED_SPANS.get(kind, 0))}
