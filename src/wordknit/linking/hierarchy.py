"""Which of a graph's relations make its hierarchy, and which give its entities their types."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordknit.errors import SettingsError, excerpt
from wordknit.graph import Graph, relation_names
from wordknit.text.characters import fold
from wordknit.vectors import near_names

_INVERSE = "^"  # as in SPARQL's paths


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Ids and names, as `_spellings` gives them. The tail is above the head, or else below it.
_UPWARD = _names(
    "isa kindof akindof typeof atypeof subclassof subtypeof subcategoryof subconceptof subgenreof "
    "broader broaderterm broaderconcept broadertransitive broadergeneric broadmatch narrowerthan "
    "hypernym hyponymof parentclass parentterm parentconcept parentcategory parenttaxon "
    "parentgenre mappedto headingmappedto preferredmappedto "  # as in MeSH
    "p279 p171 是一种 是一種 属于 屬於 上位 上位词 上位詞 上位概念 上级分类 上級分類"
)
_DOWNWARD = _names(
    "inverseisa superclassof supertypeof narrower narrowerterm narrowerconcept narrowertransitive "
    "narrowergeneric narrowmatch broaderthan hyponym hypernymof instancehyponym "
    "下位 下位词 下位詞 下位概念"
)
# "A subclass B" is written with either meaning. These are read as "A has the subclass B" at first.
_EITHER_WAY = dict.fromkeys(_names("parent superclass supertype 父类 父類"), False) | dict.fromkeys(
    _names("child children subclass subtype subcategory subgenre 子类 子類"), True
)
_FAMILY_OR_TREE = _names("parent parentof child childof children")
# In a graph that has any of these, a parent is a person or a firm.
_FAMILY = _names(
    "father mother son daughter spouse husband wife married marriedto sibling brother sister born "
    "bornin placeofbirth birthplace gender sex p22 p25 p26 p3373 subsidiary"
)
_INSTANCE_OF = _names("instanceof aninstanceof instancehypernym p31 rdftype 实例 實例")
# These may lead from a thing to its class, and on from that class to a wider one.
_CATEGORY = _names("type entitytype semantictype kind class category 类别 類別 类型 類型 分类 分類")
_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_FEWEST_TO_TELL_A_DIRECTION = 10


class Hierarchy(NamedTuple):
    """Relations, by their positions in the graph."""

    upward: list[int]  # from a child to its parent
    downward: list[int]
    typing: list[int]  # from an entity to its type

    def setting(self, graph: Graph) -> list[str]:
        """Return the value of `linker.hierarchy` that names these, with names in place of ids."""
        names = [name.strip() for name in relation_names(graph)]
        return [names[at] for at in self.upward] + [_INVERSE + names[at] for at in self.downward]


def find_hierarchy(graph: Graph, named: Sequence[str] | None) -> Hierarchy:
    """Take the relations that are `named`, or else those that are recognised."""
    spellings = list(map(_spellings, graph.relations, relation_names(graph)))
    typing = [at for at, some in enumerate(spellings) if some & (_INSTANCE_OF | _CATEGORY)]
    is_downward: dict[int, bool] = {}
    if named is None:
        is_about_people = any(_FAMILY & _with_and_without_of(some) for some in spellings)
        for at, some in enumerate(spellings):
            if (direction := _is_downward(graph, at, some)) is not None and not (
                some & _FAMILY_OR_TREE and (is_about_people or _is_pedigree(graph, at, direction))
            ):
                is_downward[at] = direction
    for name in named or ():
        for at in _relations_called(graph, name.removeprefix(_INVERSE)):
            is_downward[at] = name.startswith(_INVERSE) or bool(
                _is_downward(graph, at, spellings[at])
            )
    upward, downward = ([at for at in is_downward if is_downward[at] == way] for way in (0, 1))
    return Hierarchy(upward, downward, typing)


def check_hierarchy(named: Sequence[str] | None, graph: Graph) -> None:
    for name in (name.removeprefix(_INVERSE) for name in named or ()):
        if not _relations_called(graph, name):
            hint = near_names(name, graph.relations + relation_names(graph))
            raise SettingsError(
                f"linker.hierarchy names {excerpt(name)}, which is no relation of the graph.{hint}"
                f"\nGive the ids or names of relations such as {excerpt(graph.relations[0])}, "
                "between commas, or none."
            )


def _relations_called(graph: Graph, name: str) -> list[int]:
    if name in graph.relations:
        return [graph.relations.index(name)]
    return [
        at
        for at, (key, own) in enumerate(zip(graph.relations, relation_names(graph), strict=True))
        if _plain(name) in (_plain(own), _plain(_last_part(key)))
    ]


def _spellings(relation: str, name: str) -> set[str]:
    """Return its name and the end of its id, also without an opening "has" or "is"."""
    if relation in (_RDF_TYPE, "rdf:type"):
        return {"rdftype"}
    plain = {_plain(_last_part(label)) for label in (relation, name)}
    return plain | {re.sub("^(has|is)", "", label) for label in plain}


def _with_and_without_of(spellings: set[str]) -> set[str]:
    return spellings | {label.removesuffix("of") for label in spellings}


def _last_part(label: str) -> str:
    """Freebase's paths of two steps, with "./" between them, do not mean what their end does."""
    return label if "./" in label else re.split("[/#:]", label)[-1]


def _plain(label: str) -> str:
    return re.sub(r"[\W_]+", "", fold(label))


def _is_downward(graph: Graph, relation: int, spellings: set[str]) -> bool | None:
    """Return None for a relation that is not recognised."""
    if spellings & (_DOWNWARD | {"parentof"}):
        return True
    if spellings & (_UPWARD | _CATEGORY | {"childof"}):
        return False
    if not (known := sorted(spellings & _EITHER_WAY.keys())):
        return None
    is_downward = _EITHER_WAY[known[0]]
    children, parents = (len(np.unique(ends)) for ends in _ends(graph, relation, is_downward))
    # A hierarchy narrows towards its top.
    return is_downward != (parents >= max(2 * children, _FEWEST_TO_TELL_A_DIRECTION))


def _is_pedigree(graph: Graph, relation: int, is_downward: bool) -> bool:
    """In a family most children have two parents, and in a taxonomy most have one."""
    counts = np.unique(_ends(graph, relation, is_downward)[0], return_counts=True)[1]
    return bool(2 * np.sum(counts == 2) > len(counts))


def _ends(graph: Graph, relation: int, is_downward: bool) -> list[np.ndarray]:
    """Return the child and the parent of each of a relation's triples."""
    rows = graph.rows[graph.rows[:, 1] == relation]
    return [rows[:, 2], rows[:, 0]] if is_downward else [rows[:, 0], rows[:, 2]]
