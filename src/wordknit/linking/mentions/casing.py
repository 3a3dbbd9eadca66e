"""When letter case decides whether some text is a name."""

import unicodedata

from wordknit.text.tokens import FUNCTION_WORDS

LONGEST_ABBREVIATION = 5
_BEFORE_A_WORD = " \t\"'“‘([*_"


def is_linkable(units: list[str]) -> bool:
    """Rule out names that no spelling sets apart from everyday text, such as "A", "It" and "?"."""
    if not any(map(str.isalnum, "".join(units))):
        return False
    if len(units) > 1:
        return True
    [word] = units
    if len(word) == 1:
        return not word.isascii()
    return word.isupper() or word.lower() not in FUNCTION_WORDS


def needs_its_capitals(units: list[str]) -> bool:
    """Tell the names that only capitals set apart: "WAS", "AIDS", "Pb", "The Who"."""
    letters = "".join(unit for unit in units if unit.isalnum())
    if len(letters) <= 2 or all(own.lower() in FUNCTION_WORDS or own.isdigit() for own in units):
        return letters != letters.lower()
    return len(letters) <= LONGEST_ABBREVIATION and letters.isalpha() and _is_abbreviation(units)


def _is_abbreviation(units: list[str]) -> bool:
    return any(unit[1:] != unit[1:].lower() for unit in units)


def opens_a_sentence(text: str, start: int) -> bool:
    """Tell whether a capital at `start` may be there for that reason alone."""
    return text[max(start - 4, 0) : start].rstrip(_BEFORE_A_WORD)[-1:] in ".!?:\n"


def spelling(units: list[str]) -> str:
    """Return a name without its spacing, but with its letter case."""
    return unicodedata.normalize("NFKC", "".join(units))
