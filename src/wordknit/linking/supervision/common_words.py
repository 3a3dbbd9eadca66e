"""Learning from a corpus which capitalised names are also common words, as "Yesterday" is.

Many graphs capitalise every name, "Renal Failure" as much as "New York". Their capitals mean
nothing, and the corpus shows it by writing even the longer names in lower case.
"""

from collections import Counter
from collections.abc import Iterable

from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.mentions.tokens import SEPARATOR, opens_a_sentence

_FEWEST_LONGER_NAMES = 20
_MOST_LONGER_NAMES_IN_LOWER_CASE = 0.15


def find_common_words(table: AliasTable, texts: Iterable[str]) -> frozenset[str]:
    """Return the keys that the corpus mostly writes in lower case, if capitals count."""
    balances, capitalised = Counter[str](), set()
    for text in texts:
        if text.islower():
            continue
        for start, end, candidates, _ in table.matches(text):
            if text[start:end].islower():
                balances[candidates.key] += 1
            elif text[start].isupper() and not opens_a_sentence(text, start):
                balances[candidates.key] -= 1
            else:
                continue
            if candidates.is_capitalised:
                capitalised.add(candidates.key)
    longer = [balances[key] > 0 for key in capitalised if SEPARATOR in key]
    if len(longer) < _FEWEST_LONGER_NAMES:
        return frozenset()
    capitals_count = sum(longer) <= _MOST_LONGER_NAMES_IN_LOWER_CASE * len(longer)
    return frozenset(key for key, balance in balances.items() if balance > 0 and capitals_count)
