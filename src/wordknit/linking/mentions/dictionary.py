"""Finding every place where a text has one of the graph's names, and what each can mean."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from wordknit.linking.gold import Gold
from wordknit.linking.mentions.casing import needs_its_capitals, opens_a_sentence, spelling
from wordknit.linking.mentions.forms import Changes, changes, forms_of
from wordknit.linking.mentions.index import NameIndex
from wordknit.linking.mentions.labels import Label
from wordknit.linking.mentions.scanning import Scanner
from wordknit.linking.mentions.units import SEPARATOR, is_possessive, stems_of, units_of

_REMEMBERED_SPELLINGS = 200_000
_MOST_CANDIDATES = 16
_OTHER_CASE_WEIGHT = 0.1  # "Apple" in mid-sentence is seldom the fruit, and "apple" seldom the firm
_NUMBERED = re.compile(r"[-‐‑–]\d")
# In a large graph, almost any two letters are the initials of something.
_TWO_CAPITALS = re.compile("[A-Z]{2}")
_NAMES_OF_A_LARGE_GRAPH = 10_000
_LOWEST_SURE_PRIOR = 2
# The chance that some words are a mention at all, where it is in doubt.
_ADJECTIVE_CHANCE = 0.6
_KIND_CHANCE = _INITIALS_CHANCE = _UNLISTED_SINGULAR_CHANCE = 0.3
_EVERYDAY_CHANCE = 0.1


@dataclass(frozen=True, slots=True, eq=False)  # known by identity, which is quick to hash
class Reading:
    """What some words can mean."""

    key: str
    entities: tuple[int, ...]  # the likeliest first
    shares: tuple[float, ...]  # of their priors
    chance: float  # that the words mean any of them
    takes_possessive: bool  # as "McDonald's" does
    is_capitalised: bool  # every name that fits is


class Match(NamedTuple):
    start: int
    end: int
    reading: Reading


class _Fit(NamedTuple):
    """How well some words fit a label. The best sorts first."""

    is_everyday: bool
    leaves_possessive: bool
    is_adjective: bool
    changes: Changes


class Dictionary:
    def __init__(
        self, labels: list[Label], index: NameIndex, everyday: Set[str], gold: Gold | None = None
    ) -> None:
        """`everyday` holds the keys that mean a capitalised name only when they have a capital."""
        self.labels, self.index, self.everyday, self.gold = labels, index, everyday, gold
        self.read = lru_cache(_REMEMBERED_SPELLINGS)(self._read_afresh)
        self._scanner = Scanner(index)

    def with_everyday(self, keys: Set[str]) -> "Dictionary":
        """Return a copy whose everyday keys are these, as far as they are keys of its labels."""
        everyday = frozenset(key for key in keys if self.index.labels(key.split(SEPARATOR)))
        return Dictionary(self.labels, self.index, everyday, self.gold)

    def matches(self, text: str) -> Iterator[Match]:
        """Yield all matches, overlapping ones too: leftmost, then longest, first."""
        read = self.read
        for start, end in self._scanner.spans(text):
            written, has_possessive, is_opening = text[start:end], False, False
            if text[end : end + 1] in "'’-‐‑–":
                has_possessive = is_possessive(text, end)
                if written.isupper() and _NUMBERED.match(text, end):  # the MK of MK-801
                    continue
            if written[0].isupper():
                is_opening = opens_a_sentence(text, start)
            if reading := read(written, has_possessive, is_opening):
                yield Match(start, end + 2 * reading.takes_possessive, reading)

    def entities_called(self, name: str) -> list[int]:
        """Return the entities that have this name in any letter case, likeliest first."""
        written = units_of(name)
        labels = [
            label
            for label, form, is_adjective in self._forms(stems_of(written))
            if not is_adjective and changes(units_of(form), written) == (0, 0)
        ]
        return list(_priors(labels))

    def _forms(self, stems: list[str]) -> Iterator[tuple[Label, str, bool]]:
        for label in map(self.labels.__getitem__, self.index.labels(stems)):
            for form in forms_of(label.text):
                yield label, *form

    def _read_afresh(self, written: str, has_possessive: bool, is_opening: bool) -> Reading | None:
        """Of the names that fit, keep those that need the fewest changes."""
        units = units_of(written)
        stems = stems_of(units)
        key, by_fit = SEPARATOR.join(stems), dict[_Fit, list[Label]]()
        is_plain = written.islower() or (is_opening and written[1:].islower())
        for label, form, is_adjective in self._forms(stems):
            name, is_owning = units_of(form), is_possessive(form, len(form) - 2)
            changed = changes(name, units)
            if changed is None or is_owning > has_possessive or not _has_its_capitals(name, units):
                continue
            if is_adjective and (any(changed) or not written.islower()):
                continue
            is_everyday = is_plain and key in self.everyday and not form.islower()
            fit = _Fit(is_everyday, not is_owning, is_adjective, changed)
            by_fit.setdefault(fit, []).append(label)
        if not by_fit:
            return None
        fit, labels = min(by_fit.items())
        if not is_opening:
            labels = _weighted_by_case(labels, written)
        entities, priors = zip(*list(_priors(labels).items())[:_MOST_CANDIDATES], strict=True)
        chance = self._chance(units, fit, entities[0], labels)
        return Reading(
            key,
            entities,
            tuple(prior / sum(priors) for prior in priors),
            self.gold.link_rate(key, entities[0], chance) if self.gold else chance,
            not fit.leaves_possessive,
            all(label.text[0].isupper() for label in labels),
        )

    def _chance(self, units: list[str], fit: _Fit, entity: int, labels: list[Label]) -> float:
        if fit.is_everyday:
            return _EVERYDAY_CHANCE
        if len(self.labels) >= _NAMES_OF_A_LARGE_GRAPH and _TWO_CAPITALS.fullmatch("".join(units)):
            is_obscure = all(own.prior < _LOWEST_SURE_PRIOR and not own.mentions for own in labels)
            return _INITIALS_CHANCE if is_obscure else 1.0
        if len(units) == 1 and units[0] == units[0].lower():
            if stems_of(units)[0] in self.index.kinds:
                return _KIND_CHANCE
            # Whoever listed the aliases of "Alcohols" left out "alcohol" as something else.
            if fit.changes.singulars and self._label_counts[entity] > 1:
                return _UNLISTED_SINGULAR_CHANCE
        return _ADJECTIVE_CHANCE if fit.is_adjective else 1.0

    @cached_property
    def _label_counts(self) -> list[int]:
        counts: list[int] = np.bincount([label.entity for label in self.labels]).tolist()
        return counts


def dictionary_of(labels: list[Label]) -> Dictionary:
    return Dictionary(labels, NameIndex.build(labels), frozenset())


def _has_its_capitals(name: list[str], written: list[str]) -> bool:
    own = spelling(name)
    is_alike = spelling(written) in (own, f"{own}s", own.removesuffix("s"))
    return is_alike or not needs_its_capitals(name)


def _weighted_by_case(labels: list[Label], written: str) -> list[Label]:
    """Lower the prior of each entity that has no label with the same case of its first letter."""
    alike = {own.entity for own in labels if own.text[0].isupper() == written[0].isupper()}
    return [
        own if own.entity in alike else own._replace(prior=_OTHER_CASE_WEIGHT * own.prior)
        for own in labels
    ]


def _priors(labels: list[Label]) -> dict[int, float]:
    """Return each entity's gold mentions plus its share of the graph's priors, highest first."""
    priors: dict[int, float] = {}
    mentions: dict[int, int] = {}
    for _, entity, prior, count in labels:
        priors[entity] = max(prior, priors.get(entity, 0))
        mentions[entity] = max(count, mentions.get(entity, 0))
    total = sum(priors.values()) or 1
    sums = {entity: mentions[entity] + prior / total for entity, prior in priors.items()}
    return dict(sorted(sums.items(), key=lambda pair: -pair[1]))
