"""Scoring links on exact span and entity, beside those of a plain dictionary."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from wordknit.corpus import LinkedDocument
from wordknit.linking.learning import check_some_are_known
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.units import UnitText, folded, units_of

Link: TypeAlias = tuple[int, int, str]

_FEWEST_BYTES = 4  # four Latin letters, or two Chinese characters


def evaluate_links(linker: Linker, documents: list[LinkedDocument]) -> dict[str, Any]:
    check_some_are_known(documents, linker.entities)
    entities = set(linker.entities)
    named = [entity for document in documents for *_, entity in document.mentions]
    return _figures(lambda text: (own[:3] for own in linker.link(text)), documents) | {
        "mentions": len(named),
        "not_in_graph": sum(entity not in entities for entity in named),
        "dictionary": _figures(_PlainDictionary(linker).link, documents),
    }


def _figures(
    link: Callable[[str], Iterable[Link]], documents: list[LinkedDocument]
) -> dict[str, Any]:
    right = links = mentions = 0
    for document in documents:
        gold, optional = set(document.mentions), set(document.unlinked)
        found = {own for own in link(document.text) if own in gold or own[:2] not in optional}
        right, links, mentions = right + len(found & gold), links + len(found), mentions + len(gold)
    return precision_recall_f1(right, links, mentions) | {"links": links}


def precision_recall_f1(right: int, given: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / max(given, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(given + gold, 1),
    }


class _PlainDictionary:
    """The longest of the graph's names at each place, in any letter case, but for short ones."""

    def __init__(self, linker: Linker) -> None:
        self._entities = {
            tuple(folded(units_of(label.text))): linker.entities[label.entity]
            for label in sorted(linker.labels, key=lambda label: label.prior)
            if len(label.text.encode()) >= _FEWEST_BYTES
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by first unit
        for name in self._entities:
            self._lengths[name[0]].add(len(name))

    def link(self, text: str) -> Iterator[Link]:
        units, at = UnitText(text), 0
        words = tuple(folded(units.units))
        while at < len(words):
            tried = (words[at : at + length] for length in self._lengths.get(words[at], ()))
            name = max(filter(self._entities.__contains__, tried), key=len, default=())
            if name:
                yield units.starts[at], units.ends[at + len(name) - 1], self._entities[name]
            at += len(name) or 1
