"""Refusing a table without a header that may not be rows of head, relation and tail."""

import re
from pathlib import Path
from typing import NoReturn

import numpy as np

from wordknit.errors import InputError
from wordknit.formats.base import Triple
from wordknit.formats.tables.columns import Roles
from wordknit.formats.tables.memory import IN_MEMORY
from wordknit.formats.tables.refusals import flags, shown
from wordknit.graph import Graph, degrees

SAMPLE_TRIPLES = 100_000

_FEWEST_TO_DOUBT_A_HEADER = 8
_FEWEST_UNLIKE_A_HEADER = 3
_FEWEST_RATED = 6
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[-+]?\d+(\.0*)?")
_HEADING = re.compile(r"[^\W\d]+(\W[^\W\d]+)?\W?[12]?")  # such as "side effect" or "drug 1"


def check_headless(
    path: Path, roles: Roles, sample: list[Triple], graph: Graph, is_alone: bool
) -> None:
    """`sample` has the table's first triples. What the user has said of it is beyond doubt."""
    step = 1 if "relation" in roles.headers else 2

    def own(**columns: object) -> str:
        """Beside other files, flags that name none might go to one of those."""
        scope = "" if is_alone else f"{path.name}:"
        return flags({scope + role: name for role, name in columns.items()})

    def refuse(question: str, advice: str) -> NoReturn:
        rows = shown(triple[::step] for triple in sample)
        raise InputError(f"{path}: cannot tell whether {question}.{rows}\n{advice}")

    is_a_file = path != IN_MEMORY  # in Python, the first tuple and the order are meant
    if is_a_file and not roles.is_headless and _may_open_with_a_header(sample, graph, step == 1):
        named = own(**dict(zip(roles.headers, sample[0][::step], strict=True)))
        advice = f"If it is, name the columns, as in {named}. If not, add {own(header='none')}."
        refuse("the first row is a header", advice)
    if step == 2 or not roles.numbered.keys().isdisjoint(["relation", "tail"]):
        return
    relations, tails = ({triple[at] for triple in sample} for at in (1, 2))
    are_entities = 2 * len(relations.intersection(graph.entities)) > len(relations)
    weights = own(head=1, tail=2, relation="none")
    if has_numbers := all(map(_NUMBER.fullmatch, tails)):
        are_many = len(relations) >= max(_FEWEST_RATED, 2 * len(tails))  # as in user,film,stars
        joins_names = (are_entities or are_many) and not any(map(_NUMBER.fullmatch, relations))
        if joins_names or not all(map(_WHOLE_NUMBER.fullmatch, tails)):
            advice = f"For weights, add {weights}. For tails, add {own(tail=3)}."
            refuse("the third column holds weights or tails", advice)
    if is_a_file and are_entities and len(relations) > len(tails):
        last = own(tail=2, relation=3)
        advice = f"If it is last, add {last}. If it is second, add {own(relation=2)}."
        advice += f" If there are only weights, add {weights}." * has_numbers
        refuse("the relation comes second or last", advice)


def _may_open_with_a_header(sample: list[Triple], graph: Graph, has_relations: bool) -> bool:
    """A header in the user's own words reads as the only triple whose labels never recur."""
    (head, _, _), *later = sample
    if not all(map(_HEADING.fullmatch, sample[0])):
        return False
    has_other_heads = all(_shape(other) != _shape(head) for other, _, _ in later)
    has_numbers = all(_NUMBER.fullmatch(tail) for _, _, tail in later)
    is_unlike = len(later) >= _FEWEST_UNLIKE_A_HEADER and (has_other_heads or has_numbers)
    if len(graph) < _FEWEST_TO_DOUBT_A_HEADER and not is_unlike:
        return False
    has_rare_relation = (np.bincount(graph.rows[:, 1]) == 1)[graph.rows[:, 1]]
    has_rare_ends = (degrees(graph) == 1)[graph.rows[:, ::2]].all(axis=1)
    lone = graph.rows[has_rare_ends & (has_rare_relation | (is_unlike and not has_relations))]
    return graph.entities.index(head) in lone[:, 0] and (len(lone) == 1 or is_unlike)


def _shape(label: str) -> tuple[bool, bool, bool]:
    return label[0].isupper(), label.isascii(), any(map(str.isdigit, label))
