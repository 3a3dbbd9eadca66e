"""What a map's search knows of each word or entity, and which of them matter most."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.linker import Linker, graph_aliases
from wordknit.linking.type_filter import TypeFilter
from wordknit.nearest import Rows
from wordknit.reporting.rendering import clipped
from wordknit.text.characters import fold
from wordknit.vectors import Vectors

Counts: TypeAlias = NDArray[np.int64]

_SAMPLED = 1_000
_LISTED_TYPES = 3
_LONGEST_NOTE = 160


class Entry(NamedTuple):
    name: str
    uses: int  # a word's occurrences, or an entity's triples
    key: str = ""  # unless that is its name
    note: str = ""
    aliases: tuple[str, ...] = ()


def word_entries(table: Vectors, counts: Counts) -> Callable[[int], Entry]:
    return lambda row: Entry(clipped(table.names[row]), int(counts[row]))


def entity_entries(
    table: Vectors, degrees: Counts, linker: Linker | None
) -> Callable[[int], Entry]:
    """The aliases, types and descriptions are the linker's."""
    aliases = defaultdict[str, list[str]](list)
    for key, alias in graph_aliases(linker) if linker else ():
        aliases[key].append(alias)
    notes = _notes(linker) if linker else lambda _: ""

    def entry(row: int) -> Entry:
        key, name = table.keys[row], table.names[row]
        others = tuple(map(clipped, aliases.get(key, ())))
        shown_key = "" if key == name else clipped(key)
        return Entry(clipped(name), int(degrees[row]), shown_key, notes(key), others)

    return entry


def _notes(linker: Linker) -> Callable[[str], str]:
    """Give an entity's types, and its description if it must be told from another of its name."""
    type_names, namesakes = TypeFilter(linker).names, Counter(map(fold, linker.names))

    def note(key: str) -> str:
        if (row := linker.rows.get(key)) is None:
            return ""
        types = (type_names[label] for label in linker.taxonomy.types_of(row)[:_LISTED_TYPES])
        is_shared = namesakes[fold(linker.names[row])] > 1
        facts = ", ".join(types), linker.descriptions.of(row) if is_shared else ""
        return clipped(" · ".join(filter(None, facts)), _LONGEST_NOTE)

    return note


def by_count(counts: Counts) -> Rows:
    return np.argsort(-counts, kind="stable")


def by_count_and_sample(counts: Counts) -> Rows:
    """Start with the commonest and a random sample in turn: hubs are often all of one kind."""
    order, size = by_count(counts), min(len(counts), _SAMPLED)
    sample = np.random.default_rng(0).choice(len(counts), size, replace=False)
    return distinct(np.column_stack([order[:size], sample]), order)


def distinct(*rows: Rows) -> Rows:
    """Join arrays of rows, and keep the first occurrence of each row."""
    joined: Rows = np.concatenate(rows, axis=None)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]
