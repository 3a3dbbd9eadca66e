"""The entity linker: mention detection, candidate generation, disambiguation, abbreviations."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from wordknit.linking.candidates.alias_table import AliasTable, Match
from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.candidates.overrides import Overridden, Overrides
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.mentions.abbreviations import resolve_abbreviations
from wordknit.linking.mentions.spans import Mention, leftmost_longest, without_overlaps
from wordknit.settings.linker import DEFAULT_THRESHOLD
from wordknit.text.characters import well_formed


@dataclass(frozen=True)
class Linker:
    entities: list[str]
    names: list[str]
    aliases: list[Alias]  # the graph's; the alias table has the learned ones too
    alias_table: AliasTable
    disambiguator: Disambiguator = field(default_factory=Disambiguator)
    overrides: Overrides = field(default_factory=lambda: Overrides([]))
    threshold: float = DEFAULT_THRESHOLD

    def link(self, text: str, subject: str | None = None) -> list[Mention]:
        """Return the mentions in a text about `subject`, from left to right. They never overlap."""
        text = well_formed(text)
        overridden = self.overrides.find(text)
        matches = self.detect_mentions(text, overridden)
        subject_row = self.rows.get(subject) if subject else None
        choices = self.disambiguator.choose(text, matches, subject_row)
        entities, names, threshold = self.entities, self.names, self.threshold
        mentions = [
            Mention(start, end, entities[row], names[row], score)
            for (start, end, candidates), (row, probability) in zip(matches, choices, strict=True)
            if (score := candidates.link_probability * probability) >= threshold
        ]
        return resolve_abbreviations(mentions, text, threshold, overridden)

    def detect_mentions(self, text: str, overridden: Overridden | None = None) -> list[Match]:
        """Return the longest matches. A doubtful or blocked one leaves room for a shorter one."""
        found, threshold = self.alias_table.matches(text), self.threshold
        matches = [match for match in found if match.candidates.link_probability >= threshold]
        if overridden:
            free = [match for match in matches if match[:2] not in overridden]
            matches = sorted([*free, *filter(None, overridden.values())], key=leftmost_longest)
        return without_overlaps(matches)

    def entities_called(self, name: str) -> list[str]:
        """Return the entities that have this name or alias in any letter case, likeliest first."""
        return [self.entities[row] for row in self.alias_table.entities_called(name)]

    def with_common_words(self, keys: Set[str]) -> Self:
        return replace(self, alias_table=self.alias_table.with_common_words(keys))

    def with_vectors(self, vectors: JointVectors | None) -> Self:
        return replace(self, disambiguator=replace(self.disambiguator, vectors=vectors))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {entity: row for row, entity in enumerate(self.entities)}


def graph_aliases(linker: Linker) -> list[tuple[str, str]]:
    """Return (id, alias) pairs, without the entities' names, as `Graph.aliases` has them."""
    entities, names = linker.entities, linker.names
    return [(entities[row], text) for text, row, *_ in linker.aliases if text != names[row]]
