"""The alias table, which gives each span that matches an alias its candidate entities.

Candidates have a commonness prior, P(entity | mention), as in Milne and Witten (2008). It is
counted in gold links if there are any, and starts from the graph's degrees.
"""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from wordknit.linking.candidates.aliases import Alias, Aliases
from wordknit.linking.candidates.gold import GoldStatistics
from wordknit.linking.mentions.surface_forms import Changes, changes, forms_of, has_its_capitals
from wordknit.linking.mentions.tokens import is_possessive, match_key, opens_a_sentence, tokens_of
from wordknit.linking.mentions.trie import AliasTrie, Tokens
from wordknit.linking.mentions.word_counts import WordCounts, of_known_words
from wordknit.nearest import Rows

_CACHED_SPELLINGS = 200_000
_MOST_CANDIDATES = 16
_SAMPLE = 10_000
_OTHER_CASE_WEIGHT = 0.1  # "Apple" in mid-sentence is seldom the fruit, and "apple" seldom the firm
_NUMBERED = re.compile(r"[-‐‑–]\d")


class Fit(NamedTuple):
    """How well some words fit an alias. The best sorts first."""

    is_common_word: bool = False
    leaves_possessive: bool = True
    is_adjective: bool = False
    changes: Changes = Changes(0, 0)


@dataclass(frozen=True, slots=True, eq=False)  # known by identity, which is quick to hash
class Candidates:
    """The entities that some words can mean."""

    key: str
    entities: tuple[int, ...]  # the likeliest first
    priors: tuple[float, ...]  # they add up to 1
    alias: Alias  # the likeliest one's
    fit: Fit = field(default_factory=Fit)
    is_capitalised: bool = False  # every alias that fits is
    has_capital: bool = False  # as the words were written
    # For each entity, or empty if none has any:
    mentions: tuple[int, ...] = ()  # its gold mentions by these words
    is_exact: tuple[bool, ...] = ()  # one of its aliases is written just so, capitals included


class Match(NamedTuple):
    start: int
    end: int
    candidates: Candidates
    probability: float = 1.0  # that the span is a mention of one of them


@dataclass(frozen=True, eq=False)
class AliasTable:
    aliases: Aliases
    trie: AliasTrie
    #: The keys that mean a capitalised name only when they have a capital.
    common_words: Set[str] = frozenset()
    gold: GoldStatistics | None = None
    corpus_words: WordCounts = field(default_factory=dict)

    @classmethod
    def build(cls, aliases: Sequence[Alias]) -> Self:
        aliases = Aliases.of(aliases)
        return cls(aliases, AliasTrie.build(aliases.texts))

    def with_common_words(self, keys: Set[str]) -> Self:
        """Return a copy whose common words are those of `keys` that an alias has."""
        return replace(self, common_words=frozenset(filter(self.trie.find, keys)))

    def with_corpus_words(self, counts: WordCounts) -> Self:
        """Return a copy with the counts of those words that an alias has."""
        return replace(self, corpus_words=of_known_words(counts, self.trie))

    @property
    def gold_words(self) -> WordCounts:
        return self.gold.words if self.gold else {}

    @cached_property
    def lower_case_share(self) -> float:
        """Of a sample of the aliases: high in a graph of concepts, and low in one of names."""
        sample = self.aliases.texts[:: len(self.aliases) // _SAMPLE + 1]
        return sum(text[0].islower() for text in sample) / max(len(sample), 1)

    def matches(self, text: str) -> list[Match]:
        """Return all matches, overlapping ones too: leftmost, then longest, first."""
        return self.token_matches(text, self.trie.tokenize(text))[2]

    def token_matches(self, text: str, tokens: Tokens) -> tuple[Rows, Rows, list[Match]]:
        """Return the first and the last token of each match, and the matches."""
        candidates_of, kept, matches = self.candidates, [], []
        firsts, lasts = self.trie.spans(tokens)
        for at, (start, end) in enumerate(zip(*tokens.characters(firsts, lasts), strict=True)):
            written, has_possessive = text[start:end], False
            if text[end : end + 1] in "'’-‐‑–":
                has_possessive = is_possessive(text, end)
                if written.isupper() and _NUMBERED.match(text, end):  # the MK of MK-801
                    continue
            is_opening = written[0].isupper() and opens_a_sentence(text, start)
            if found := candidates_of(written, has_possessive, is_opening):
                kept.append(at)
                matches.append(Match(start, end if found.fit.leaves_possessive else end + 2, found))
        return firsts[kept], lasts[kept], matches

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
        tokens, key, by_fit = tokens_of(written), match_key(written), dict[Fit, list[Alias]]()
        is_plain = written.islower() or (is_opening and written[1:].islower())
        for alias, form, is_adjective in self.surface_forms(key):
            name, is_owning = tokens_of(form), is_possessive(form, len(form) - 2)
            changed = changes(name, tokens)
            if changed is None or is_owning > has_possessive or not has_its_capitals(name, tokens):
                continue
            if is_adjective and (any(changed) or not written.islower()):
                continue
            is_common_word = is_plain and key in self.common_words and not form.islower()
            fit = Fit(is_common_word, not is_owning, is_adjective, changed)
            by_fit.setdefault(fit, []).append(alias)
        if not by_fit:
            return None
        fit, aliases = min(by_fit.items())
        if not is_opening:
            aliases = _weighted_by_case(aliases, written)
        entities, priors = zip(*list(_commonness(aliases).items())[:_MOST_CANDIDATES], strict=True)
        return Candidates(
            key,
            entities,
            tuple(prior / sum(priors) for prior in priors),
            max((one for one in aliases if one.entity == entities[0]), key=lambda one: one.prior),
            fit,
            all(alias.text[0].isupper() for alias in aliases),
            written[0].isupper(),
            *(_evidence(entities, aliases, written) if len(entities) > 1 else ((), ())),
        )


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
