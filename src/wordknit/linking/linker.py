"""A dictionary linker: the longest name at each place, and the likeliest entity of that name."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from wordknit import store
from wordknit.graph import Graph, degrees
from wordknit.linking.casing import is_linkable, needs_its_capitals, spelling
from wordknit.linking.units import SEPARATOR, UnitText, match_key, units_of
from wordknit.text.characters import well_formed

_ALIAS_WEIGHT = 0.1  # an entity is far less likely to be meant by an alias than by its name


class Mention(NamedTuple):
    start: int  # in characters of the text as given
    end: int  # excluded
    entity: str
    name: str
    score: float  # the entity's share of the prior, among the entities that the text could name


class Label(NamedTuple):
    """A name or alias of an entity."""

    text: str
    entity: int  # a position in `Linker.entities`
    prior: float


class Linker:
    def __init__(self, entities: list[str], names: list[str], labels: list[Label]) -> None:
        self.entities, self.names, self.labels = entities, names, labels
        self._choices: dict[tuple[str, str], tuple[int, float] | None] = {}

    def link(self, text: str) -> list[Mention]:
        """Return the mentions in `text`, from left to right. They never overlap."""
        unit_text = UnitText(well_formed(text))
        mentions = []
        free_from = 0
        for first, stop, key in self._matches(unit_text.units):
            if first < free_from:
                continue
            if choice := self._choose(key, spelling(unit_text.units[first:stop])):
                row, score = choice
                span = unit_text.span(first, stop)
                mentions.append(Mention(*span, self.entities[row], self.names[row], score))
                free_from = stop
        return mentions

    def entities_called(self, name: str) -> list[str]:
        """Return the entities that have this name or alias in any letter case, likeliest first."""
        priors = _priors(self._labels_by_key.get(match_key(units_of(name)), []))
        return [self.entities[row] for row in sorted(priors, key=priors.__getitem__, reverse=True)]

    def _matches(self, units: list[str]) -> Iterator[tuple[int, int, str]]:
        """Yield the range of units and the key of each match: leftmost, then longest, first."""
        haystack = match_key(units)
        found = self._automaton.find_matches_as_indexes(haystack, overlapping=True)
        first = counted_to = 0
        for _, start, end in sorted(found, key=lambda match: (match[1], -match[2])):
            first += haystack.count(SEPARATOR, counted_to, start)
            counted_to = start
            key = haystack[start:end]
            yield first, first + key.count(SEPARATOR) - 1, key

    def _choose(self, key: str, written: str) -> tuple[int, float] | None:
        """Return the likeliest entity for a name in one spelling, and its share of the prior."""
        if (key, written) not in self._choices:
            priors = _priors([label for label in self._labels_by_key[key] if _fits(label, written)])
            row = max(priors, key=priors.__getitem__, default=None)
            choice = None if row is None else (row, priors[row] / sum(priors.values()))
            self._choices[key, written] = choice
        return self._choices[key, written]

    @cached_property
    def _labels_by_key(self) -> dict[str, list[Label]]:
        by_key: dict[str, list[Label]] = {}
        for label in self.labels:
            by_key.setdefault(match_key(units_of(label.text)), []).append(label)
        return by_key

    @cached_property
    def _automaton(self) -> AhoCorasick:
        keys = list(self._labels_by_key)
        return AhoCorasick(keys, store_patterns=False, implementation=Implementation.ContiguousNFA)


def _fits(label: Label, written: str) -> bool:
    units = units_of(label.text)
    return spelling(units) == written or not needs_its_capitals(units)


def _priors(labels: list[Label]) -> dict[int, float]:
    priors: dict[int, float] = {}
    for label in labels:
        priors[label.entity] = max(label.prior, priors.get(label.entity, 0))
    return priors


def build_linker(graph: Graph) -> Linker:
    """Make a linker for a graph's names and aliases. An entity's prior is its number of triples."""
    names = [graph.name(entity) for entity in graph.entities]
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    priors = degrees(graph).tolist()
    labels = [Label(name, row, priors[row]) for row, name in enumerate(names)]
    labels += [
        Label(alias, rows[entity], _ALIAS_WEIGHT * priors[rows[entity]])
        for entity, alias in graph.aliases
    ]
    return Linker(
        graph.entities, names, [label for label in labels if is_linkable(units_of(label.text))]
    )


def aliases_of(linker: Linker) -> list[tuple[str, str]]:
    return [
        (linker.entities[row], text) for text, row, _ in linker.labels if text != linker.names[row]
    ]


def save_linker(linker: Linker, folder: Path) -> None:
    contents = {"entities": linker.entities, "names": linker.names, "labels": linker.labels}
    store.write_json(folder / "linker.json", contents)


def load_linker(folder: Path) -> Linker:
    contents = store.read_json(folder / "linker.json")
    return Linker(
        contents["entities"], contents["names"], [Label(*row) for row in contents["labels"]]
    )
