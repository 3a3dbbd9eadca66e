"""Refusing a table without a header that may not be rows of head, relation and tail."""

import re
from pathlib import Path

import numpy as np

from wordknit.errors import InputError
from wordknit.formats.base import Triple
from wordknit.formats.tables.columns import Roles, flags, shown
from wordknit.graph import Graph, degrees

_SAMPLE = 100_000  # triples
_FEWEST_TO_DOUBT_A_HEADER = 8
_FEWEST_UNLIKE_A_HEADER = 3
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[-+]?\d+(\.0*)?")
_HEADING = re.compile(r"[^\W\d]+(\W[^\W\d]+)?\W?[12]?")


class HeadlessTable:
    def __init__(self, path: Path, roles: Roles) -> None:
        self._path, self._roles, self._triples = path, roles, list[Triple]()

    def see(self, triple: Triple) -> None:
        if len(self._triples) < _SAMPLE:
            self._triples.append(triple)

    def check(self, graph: Graph) -> None:
        """A column that the user has numbered is beyond doubt, and so is `header=none`."""
        roles, first = self._roles, self._triples[0]
        relations, tails = ({triple[at] for triple in self._triples} for at in (1, 2))
        is_open = len(roles) == 3 and roles.numbered.keys().isdisjoint(["relation", "tail"])
        if not roles.is_headless and self._may_be_a_header(graph):
            named = dict(zip(roles.headers, first if len(roles) == 3 else first[::2], strict=True))
            self._refuse(
                "the first row is a header",
                f"If it is, name the columns, as in {flags(named)}. "
                "If not, add --columns header=none.",
            )
        if (
            is_open
            and all(map(_NUMBER.fullmatch, tails))
            and not all(map(_WHOLE_NUMBER.fullmatch, tails))
        ):
            self._refuse(
                "the third column holds weights or tails",
                f"For weights, add {flags({'head': 1, 'tail': 2, 'relation': 'none'})}. "
                "For tails, add --columns tail=3.",
            )
        # Some collections put the relation last, and then most "relations" are heads too.
        if is_open and 2 * len(relations.intersection(graph.entities)) > len(relations) > len(
            tails
        ):
            self._refuse(
                "the relation comes second or last",
                f"If it is last, add {flags({'tail': 2, 'relation': 3})}. "
                "If it is second, add --columns relation=2.",
            )

    def _may_be_a_header(self, graph: Graph) -> bool:
        """A header in the user's own words reads as the only triple whose labels never recur."""
        (head, relation, tail), *later = self._triples
        if not all(
            map(_HEADING.fullmatch, (head, relation, tail)[:: 1 if len(self._roles) == 3 else 2])
        ):
            return False
        is_unlike = all(_shape(other) != _shape(head) for other, _, _ in later)
        is_unlike |= all(_NUMBER.fullmatch(other) for _, _, other in later)
        if len(graph) < _FEWEST_TO_DOUBT_A_HEADER and not (
            is_unlike and len(later) >= _FEWEST_UNLIKE_A_HEADER
        ):
            return False
        is_rare = (np.bincount(graph.rows[:, 1]) == 1) | (len(self._roles) < 3)
        lone = graph.rows[
            is_rare[graph.rows[:, 1]] & (degrees(graph)[graph.rows[:, ::2]] == 1).all(1)
        ]
        is_lone = any(graph.entities[at] == head for at in lone[:, 0])
        return is_lone and (len(lone) == 1 or is_unlike)

    def _refuse(self, question: str, advice: str) -> None:
        rows = (triple if len(self._roles) == 3 else triple[::2] for triple in self._triples)
        raise InputError(f"{self._path}: cannot tell whether {question}.{shown(rows)}\n{advice}")


def _shape(label: str) -> tuple[bool, bool, bool]:
    return label[0].isupper(), label.isascii(), any(map(str.isdigit, label))
