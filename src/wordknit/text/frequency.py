"""How common a word is in everyday English."""

from functools import cache
from math import log10


def zipf(word: str) -> float:
    """Return the log10 of its count in a billion words, from 3 to 8, or 0 if it is rarer."""
    frequency = _frequencies().get(word.lower())
    return log10(frequency) + 9 if frequency else 0.0


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en", "small")
