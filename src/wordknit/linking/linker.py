"""The entity linker: mention detection, candidate generation, disambiguation, abbreviations."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from wordknit.graph import Types, types_by_entity
from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import Aliases
from wordknit.linking.candidates.overrides import Overrides
from wordknit.linking.descriptions import Descriptions
from wordknit.linking.detection import MentionDetector, Scored
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.mentions.abbreviations import resolve_abbreviations
from wordknit.linking.mentions.spans import Mention, in_order_of_preference
from wordknit.linking.mentions.word_counts import WordCounts
from wordknit.linking.scoring.network import Scorer, shipped_scorer
from wordknit.linking.taxonomy import Taxonomy
from wordknit.runtime.batches import batches_of
from wordknit.settings.linker import DEFAULT_THRESHOLD
from wordknit.text.characters import well_formed
from wordknit.vectors import Neighbour

if TYPE_CHECKING:
    from wordknit.linking.lookup.index import Lookup

CHARACTERS_AT_ONCE = 30_000

_DOUBTFUL_SHARE = 0.1  # of the threshold


@dataclass(frozen=True)
class Linker:
    # Best given as tuples: the garbage collector would go through a list of millions many times.
    entities: Sequence[str]
    names: Sequence[str]
    aliases: Aliases  # the graph's; the alias table has the learned ones too
    alias_table: AliasTable
    disambiguator: Disambiguator = field(default_factory=Disambiguator)
    overrides: Overrides = field(default_factory=lambda: Overrides([]))
    threshold: float = DEFAULT_THRESHOLD
    taxonomy: Taxonomy = field(default_factory=Taxonomy)
    descriptions: Descriptions = field(default_factory=Descriptions)
    #: Gives `lookup_index`. That imports Numba, which most readers of a linker do without.
    get_lookup: "Callable[[], Lookup] | None" = None
    inexact: bool = True  # whether it looks up spans that match no name
    scorer: Scorer | None = None  # if gold links have fine-tuned the shipped one

    def link(self, text: str, subject: str | None = None) -> list[Mention]:
        """Return the mentions in a text about `subject`, from left to right. They never overlap."""
        return self.link_many([text], [subject])[0]

    def link_each(
        self, texts: Iterable[tuple[str, str | None]], doubtful: bool = False
    ) -> Iterator[list[Mention]]:
        """Link a stream of texts, each with its subject, reading only a little ahead."""
        for batch in batches_of(texts, lambda pair: len(pair[0]) + 1, CHARACTERS_AT_ONCE):
            some, subjects = zip(*batch, strict=True)
            yield from self.link_many(some, subjects, doubtful)

    def link_many(
        self, texts: Sequence[str], subjects: Sequence[str | None] = (), doubtful: bool = False
    ) -> list[list[Mention]]:
        """Return what `link` gives for each text. Short texts go far quicker together.

        With `doubtful`, links that score under the threshold fill the gaps between those.
        """
        if not (texts := list(map(well_formed, texts))):
            return []
        scan, overridden = self.detector.scan(texts), list(map(self.overrides.find, texts))
        lowest = self.threshold * _DOUBTFUL_SHARE if doubtful else self.threshold
        scored = self.detector.scored(scan, lowest)
        rows = {at: self.rows[key] for at, key in enumerate(subjects) if key and key in self.rows}
        entities, names, types_of = self.entities, self.names, self.taxonomy.types_of

        def linked(threshold: float) -> Iterator[list[Mention]]:
            matches = list(
                map(Scored.chosen, scored, repeat(threshold), overridden, map(len, texts))
            )
            choices = self.disambiguator.choose(texts, matches, rows)
            for text, found, defined, rules in zip(
                texts, matches, scan.abbreviations, overridden, strict=True
            ):
                mentions = [
                    Mention(start, end, entities[row], names[row], score, types_of(row))
                    for (start, end, _, sureness), (row, share) in zip(found, choices, strict=False)
                    if (score := sureness * share) >= threshold
                ]
                yield resolve_abbreviations(mentions, text, defined, threshold, rules)

        def filled(sure: list[Mention], others: list[Mention], text: str) -> list[Mention]:
            others = [mention for mention in others if mention.score < self.threshold]
            return sorted(in_order_of_preference(sure + others, len(text)))

        sure = linked(self.threshold)
        return list(map(filled, sure, linked(lowest), texts) if doubtful else sure)

    @cached_property
    def detector(self) -> MentionDetector:
        lookup = self.lookup_index if self.inexact else None
        return MentionDetector(
            self.alias_table, self.names, lookup, self.scorer or shipped_scorer()
        )

    def lookup(
        self, terms: Sequence[str], top: int, allowed: NDArray[np.bool] | None = None
    ) -> list[list[Neighbour]]:
        """Return the likeliest entities of each term, among the `allowed` ones."""
        terms = [well_formed(term).strip() for term in terms]
        entities, names, answers = self.entities, self.names, []
        for term, hits in zip(terms, self._any_lookup.search(terms, top, allowed), strict=True):
            scores = {hit.entity: hit.score for hit in hits}
            overridden = self.overrides.find(term)
            if (whole := (0, len(term))) in overridden:
                if (match := overridden[whole]) is None:
                    scores = {}
                elif allowed is None or allowed[match.candidates.entities[0]]:
                    forced = {match.candidates.entities[0]: 1.0}
                    scores = forced | scores | forced
            ranked = list(scores.items())[:top]
            answers.append([Neighbour(entities[row], names[row], score) for row, score in ranked])
        return answers

    @property
    def lookup_index(self) -> "Lookup | None":
        """The index of the alias table's aliases. Format 1 saved none."""
        return self.get_lookup() if self.get_lookup else None

    @cached_property
    def _any_lookup(self) -> "Lookup":
        from wordknit.linking.lookup.index import Lookup

        return self.lookup_index or Lookup.untrained(self.alias_table.aliases)

    def with_lookup(self, trained: "Lookup | None", threads: int = 1) -> Self:
        """Index the alias table's aliases with the encoder of `trained`."""
        if trained is None:
            return replace(self, get_lookup=None)
        index = trained.indexing(self.alias_table.aliases, threads)
        return replace(self, get_lookup=lambda: index)

    def entities_called(self, name: str) -> list[str]:
        """Return the entities that have this name or alias in any letter case, likeliest first."""
        return [self.entities[row] for row in self.alias_table.entities_called(name)]

    def with_common_words(self, keys: Set[str]) -> Self:
        return replace(self, alias_table=self.alias_table.with_common_words(keys))

    def with_corpus_words(self, counts: WordCounts) -> Self:
        return replace(self, alias_table=self.alias_table.with_corpus_words(counts))

    def with_vectors(self, vectors: JointVectors | None) -> Self:
        return replace(self, disambiguator=replace(self.disambiguator, vectors=vectors))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {entity: row for row, entity in enumerate(self.entities)}


def graph_aliases(linker: Linker) -> list[tuple[str, str]]:
    """Return (id, alias) pairs, without the entities' names, as `Graph.aliases` has them."""
    entities, names = linker.entities, linker.names
    return [(entities[row], text) for text, row, *_ in linker.aliases if text != names[row]]


def graph_types(linker: Linker) -> Types:
    pairs = linker.taxonomy.given_types()
    return types_by_entity((linker.entities[row], label) for row, label in pairs)


def graph_annotations(linker: Linker) -> tuple[Types, dict[str, str]]:
    """Return the types and the descriptions, as the `Graph` had them."""
    descriptions = {linker.entities[row]: text for row, text in linker.descriptions.items()}
    return graph_types(linker), descriptions
