"""The user's last word on a name: never link it, or always link it to one entity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.formats.overrides import OverrideLine
from wordknit.graph import Graph
from wordknit.linking.mentions.dictionary import Dictionary, Match, dictionary_of
from wordknit.linking.mentions.labels import Label
from wordknit.progress import warn
from wordknit.text.characters import fold
from wordknit.vectors import near_names

BLOCKED = -1

#: The spans that a rule decides, each with its match, or None if it is blocked.
Ruled: TypeAlias = dict[tuple[int, int], Match | None]


class Override(NamedTuple):
    text: str
    entity: int  # or BLOCKED


class Overrides:
    """Their names are matched as the graph's are. Of two for one name, the later holds."""

    def __init__(self, rules: list[Override]) -> None:
        self.rules = rules
        # Each stands as an entity of its own, so that the dictionary tells which one it found.
        labels = [Label(rule.text, number, 1) for number, rule in enumerate(rules)]
        self._dictionary = dictionary_of(labels)
        self._dictionary.index.has_any_word = True

    def ruled(self, text: str) -> Ruled:
        spans: Ruled = {}
        for start, end, reading in self._dictionary.matches(text) if self.rules else ():
            entity = self.rules[max(reading.entities)].entity
            sure = replace(reading, entities=(entity,), shares=(1.0,), chance=1.0)
            spans[start, end] = None if entity == BLOCKED else Match(start, end, sure)
        return spans


def warn_of_idle_blocks(lines: Sequence[OverrideLine], dictionary: Dictionary) -> None:
    for path, number, text, entity in lines:
        if not entity and not any(own[:2] == (0, len(text)) for own in dictionary.matches(text)):
            warn(
                f"{path}, line {number}: {excerpt(text)} is none of the graph's names, so the line "
                "blocks nothing but an abbreviation. To add a name, write NAME = ENTITY."
            )


def resolved(
    lines: Sequence[OverrideLine], graph: Graph, may_be_retired: bool = False
) -> list[Override]:
    """Find the entity that each line gives by its id or name."""
    if not lines:
        return []
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    named: dict[str, list[str]] = {}
    for entity in graph.entities:
        named.setdefault(fold(graph.name(entity)), []).append(entity)
    rules = []
    for path, number, text, given in lines:
        found = [given] if given in rows else named.get(fold(given), [])
        if given and not found and may_be_retired:
            warn(f"{path}, line {number}: passed over, as the graph has no {excerpt(given)} now.")
            continue
        if given and not found:
            hint = near_names(given, map(graph.name, graph.entities))
            raise InputError.at(
                path,
                number,
                f"the graph has no entity {excerpt(given)}.{hint}\n"
                "Write a name alone to block it, or NAME = ENTITY with the entity's id or name.",
            )
        if given and len(found) > 1:
            ids = ", ".join(found[:5])
            raise InputError.at(
                path, number, f"several entities are called {excerpt(given)}. Give an id: {ids}."
            )
        rules.append(Override(text, rows[found[0]] if given else BLOCKED))
    return rules
