"""The user's rules, which go before all else: never link a name, or always to one entity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.formats.readers.lists import OverrideLine
from wordknit.graph import Graph, entity_rows
from wordknit.linking.candidates.alias_table import AliasTable, Match
from wordknit.linking.candidates.aliases import Alias
from wordknit.progress import warn
from wordknit.text.characters import fold
from wordknit.vectors import near_names

BLOCKED = -1

#: The spans that a rule decides, each with its match, or None if it is blocked.
Overridden: TypeAlias = dict[tuple[int, int], Match | None]


class Override(NamedTuple):
    text: str
    entity: int  # or BLOCKED


class Overrides:
    """Their names are matched as the graph's are. Of two for one name, the later holds."""

    def __init__(self, rules: list[Override]) -> None:
        self.rules = rules
        # Each stands as an entity of its own, so that the table tells which one it found.
        aliases = [Alias(rule.text, number, 1) for number, rule in enumerate(rules)]
        self._table = AliasTable.build(aliases)
        self._table.trie.allows_any_word = True

    def find(self, text: str) -> Overridden:
        spans: Overridden = {}
        for start, end, candidates, _ in self._table.matches(text) if self.rules else ():
            entity = self.rules[max(candidates.entities)].entity
            sure = replace(candidates, entities=(entity,), priors=(1.0,))
            spans[start, end] = None if entity == BLOCKED else Match(start, end, sure)
        return spans


def warn_of_idle_blocks(lines: Sequence[OverrideLine], table: AliasTable) -> None:
    for path, number, text, entity in lines:
        if not entity and not any(match[:2] == (0, len(text)) for match in table.matches(text)):
            warn(
                f"{path}, line {number}: {excerpt(text)} is none of the graph's names, so the line "
                "blocks nothing but an abbreviation. To add a name, write NAME = ENTITY."
            )


def resolve_overrides(
    lines: Sequence[OverrideLine], graph: Graph, may_be_retired: bool = False
) -> list[Override]:
    """Find the entity that each line gives by its id or name."""
    if not lines:
        return []
    rows = entity_rows(graph)
    named: dict[str, list[str]] = {}
    for entity in graph.entities:
        named.setdefault(fold(graph.name(entity)), []).append(entity)
    rules = []
    for path, number, text, given in lines:
        found = [given] if given in rows else named.get(fold(given), [])
        if not given or len(found) == 1:
            rules.append(Override(text, rows[found[0]] if given else BLOCKED))
        elif found:
            fault = f"several entities are called {excerpt(given)}"
            raise InputError.at(path, number, f"{fault}. Give an id: {', '.join(found[:5])}.")
        elif may_be_retired:
            warn(f"{path}, line {number}: passed over, as the graph has no {excerpt(given)} now.")
        else:
            hint = near_names(given, map(graph.name, graph.entities))
            raise InputError.at(
                path,
                number,
                f"the graph has no entity {excerpt(given)}.{hint}\n"
                "Write a name alone to block it, or NAME = ENTITY with the entity's id or name.",
            )
    return rules
