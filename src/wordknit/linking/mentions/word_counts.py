"""How a text uses each word of the graph's names: in mentions, around them, and in which case.

Gold links give one such table. A corpus gives another, by distant supervision from the linker's own
sure links, as in AutoNER (Shang et al., 2018). No other word of the text is counted.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.mentions.tokens import Shape
from wordknit.linking.mentions.trie import AliasTrie, Tokens

COLUMNS = ("seen", "inside", "first", "last", "before", "after", "lower", "capital")

#: By stem, with an entry for each of `COLUMNS`.
WordCounts: TypeAlias = dict[str, list[int]]
Marked: TypeAlias = tuple[str, Sequence[tuple[int, int]]]  # a text, and the spans of its mentions


def count_words(
    trie: AliasTrie, marked: Iterable[Marked], earlier: WordCounts, fewest: int = 1
) -> WordCounts:
    """Add to the `earlier` counts, and return those of the trie's words seen `fewest` times."""
    table = as_table(earlier, trie)
    for text, spans in marked:
        tokens = trie.tokenize(text)
        places, columns = np.nonzero(_roles(tokens, spans))
        np.add.at(table, (tokens.stems[places], columns), 1)
    rows, stems = np.flatnonzero(table[:-1, 0] >= fewest), list(trie.stems)
    return dict(sorted(zip((stems[row] for row in rows), table[rows].tolist(), strict=True)))


def of_known_words(counts: WordCounts, trie: AliasTrie) -> WordCounts:
    return {stem: counts[stem] for stem in counts if stem in trie.stems}


def as_table(counts: WordCounts, trie: AliasTrie) -> NDArray[np.int32]:
    """Return a row for each stem of the trie, and a last one for all other words."""
    table = np.zeros((len(trie.stems) + 1, len(COLUMNS)), np.int32)
    if known := of_known_words(counts, trie):
        table[[trie.stems[stem] for stem in known]] = list(known.values())
    return table


def _roles(tokens: Tokens, spans: Sequence[tuple[int, int]]) -> NDArray[np.bool_]:
    roles = np.zeros((len(tokens.stems), len(COLUMNS)), bool)
    seen, inside, first, last, before, after, lower, capital = roles.T
    firsts, lasts = tokens.covering(spans)
    seen[:] = first[firsts] = last[lasts] = before[firsts - 1] = after[lasts + 1] = True
    inside[:] = np.cumsum(first) - np.cumsum(last) + last > 0
    lower[:] = tokens.have(Shape.LOWER)
    if lower.sum() < np.sum(~tokens.have(Shape.PUNCTUATION | Shape.DIGIT)):
        capital[1:] = tokens.have(Shape.TITLE)[1:] & ~tokens.have(Shape.STOP)[:-1]
    else:  # a text without any capital says nothing of them
        lower[:] = False
    return roles
