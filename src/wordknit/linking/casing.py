"""When letter case decides whether some text is a name."""

import unicodedata

_FUNCTION_WORDS = frozenset(
    """
    a about after all also am an and any are as at be been before both but by can could did do does
    each for from had has have he her here him his how i if in into is it its may me might more most
    must my no nor not of off on one only or other our out over she should so some such than that
    the their them then there these they this those to too under up upon us very was we were what
    when where which while who whom why will with would yes yet you your
    """.split()  # noqa: SIM905
)
_LONGEST_ABBREVIATION = 5


def is_linkable(units: list[str]) -> bool:
    """Rule out names that no spelling sets apart from everyday text, such as "A", "It" and "?"."""
    if not any(map(str.isalnum, "".join(units))):
        return False
    if len(units) > 1:
        return True
    [word] = units
    if len(word) == 1:
        return not word.isascii()
    return word.isupper() or word.lower() not in _FUNCTION_WORDS


def needs_its_capitals(units: list[str]) -> bool:
    """Tell the names that only capitals set apart: "WAS", "AIDS", "Pb", "The Who"."""
    letters = "".join(unit for unit in units if unit.isalnum())
    if len(letters) <= 2 or all(unit.lower() in _FUNCTION_WORDS for unit in units):
        return letters != letters.lower()
    return len(letters) <= _LONGEST_ABBREVIATION and letters.isalpha() and _is_abbreviation(units)


def _is_abbreviation(units: list[str]) -> bool:
    return any(unit[1:] != unit[1:].lower() for unit in units)


def spelling(units: list[str]) -> str:
    """Return a name without its spacing, but with its letter case."""
    return unicodedata.normalize("NFKC", "".join(units))
