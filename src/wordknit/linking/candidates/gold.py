"""Counts from gold links, for the commonness prior and the mention scorer."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

from wordknit import store
from wordknit.linking.candidates.aliases import AliasCount
from wordknit.linking.mentions.tokens import match_key
from wordknit.linking.mentions.word_counts import WordCounts

GoldSpan: TypeAlias = tuple[int, int, int]  # start, end and entity
Wording: TypeAlias = tuple[str, int]  # folded, with its entity


class LinkCount(NamedTuple):
    """How often the alias table matched these words, and how often that was a gold link."""

    text: str
    entity: int
    links: int
    occurrences: int


class ContextDigest(NamedTuple):
    """The digest of a mention with so many letters before and after it."""

    before: int
    after: int
    digest: str


@dataclass(frozen=True)
class GoldStatistics:
    alias_counts: list[AliasCount] = field(default_factory=list)
    link_counts: list[LinkCount] = field(default_factory=list)
    entity_link_rates: list[float] = field(default_factory=list)
    #: The mentions that have been counted, by the digest of their document's text.
    documents: dict[str, list[GoldSpan]] = field(default_factory=dict)
    #: How many distinct documents use a wording, up to the number that an export asks for.
    document_counts: dict[Wording, int] = field(default_factory=dict)
    #: Where the wordings below that number stood, to tell a later version of their documents.
    contexts: dict[Wording, list[ContextDigest]] = field(default_factory=dict)
    words: WordCounts = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        # Format 1 kept no record of the documents.
        saved: dict[str, Any] = {"documents": {}, "document_counts": [], "contexts": []}
        saved["words"] = {}
        saved |= store.read_json(folder / "gold.json")
        return cls(
            list(starmap(AliasCount, saved["uses"])),
            list(starmap(LinkCount, saved["sightings"])),
            saved["entity_rates"],
            {digest: list(map(tuple, spans)) for digest, spans in saved["documents"].items()},
            {(text, row): count for text, row, count in saved["document_counts"]},
            {(text, row): [*starmap(ContextDigest, at)] for text, row, at in saved["contexts"]},
            saved["words"],
        )

    def save(self, folder: Path) -> None:
        saved = {
            "uses": self.alias_counts,
            "sightings": self.link_counts,
            "entity_rates": self.entity_link_rates,
            "documents": self.documents,
            "document_counts": [(*key, count) for key, count in self.document_counts.items()],
            "contexts": [(*key, digests) for key, digests in self.contexts.items()],
            "words": self.words,
        }
        store.write_json(folder / "gold.json", saved)

    def renumbered(self, rows: dict[int, int]) -> "GoldStatistics":
        """Move the counts to the entities' new rows, and drop those of entities that have none."""

        def counts(old: list[Any]) -> list[Any]:
            return [one._replace(entity=rows[one.entity]) for one in old if one.entity in rows]

        def by_wording(old: dict[Wording, Any]) -> dict[Wording, Any]:
            return {(text, rows[row]): value for (text, row), value in old.items() if row in rows}

        return GoldStatistics(
            counts(self.alias_counts),
            counts(self.link_counts),
            documents={
                digest: [(start, end, rows[row]) for start, end, row in spans if row in rows]
                for digest, spans in self.documents.items()
            },
            document_counts=by_wording(self.document_counts),
            contexts=by_wording(self.contexts),
            words=self.words,
        )

    def counts_of(self, key: str) -> tuple[int, int]:
        """Return how often the words were a gold link, and how often they occurred."""
        links, occurrences = self._totals
        return links[key], occurrences[key]

    @cached_property
    def entity_links(self) -> Counter[int]:
        links = Counter[int]()
        for count in self.alias_counts:
            links[count.entity] += count.mentions
        return links

    @cached_property
    def _totals(self) -> tuple[Counter[str], Counter[str]]:
        links, occurrences = Counter[str](), Counter[str]()
        for count in self.link_counts:
            links[key := match_key(count.text)] += count.links
            occurrences[key] += count.occurrences
        return links, occurrences
