"""The linker: the longest likely name at each place, and the entity that suits it there."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.mentions.abbreviations import bracketed, definitions, occurrences
from wordknit.linking.mentions.dictionary import Dictionary, Match
from wordknit.linking.mentions.labels import Label
from wordknit.linking.overrides import Overrides, Ruled
from wordknit.settings.linker import DEFAULT_THRESHOLD
from wordknit.text.characters import is_chinese, well_formed

_SHORTEST_SURE_ABBREVIATION = 5  # a shorter one that is also a name is seldom the same thing
_CODE_CHANCE = 0.6  # that a code in brackets stands for the name before it, whose letters it lacks


class Mention(NamedTuple):
    start: int  # in characters of the text as given
    end: int  # excluded
    entity: str
    name: str
    score: float  # the chance that the words are a mention, times the entity's probability


Span = TypeVar("Span", Match, Mention)
_Meanings: TypeAlias = dict[str, Mention | None]


@dataclass(frozen=True)
class Linker:
    entities: list[str]
    names: list[str]
    labels: list[Label]  # the graph's own; the dictionary has the learned ones too
    dictionary: Dictionary
    chooser: Chooser
    overrides: Overrides = field(default_factory=lambda: Overrides([]))
    threshold: float = DEFAULT_THRESHOLD

    def link(self, text: str, subject: str | None = None) -> list[Mention]:
        """Return the mentions in a text about `subject`, from left to right. They never overlap."""
        text = well_formed(text)
        ruled = self.overrides.ruled(text)
        matches = self.longest_matches(text, ruled)
        choices = self.chooser.choose(text, matches, self.rows.get(subject) if subject else None)
        entities, names, threshold = self.entities, self.names, self.threshold
        mentions = [
            Mention(start, end, entities[row], names[row], score)
            for (start, end, reading), (row, share) in zip(matches, choices, strict=True)
            if (score := reading.chance * share) >= threshold
        ]
        meanings = _abbreviation_meanings(mentions, text, threshold)
        return _with_abbreviations(mentions, meanings, text, ruled) if meanings else mentions

    def entities_called(self, name: str) -> list[str]:
        """Return the entities that have this name or alias in any letter case, likeliest first."""
        return [self.entities[row] for row in self.dictionary.entities_called(name)]

    @cached_property
    def rows(self) -> dict[str, int]:
        return {entity: row for row, entity in enumerate(self.entities)}

    def longest_matches(self, text: str, ruled: Ruled | None = None) -> list[Match]:
        """A name that is doubtful or blocked leaves room for a shorter one."""
        found, threshold = self.dictionary.matches(text), self.threshold
        matches = [own for own in found if own.reading.chance >= threshold]
        if ruled:
            free = [match for match in matches if match[:2] not in ruled]
            matches = sorted([*free, *filter(None, ruled.values())], key=_leftmost_longest)
        return _without_overlaps(matches)


def _abbreviation_meanings(mentions: list[Mention], text: str, threshold: float) -> _Meanings:
    """An abbreviation that the text defines means what its long form means, or else nothing."""
    if not (brackets := list(bracketed(text))):
        return {}
    ending_at, defined = {mention.end: mention for mention in mentions}, definitions(text)
    meanings: _Meanings = {}
    for short, (start, end) in defined.items():
        if (own := ending_at.get(end)) and own.start <= start:
            meanings[short] = own
        elif len(short) < _SHORTEST_SURE_ABBREVIATION:
            meanings[short] = None
    codes = {
        short: own._replace(score=score)
        for short, end in reversed(brackets)
        if (own := ending_at.get(end))
        and _is_code(short, text[end - 1])
        and (score := own.score * _CODE_CHANCE) >= threshold
    }
    if undefined := codes.keys() - defined.keys():
        names = {text[mention.start : mention.end] for mention in mentions}
        counts = Counter(short for *_, short in occurrences(undefined - names, text))
        meanings |= {short: codes[short] for short, count in counts.items() if count > 1}
    return meanings


def _is_code(short: str, before: str) -> bool:
    """Letters alone may be a country or a ward, unless they follow a name that has none."""
    return not short.isalpha() or is_chinese(before)


def _with_abbreviations(
    mentions: list[Mention], meanings: _Meanings, text: str, ruled: Ruled
) -> list[Mention]:
    uses = {
        (start, end): meanings[short]
        for start, end, short in occurrences(meanings, text)
        if (start, end) not in ruled
    }
    kept = [mention for mention in mentions if mention[:2] not in uses]
    kept += [own._replace(start=start, end=end) for (start, end), own in uses.items() if own]
    return _without_overlaps(sorted(kept, key=_leftmost_longest))


def _leftmost_longest(span: Match | Mention) -> tuple[int, int]:
    return span.start, -span.end


def _without_overlaps(spans: Iterable[Span]) -> list[Span]:
    kept, free_from = [], 0
    for span in spans:
        if span.start >= free_from:
            kept.append(span)
            free_from = span.end
    return kept


def aliases_of(linker: Linker) -> list[tuple[str, str]]:
    return [
        (linker.entities[row], text) for text, row, *_ in linker.labels if text != linker.names[row]
    ]
