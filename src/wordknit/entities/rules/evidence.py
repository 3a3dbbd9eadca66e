"""How far a rule is trusted, and what it rests on in one prediction."""

from typing import Any, NamedTuple, TypeAlias

Edge: TypeAlias = tuple[int, int, int]  # a source, a relation that may be an inverse, and a target

FEWEST_HITS = 2
_UNSEEN_CASES = 5  # as in AnyBURL, so that a rule with few cases is trusted less


def confidence(hits: Any, cases: Any) -> Any:
    return hits / (cases + _UNSEEN_CASES)


class Evidence(NamedTuple):
    path: list[Edge]  # that fills the rule's body
    hits: int  # how many of the rule's predictions are in the graph
    cases: int  # how many it makes
    conclusion: tuple[int, int] | None = None  # of a rule with constants: a relation and its end

    @property
    def confidence(self) -> float:
        return float(confidence(self.hits, self.cases))
