"""Mention detection: exact matches of the alias table, and other spans that the lookup resolves.

The scorer is asked three things: whether an exact match is a link, whether another span looks like
a mention, and for the likeliest of those, whether the lookup's answer is right.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import log1p
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from wordknit.linking.candidates.alias_table import AliasTable, Candidates, Match
from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.candidates.overrides import Overridden
from wordknit.linking.mentions.abbreviations import find_long_forms
from wordknit.linking.mentions.spans import (
    in_order_of_preference,
    leftmost_longest,
    without_overlaps,
)
from wordknit.linking.mentions.tokens import SEPARATOR, Shape, match_key
from wordknit.linking.scoring.features import (
    MatchFeatures,
    SpanFeatures,
    keyphraseness,
    word_features,
)
from wordknit.linking.scoring.network import Layer, probabilities, shipped_layers
from wordknit.nearest import Matrix, Rows

if TYPE_CHECKING:
    from wordknit.linking.lookup.index import Hit, Lookup

_CACHED = 100_000
_LONGEST_PROPOSAL = 7  # tokens
_WORTH_A_LOOKUP = 0.04  # the probability of being a mention
_WORTH_SCORING = 0.2  # the lookup's score
_LOOKUP_EFFORT = 0.1
_NAMES_OF_A_SMALL_GRAPH = 100
_SPANS_AT_ONCE = 4_096
_NEW: Any = object()
_NO_MATCH = np.zeros((1, len(MatchFeatures._fields)), np.float32)


class Spans(NamedTuple):
    firsts: Rows  # tokens
    lasts: Rows
    matches: list[Match]  # none while they are only proposals
    features: Matrix  # of the matches


class _Resolved(NamedTuple):
    candidates: Candidates
    features: MatchFeatures


@dataclass(frozen=True, eq=False)
class MentionDetector:
    table: AliasTable
    names: list[str]
    lookup: "Lookup | None" = None  # without one, it finds only exact matches
    layers: list[Layer] = field(default_factory=shipped_layers)

    def detect(
        self, text: str, threshold: float, overridden: Overridden | None = None
    ) -> list[Match]:
        """Return the longest exact matches, and the inexact ones that are likelier than those.

        They never overlap. A doubtful or blocked match leaves room for a shorter one.
        """
        scan, overridden = Scan(self, text), overridden or {}
        exact = [match for match in scan.exact_matches() if match.probability >= threshold]
        if overridden:
            free = [match for match in exact if match[:2] not in overridden]
            exact = sorted([*free, *filter(None, overridden.values())], key=leftmost_longest)
        exact = without_overlaps(exact)
        if self.lookup is None:
            return exact
        inexact = [match for match in scan.inexact_matches() if match.probability >= threshold]
        return _likeliest(exact, inexact, overridden, len(text)) if inexact else exact

    @property
    def trust(self) -> float:
        """The scorer's weight against plain counts: a small graph's names rarely match by luck."""
        return max(1 - _NAMES_OF_A_SMALL_GRAPH / max(len(self.table.aliases), 1), 0)

    @cached_property
    def words(self) -> Matrix:
        table = self.table
        return word_features(table.trie, table.corpus_words, table.gold_words)

    @cached_property
    def exact_features(self) -> Callable[[Candidates], bytes]:
        return lru_cache(_CACHED)(self._describe_exact)

    def _describe_exact(self, found: Candidates) -> bytes:
        fit, alias = found.fit, found.alias
        features = self._describe(found.key, alias)._replace(
            is_exact=1,
            candidates=log1p(len(found.entities) - 1),
            is_singular=fit.changes.singulars > 0,
            is_other_form=fit.changes.others > 0,
            is_adjective=fit.is_adjective,
            lacks_capital=found.is_capitalised and not found.has_capital,
            adds_capital=found.has_capital and not found.is_capitalised,
            is_common_word=fit.is_common_word,
        )
        return np.array(features, np.float32).tobytes()

    def resolve(self, wordings: Sequence[str]) -> list[_Resolved | None]:
        """Look up those that are new. Other threads may empty the cache meanwhile."""
        cache = self._resolved
        found = {wording: cache.get(wording, _NEW) for wording in wordings}
        if self.lookup and (new := [wording for wording in found if found[wording] is _NEW]):
            if len(cache) > _CACHED:
                cache.clear()
            answers = self.lookup.search(new, 1, effort=_LOOKUP_EFFORT)
            for wording, hits in zip(new, answers, strict=True):
                is_hit = hits and hits[0].score >= _WORTH_SCORING
                found[wording] = self._describe_inexact(wording, hits[0]) if is_hit else None
                cache[wording] = found[wording]
        return [found[wording] for wording in wordings]

    @cached_property
    def _resolved(self) -> dict[str, _Resolved | None]:
        return {}

    def _describe_inexact(self, wording: str, hit: "Hit") -> _Resolved:
        alias, key = self.table.aliases[hit.alias], match_key(wording)
        written = key.split(SEPARATOR)
        listed = [stem for stem in match_key(alias.text).split(SEPARATOR) if stem != ","]
        features = self._describe(key, alias)._replace(
            is_inexact=1,
            lookup_score=hit.score,
            similarity=hit.similarity,
            spelling=Indel.normalized_similarity(*(" ".join(sorted(s)) for s in (written, listed))),
            extra_words=log1p(len({*written} - {*listed})),
            missing_words=log1p(len({*listed} - {*written})),
            same_first_word=written[0] in listed,
            same_last_word=written[-1] in listed,
            lacks_capital=alias.text[0].isupper() and not wording[0].isupper(),
            adds_capital=wording[0].isupper() and not alias.text[0].isupper(),
        )
        return _Resolved(Candidates(key, (hit.entity,), (1.0,), alias), features)

    def _describe(self, key: str, alias: Alias) -> MatchFeatures:
        features = MatchFeatures(
            is_name=alias.text == self.names[alias.entity],
            is_learned=not alias.prior,
            prior=min(log1p(alias.prior), 8),
        )
        if not (gold := self.table.gold):
            return features
        links, occurrences = gold.counts_of(key)
        return features._replace(
            links=log1p(links),
            passed_over=log1p(occurrences - links),
            entity_links=log1p(gold.entity_links[alias.entity]),
            entity_pass_rate=1 - gold.entity_link_rates[alias.entity],
        )


class Scan:
    """One text's spans and their features."""

    def __init__(self, detector: MentionDetector, text: str) -> None:
        self._detector, self._text = detector, text
        self.tokens = tokens = detector.table.trie.tokenize(text)
        firsts, lasts, matches = detector.table.token_matches(text, tokens)
        packed = b"".join([detector.exact_features(match.candidates) for match in matches])
        features = np.frombuffer(packed, np.float32).reshape(-1, _NO_MATCH.size)
        self.exact = Spans(firsts, lasts, matches, features)

    @cached_property
    def _features(self) -> SpanFeatures:
        return SpanFeatures(self.tokens, self._detector.words, len(self._detector.table.aliases))

    @cached_property
    def _opens_long_form(self) -> Rows:
        """The first token of an abbreviation's long form, by its last one, or 0."""
        openings = np.zeros(len(self.tokens.stems), np.intp)
        if long_forms := find_long_forms(self._text):
            firsts, lasts = self.tokens.covering(list(long_forms.values()))
            openings[lasts] = firsts
        return openings

    @cached_property
    def _matched(self) -> Rows:
        """How many tokens up to each one lie in an exact match."""
        size, (firsts, lasts, *_) = len(self.tokens.stems) + 1, self.exact
        changes = np.bincount(firsts, minlength=size) - np.bincount(lasts + 1, minlength=size)
        return (changes.cumsum() > 0).cumsum()

    def proposals(self) -> Spans:
        """Return the other spans from one content word to another, within a clause."""
        tokens, size = self.tokens, len(self.tokens.stems)
        is_edge = ~tokens.have(Shape.FUNCTION_WORD | Shape.PUNCTUATION | Shape.UNSPACED)
        stops = np.cumsum(tokens.have(Shape.STOP | Shape.BRACKET | Shape.UNSPACED))
        edges = np.flatnonzero(is_edge)
        firsts = edges.repeat(_LONGEST_PROPOSAL)
        lasts = (edges[:, None] + np.arange(_LONGEST_PROPOSAL)).ravel()
        firsts, lasts = firsts[lasts < size], lasts[lasts < size]
        is_kept = is_edge[lasts] & (stops[lasts] == stops[firsts])
        is_exact = np.zeros((size, _LONGEST_PROPOSAL + 1), bool)
        extents = np.minimum(self.exact.lasts - self.exact.firsts, _LONGEST_PROPOSAL)
        is_exact[self.exact.firsts, extents] = True
        is_kept &= ~is_exact[firsts, lasts - firsts]
        firsts, lasts = firsts[is_kept], lasts[is_kept]
        return Spans(firsts, lasts, [], np.broadcast_to(_NO_MATCH, (len(firsts), _NO_MATCH.size)))

    def inexact(self) -> Spans:
        """Return the proposals that look like mentions, and for which the lookup has an entity."""
        proposals = self.proposals()
        is_likely = self.probabilities(proposals) >= _WORTH_A_LOOKUP
        firsts, lasts = proposals.firsts[is_likely], proposals.lasts[is_likely]
        spans = list(zip(*self.tokens.characters(firsts, lasts), strict=True))
        answers = self._detector.resolve([self._text[start:end] for start, end in spans])
        places: dict[int, list[int]] = {}
        for match in self.exact.matches:
            places.setdefault(match.candidates.entities[0], []).append(match.start)
        kept, matches, rows = [], [], []
        for at, ((start, end), answer) in enumerate(zip(spans, answers, strict=True)):
            if answer:
                others = places.get(answer.candidates.entities[0], [])
                inside = bisect_left(others, end) - bisect_left(others, start)
                kept.append(at)
                matches.append(Match(start, end, answer.candidates))
                flags = {
                    "entity_is_inside": inside > 0,
                    "entity_is_elsewhere": len(others) > inside,
                }
                rows.append(answer.features._replace(**flags))
        features = np.array(rows, np.float32).reshape(-1, _NO_MATCH.size)
        return Spans(firsts[kept], lasts[kept], matches, features)

    def features(self, spans: Spans) -> Iterator[Matrix]:
        """Yield the rows in blocks, so that a book does not fill the memory."""
        if not len(spans.firsts):
            return
        repeats, matched = self._features.repeats(spans.firsts, spans.lasts), self._matched
        for start in range(0, len(repeats), _SPANS_AT_ONCE):
            block = slice(start, start + _SPANS_AT_ONCE)
            firsts, lasts = spans.firsts[block], spans.lasts[block]
            opening = self._opens_long_form[lasts]
            columns = [
                *(opening == firsts, opening > 0),
                (matched[lasts] - matched[firsts - 1]) / (lasts - firsts + 1),
                *(matched[at] - matched[at - 1] for at in (firsts - 1, firsts, lasts, lasts + 1)),
                repeats[block],
            ]
            yield self._features.rows(firsts, lasts, np.stack(columns, 1), spans.features[block])

    def probabilities(self, spans: Spans) -> NDArray[np.float32]:
        scores = [probabilities(self._detector.layers, block) for block in self.features(spans)]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def exact_matches(self) -> list[Match]:
        trust, counted = self._detector.trust, keyphraseness(MatchFeatures(*self.exact.features.T))
        learned = self.probabilities(self.exact) if trust else 0
        return _scored(self.exact, trust * learned + (1 - trust) * counted)

    def inexact_matches(self) -> list[Match]:
        """Where the counts decide on a name, no longer span around it overrules them."""
        if not (spans := self.inexact()).matches:
            return []
        is_around = MatchFeatures(*spans.features.T).entity_is_inside
        weights = 1 - (1 - self._detector.trust) * is_around
        return _scored(spans, weights * self.probabilities(spans))


def _scored(spans: Spans, scores: NDArray[np.float32]) -> list[Match]:
    pairs = zip(spans.matches, scores.tolist(), strict=True)
    return [Match(start, end, found, score) for (start, end, found, _), score in pairs]


def _likeliest(
    exact: list[Match], inexact: list[Match], overridden: Overridden, length: int
) -> list[Match]:
    """Of matches that overlap, keep the most probable. No inexact one gets around an override.

    An exact match was scored without knowing the inexact ones, so it yields to a probable one.
    """
    is_ruled = bytearray(length)
    for start, end in overridden:
        is_ruled[start:end] = b"\1" * (end - start)
    free = [match for match in inexact if not any(is_ruled[match.start : match.end])]
    ranked = [(match.probability + (match.probability > 0.5), match) for match in free]
    ranked += [(match.probability, match) for match in exact]
    best_first = (match for _, match in sorted(ranked, key=lambda pair: -pair[0]))
    return sorted(in_order_of_preference(best_first, length), key=leftmost_longest)
