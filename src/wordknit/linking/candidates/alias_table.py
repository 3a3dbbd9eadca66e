"""The alias table, which gives each span that matches an alias its candidate entities.

Candidates have a commonness prior, P(entity | mention), as in Milne and Witten (2008). The span has
a link probability, that it is a mention at all: the keyphraseness of Mihalcea and Csomai (2007).
Both are counted in gold links if there are any, and start from the graph's degrees and from rules.
"""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.candidates.gold import GoldStatistics
from wordknit.linking.mentions.surface_forms import Changes, changes, forms_of, has_its_capitals
from wordknit.linking.mentions.tokens import is_possessive, match_key, opens_a_sentence, tokens_of
from wordknit.linking.mentions.trie import AliasTrie

_CACHED_SPELLINGS = 200_000
_MOST_CANDIDATES = 16
_OTHER_CASE_WEIGHT = 0.1  # "Apple" in mid-sentence is seldom the fruit, and "apple" seldom the firm
_NUMBERED = re.compile(r"[-‐‑–]\d")
# In a large graph, almost any two letters are the initials of something.
_TWO_CAPITALS = re.compile("[A-Z]{2}")
_NAMES_OF_A_LARGE_GRAPH = 10_000
_LOWEST_SURE_PRIOR = 2
# Link probabilities of the doubtful kinds of match.
_ADJECTIVE = 0.6
_GENERIC_HEAD = _OBSCURE_INITIALS = _UNLISTED_SINGULAR = 0.3
_COMMON_WORD = 0.1


@dataclass(frozen=True, slots=True, eq=False)  # known by identity, which is quick to hash
class Candidates:
    """The entities that some words can mean."""

    key: str
    entities: tuple[int, ...]  # the likeliest first
    priors: tuple[float, ...]  # they add up to 1
    link_probability: float
    takes_possessive: bool  # as "McDonald's" does
    is_capitalised: bool  # every alias that fits is
    # For each entity, or empty if none has any:
    mentions: tuple[int, ...] = ()  # its gold mentions by these words
    is_exact: tuple[bool, ...] = ()  # one of its aliases is written just so, capitals included


class Match(NamedTuple):
    start: int
    end: int
    candidates: Candidates


class _Fit(NamedTuple):
    """How well some words fit an alias. The best sorts first."""

    is_common_word: bool
    leaves_possessive: bool
    is_adjective: bool
    changes: Changes


@dataclass(frozen=True, eq=False)
class AliasTable:
    aliases: list[Alias]
    trie: AliasTrie
    #: The keys that mean a capitalised name only when they have a capital.
    common_words: Set[str] = frozenset()
    gold: GoldStatistics | None = None

    @classmethod
    def build(cls, aliases: list[Alias]) -> Self:
        return cls(aliases, AliasTrie.build(aliases))

    def with_common_words(self, keys: Set[str]) -> Self:
        """Return a copy whose common words are those of `keys` that an alias has."""
        return replace(self, common_words=frozenset(filter(self.trie.find, keys)))

    def matches(self, text: str) -> Iterator[Match]:
        """Yield all matches, overlapping ones too: leftmost, then longest, first."""
        candidates_of = self.candidates
        for start, end in self.trie.scan(text):
            written, has_possessive = text[start:end], False
            if text[end : end + 1] in "'’-‐‑–":
                has_possessive = is_possessive(text, end)
                if written.isupper() and _NUMBERED.match(text, end):  # the MK of MK-801
                    continue
            is_opening = written[0].isupper() and opens_a_sentence(text, start)
            if candidates := candidates_of(written, has_possessive, is_opening):
                yield Match(start, end + 2 * candidates.takes_possessive, candidates)

    def entities_called(self, name: str) -> list[int]:
        """Return the entities that have this name in any letter case, likeliest first."""
        aliases = [
            alias
            for alias, form, is_adjective in self.surface_forms(match_key(name))
            if not is_adjective and changes(tokens_of(form), tokens_of(name)) == (0, 0)
        ]
        return list(_commonness(aliases))

    def surface_forms(self, key: str) -> Iterator[tuple[Alias, str, bool]]:
        """Yield each form of each alias that has this key, and whether it is an adjective."""
        for alias in map(self.aliases.__getitem__, self.trie.find(key)):
            for form in forms_of(alias.text):
                yield alias, *form

    @cached_property
    def candidates(self) -> Callable[[str, bool, bool], Candidates | None]:
        return lru_cache(_CACHED_SPELLINGS)(self._generate)

    def _generate(self, written: str, has_possessive: bool, is_opening: bool) -> Candidates | None:
        """Of the aliases that fit the words, keep those that need the fewest changes."""
        tokens, key, by_fit = tokens_of(written), match_key(written), dict[_Fit, list[Alias]]()
        is_plain = written.islower() or (is_opening and written[1:].islower())
        for alias, form, is_adjective in self.surface_forms(key):
            name, is_owning = tokens_of(form), is_possessive(form, len(form) - 2)
            changed = changes(name, tokens)
            if changed is None or is_owning > has_possessive or not has_its_capitals(name, tokens):
                continue
            if is_adjective and (any(changed) or not written.islower()):
                continue
            is_common_word = is_plain and key in self.common_words and not form.islower()
            fit = _Fit(is_common_word, not is_owning, is_adjective, changed)
            by_fit.setdefault(fit, []).append(alias)
        if not by_fit:
            return None
        fit, aliases = min(by_fit.items())
        if not is_opening:
            aliases = _weighted_by_case(aliases, written)
        entities, priors = zip(*list(_commonness(aliases).items())[:_MOST_CANDIDATES], strict=True)
        expected = self._link_probability(tokens, key, fit, entities[0], aliases)
        return Candidates(
            key,
            entities,
            tuple(prior / sum(priors) for prior in priors),
            self.gold.link_probability(key, entities[0], expected) if self.gold else expected,
            not fit.leaves_possessive,
            all(alias.text[0].isupper() for alias in aliases),
            *(_evidence(entities, aliases, written) if len(entities) > 1 else ((), ())),
        )

    def _link_probability(
        self, tokens: list[str], key: str, fit: _Fit, entity: int, aliases: list[Alias]
    ) -> float:
        if fit.is_common_word:
            return _COMMON_WORD
        is_large = len(self.aliases) >= _NAMES_OF_A_LARGE_GRAPH
        if is_large and _TWO_CAPITALS.fullmatch("".join(tokens)):
            is_known = any(alias.prior >= _LOWEST_SURE_PRIOR or alias.mentions for alias in aliases)
            return 1.0 if is_known else _OBSCURE_INITIALS
        if len(tokens) == 1 and tokens[0] == tokens[0].lower():
            if key in self.trie.generic_heads:
                return _GENERIC_HEAD
            # If the aliases of "Alcohols" leave out "alcohol", that means something else.
            if fit.changes.singulars and self._aliases_per_entity[entity] > 1:
                return _UNLISTED_SINGULAR
        return _ADJECTIVE if fit.is_adjective else 1.0

    @cached_property
    def _aliases_per_entity(self) -> list[int]:
        counts: list[int] = np.bincount([alias.entity for alias in self.aliases]).tolist()
        return counts


def _evidence(
    entities: tuple[int, ...], aliases: list[Alias], written: str
) -> tuple[tuple[int, ...], tuple[bool, ...]]:
    mentions = dict(sorted((alias.entity, alias.mentions) for alias in aliases))  # the highest
    exact = {alias.entity for alias in aliases if alias.text == written}
    return tuple(mentions[row] for row in entities), tuple(row in exact for row in entities)


def _weighted_by_case(aliases: list[Alias], written: str) -> list[Alias]:
    """Lower the prior of each entity that has no alias with the same case of its first letter."""
    alike = {alias.entity for alias in aliases if alias.text[0].isupper() == written[0].isupper()}
    return [
        alias if alias.entity in alike else alias._replace(prior=_OTHER_CASE_WEIGHT * alias.prior)
        for alias in aliases
    ]


def _commonness(aliases: list[Alias]) -> dict[int, float]:
    """Return each entity's gold mentions plus its share of the graph's priors, highest first."""
    priors: dict[int, float] = {}
    mentions: dict[int, int] = {}
    for _, entity, prior, count in aliases:
        priors[entity] = max(prior, priors.get(entity, 0))
        mentions[entity] = max(count, mentions.get(entity, 0))
    total = sum(priors.values()) or 1
    sums = {entity: mentions[entity] + prior / total for entity, prior in priors.items()}
    return dict(sorted(sums.items(), key=lambda pair: -pair[1]))
