"""What gold mentions taught a linker: names, their entities, and how often a name is a link."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from wordknit.linking.mentions.labels import Label
from wordknit.linking.mentions.units import match_key, units_of

GoldSpan: TypeAlias = tuple[int, int, int]  # start, end and entity
Wording: TypeAlias = tuple[str, int]  # folded, with its entity


class Context(NamedTuple):
    """The digest of a mention with so many letters before and after it."""

    before: int
    after: int
    digest: str


class Use(NamedTuple):
    text: str
    entity: int
    mentions: int


class Sighting(NamedTuple):
    """How often the dictionary read some words as an entity, and how often that was a mention."""

    text: str
    entity: int
    links: int
    times: int


@dataclass(frozen=True)
class Gold:
    uses: list[Use] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    entity_rates: list[float] = field(default_factory=list)
    #: The mentions that have been counted, by the digest of their document's text.
    documents: dict[str, list[GoldSpan]] = field(default_factory=dict)
    #: How many distinct documents use a wording, up to the number that an export asks for.
    document_counts: dict[Wording, int] = field(default_factory=dict)
    #: Where the wordings below that number stood, to tell a later version of their documents.
    contexts: dict[Wording, list[Context]] = field(default_factory=dict)

    def link_rate(self, key: str, entity: int, chance: float) -> float:
        """Return how often a name is a mention. What was expected of it counts as one sighting."""
        links, times = self._totals
        return (links[key] + chance * self.entity_rates[entity]) / (times[key] + 1)

    @cached_property
    def _totals(self) -> tuple[Counter[str], Counter[str]]:
        links, times = Counter[str](), Counter[str]()
        for sighting in self.sightings:
            key = match_key(units_of(sighting.text))
            links[key] += sighting.links
            times[key] += sighting.times
        return links, times


def with_uses(labels: list[Label], uses: list[Use]) -> list[Label]:
    """Add a label for each use."""
    return labels + [Label(use.text, use.entity, 0, total) for use, _, total in pooled(uses)]


def pooled(uses: list[Use]) -> list[tuple[Use, str, int]]:
    """Return each use with its key, and its entity's mentions by that name in any form."""
    meanings = [(match_key(units_of(use.text)), use.entity) for use in uses]
    totals = Counter[tuple[str, int]]()
    for meaning, use in zip(meanings, uses, strict=True):
        totals[meaning] += use.mentions
    return [(use, own[0], totals[own]) for own, use in zip(meanings, uses, strict=True)]
