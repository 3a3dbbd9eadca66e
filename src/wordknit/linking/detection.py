"""Mention detection: exact matches of the alias table, and other spans that the lookup resolves.

The scorer proposes the spans that are worth a lookup, judges each candidate by its own words, and
then judges it again beside the text's other candidates.
"""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from math import log, log1p
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from wordknit.linking.candidates.alias_table import AliasTable, Candidates, Match
from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.candidates.overrides import Overridden
from wordknit.linking.mentions.spans import (
    in_order_of_preference,
    leftmost_longest,
    without_overlaps,
)
from wordknit.linking.scan import Scan
from wordknit.linking.scoring.context import SAME_ENTITY_INSIDE, Layout, context_features
from wordknit.linking.scoring.features import (
    LOOKUP_FEATURES,
    MatchFeatures,
    keyphraseness,
    word_features,
)
from wordknit.linking.scoring.network import (
    Scorer,
    Scores,
    SpanInputs,
    log_odds,
    shipped_scorer,
    sigmoid,
    span_log_odds,
)
from wordknit.nearest import Matrix, Rows

if TYPE_CHECKING:
    from wordknit.linking.lookup.index import Lookup

_CACHED = 100_000
_WORTH_A_LOOKUP = log(0.07)  # the log odds of being a mention
_WORTH_SCORING = 0.1  # the lookup's score
_WORTH_A_SECOND_LOOK = 0.02  # the local probability
_ANSWERS = 3
_LOOKUP_EFFORT = 0.1
_NAMES_OF_A_SMALL_GRAPH = 100
_SHORTEST_SURE_ABBREVIATION = 5  # a shorter one that is also a name is seldom the same thing
_WIDTH = len(MatchFeatures._fields) + len(LOOKUP_FEATURES)

_Answers: TypeAlias = list[tuple[Candidates, bytes]]  # each with its features


class Spans(NamedTuple):
    """A scan's candidates, in the order of their first tokens."""

    matches: list[Match]
    inputs: SpanInputs
    layout: Layout
    counted: Scores  # an exact match's probability by counts alone
    trust: Scores  # the scorer's weight against that

    def in_context(self, local: Scores) -> tuple[Scores, Rows, Matrix]:
        """Return the probabilities by the local log odds, and the likelier spans' features."""
        chances = self.trust * sigmoid(local) + (1 - self.trust) * self.counted
        if not len(kept := np.flatnonzero(chances >= _WORTH_A_SECOND_LOOK)):
            return chances, kept, np.zeros((0, 0), np.float32)
        return chances, kept, context_features(self.layout.among(kept), local[kept], chances[kept])


class Scored(NamedTuple):
    """A text's matches with their probabilities."""

    inexact: list[Match]
    exact: list[Match]

    def chosen(self, threshold: float, rules: Overridden, length: int) -> list[Match]:
        """Return the longest exact matches, and the inexact ones that are likelier.

        They never overlap. A doubtful or blocked match leaves room for a shorter one.
        """
        inexact, exact = ([one for one in some if one.probability >= threshold] for some in self)
        if rules:
            free = [match for match in exact if match[:2] not in rules]
            exact = sorted([*free, *filter(None, rules.values())], key=leftmost_longest)
        exact = without_overlaps(exact)
        return _likeliest(exact, inexact, rules, length) if inexact else exact


@dataclass(frozen=True, eq=False)
class MentionDetector:
    table: AliasTable
    names: Sequence[str]
    lookup: "Lookup | None" = None  # without one, it finds only exact matches
    scorer: Scorer = field(default_factory=shipped_scorer)

    def scan(self, texts: Sequence[str]) -> Scan:
        return Scan(self.table, self._words, texts)

    def detect(self, scan: Scan, threshold: float) -> Iterator[list[Match]]:
        """Yield each text's chosen matches, with no overrides."""
        for found, text in zip(self.scored(scan, threshold), scan.texts, strict=True):
            yield found.chosen(threshold, {}, len(text))

    def scored(self, scan: Scan, threshold: float) -> list[Scored]:
        """Return each text's matches of at least this probability, overlapping ones too."""
        found = [Scored([], []) for _ in scan.texts]
        if spans := self.candidates(scan):
            chances, layout = self._probabilities(spans), spans.layout
            kept = np.flatnonzero(chances >= threshold)
            columns = kept, chances[kept], layout.texts[kept], layout.is_exact[kept]
            for at, chance, owner, is_exact in zip(*(one.tolist() for one in columns), strict=True):
                (start, end, candidates, _), offset = spans.matches[at], scan.offsets[owner]
                found[owner][is_exact].append(
                    Match(start - offset, end - offset, candidates, chance)
                )
        return found

    def candidates(self, scan: Scan) -> Spans | None:
        """Return the exact matches and the lookup's answers, if there are any."""
        firsts, lasts, matches = scan.firsts, scan.lasts, scan.matches
        packed = [self._exact_features(match.candidates) for match in matches]
        if self.lookup:
            openings, closings, answers = self._inexact(scan, self.lookup)
            edges = scan.tokens.characters(openings, closings)
            matches = matches + list(map(Match, *edges, [found for found, _ in answers]))
            packed += [features for _, features in answers]
            firsts, lasts = np.append(firsts, openings), np.append(lasts, closings)
        if not matches:
            return None
        order = np.argsort(firsts, kind="stable")
        firsts, lasts, matches = firsts[order], lasts[order], [matches[at] for at in order.tolist()]
        features = np.frombuffer(b"".join(packed), np.float32).reshape(-1, _WIDTH)[order]
        described = MatchFeatures(*features.T[: len(MatchFeatures._fields)])
        is_exact = order < len(scan.matches)
        lengths = scan.tokens.ends[lasts] - scan.tokens.starts[firsts]
        is_redefined = scan.are_short_forms(firsts, lasts) & (lengths < _SHORTEST_SURE_ABBREVIATION)
        return Spans(
            matches,
            scan.inputs(firsts, lasts, features),
            scan.layout(firsts, lasts, matches, is_exact),
            keyphraseness(described) * ~is_redefined,
            np.where(is_exact, np.float32(self.trust), np.float32(1)),
        )

    @property
    def trust(self) -> float:
        """The scorer's weight against plain counts: a small graph's names rarely match by luck."""
        return max(1 - _NAMES_OF_A_SMALL_GRAPH / max(len(self.table.aliases), 1), 0)

    def _inexact(self, scan: Scan, lookup: "Lookup") -> tuple[Rows, Rows, _Answers]:
        """Return the first and last token of each answer for a span that matches no name."""
        firsts, lasts = scan.proposals()
        proposed = span_log_odds(self.scorer.proposer, scan.inputs(firsts, lasts))
        is_likely = proposed >= _WORTH_A_LOOKUP
        firsts, lasts = firsts[is_likely], lasts[is_likely]
        answers = self._resolve(scan.wordings(firsts, lasts), lookup)
        counts, (openings, closings, heads) = list(map(len, answers)), scan.heads()
        named = (scan.matches[at].candidates for at in heads.tolist())
        answers.append([(found, self._describe_exact(found, is_head=True)) for found in named])
        return (
            np.append(firsts.repeat(counts), openings),
            np.append(lasts.repeat(counts), closings),
            list(chain.from_iterable(answers)),
        )

    def _probabilities(self, spans: Spans) -> Scores:
        if not spans.trust.any():
            return spans.counted
        chances, kept, features = spans.in_context(span_log_odds(self.scorer.local, spans.inputs))
        if len(kept):
            trust, learned = spans.trust[kept], sigmoid(log_odds(self.scorer.context, features))
            # Where the counts decide on a name, no longer span around it overrules them.
            learned *= 1 - (1 - self.trust) * features[:, SAME_ENTITY_INSIDE]
            chances[kept] = trust * learned + (1 - trust) * spans.counted[kept]
        return chances

    @cached_property
    def _words(self) -> Matrix:
        table = self.table
        return word_features(table.trie, table.corpus_words, table.gold_words)

    @cached_property
    def _exact_features(self) -> Callable[[Candidates], bytes]:
        return lru_cache(_CACHED)(self._describe_exact)

    def _describe_exact(self, found: Candidates, is_head: bool = False) -> bytes:
        fit, gold = found.fit, self.table.gold
        links, occurrences = gold.counts_of(found.key) if gold else (0, 0)
        features = self._describe(
            found.alias,
            is_exact=not is_head,
            is_head=is_head,
            lacks_capital=found.is_capitalised and not found.has_capital,
            adds_capital=found.has_capital and not found.is_capitalised,
            candidates=log1p(len(found.entities) - 1),
            is_singular=fit.changes.singulars > 0,
            is_other_form=fit.changes.others > 0,
            is_adjective=fit.is_adjective,
            is_common_word=fit.is_common_word,
            links=log1p(links),
            passed_over=log1p(occurrences - links),
        )
        return features.ljust(4 * _WIDTH, b"\0")

    def _resolve(self, wordings: list[str], lookup: "Lookup") -> list[_Answers]:
        """Look up those that are new. Other threads may empty the cache meanwhile."""
        cache, found, new = self._resolved, dict[str, _Answers](), []
        for wording in dict.fromkeys(wordings):
            if (answers := cache.get(wording)) is None:
                new.append(wording)
            else:
                found[wording] = answers
        if new:
            found |= (looked_up := dict(zip(new, self._look_up(new, lookup), strict=True)))
            if len(cache) > _CACHED:
                cache.clear()
            cache.update(looked_up)
        return [found[wording] for wording in wordings]

    @cached_property
    def _resolved(self) -> dict[str, _Answers]:
        return {}

    def _look_up(self, wordings: list[str], lookup: "Lookup") -> list[_Answers]:
        from wordknit.linking.lookup.features import FEATURES

        answers: list[_Answers] = [[] for _ in wordings]
        columns, done = list(map(FEATURES.index, LOOKUP_FEATURES)), 0
        for _, aliases, features, scores in lookup.ranked(wordings, _ANSWERS, None, _LOOKUP_EFFORT):
            terms, ranks = kept = np.nonzero(scores >= _WORTH_SCORING)
            lists = (one.tolist() for one in (terms + done, ranks, aliases[kept], scores[kept]))
            for term, rank, at, score, row in zip(*lists, features[kept][:, columns], strict=True):
                alias, wording = self.table.aliases[at], wordings[term]
                described = self._describe(
                    alias,
                    lacks_capital=alias.text[0].isupper() and not wording[0].isupper(),
                    adds_capital=wording[0].isupper() and not alias.text[0].isupper(),
                    lookup_score=score,
                    lookup_rank=rank,
                )
                found = Candidates(wording.lower(), (alias.entity,), (1.0,), alias)
                answers[term].append((found, described + row.tobytes()))
            done += len(scores)
        return answers

    def _describe(self, alias: Alias, **features: float) -> bytes:
        if gold := self.table.gold:
            features["entity_links"] = log1p(gold.entity_links[alias.entity])
            features["entity_pass_rate"] = 1 - gold.entity_link_rates[alias.entity]
        is_name, prior = alias.text == self.names[alias.entity], min(log1p(alias.prior), 8)
        row = MatchFeatures(is_name=is_name, is_learned=not alias.prior, prior=prior, **features)
        return array("f", row).tobytes()


def _likeliest(
    exact: list[Match], inexact: list[Match], overridden: Overridden, length: int
) -> list[Match]:
    """Of matches that overlap, keep the most probable. No inexact one gets around an override.

    An exact match may owe its score to counts, which know no rivals, so a probable one wins.
    """
    if overridden:
        is_ruled = bytearray(length)
        for start, end in overridden:
            is_ruled[start:end] = b"\1" * (end - start)
        inexact = [match for match in inexact if not any(is_ruled[match.start : match.end])]
    ranked = [(match.probability + (match.probability > 0.5), match) for match in inexact]
    ranked += [(match.probability, match) for match in exact]
    best_first = (match for _, match in sorted(ranked, key=lambda pair: -pair[0]))
    return sorted(in_order_of_preference(best_first, length), key=leftmost_longest)
