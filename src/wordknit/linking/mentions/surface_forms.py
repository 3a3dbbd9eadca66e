"""Which surface forms count as a name: word order, hyphens, plurals, spelling, letter case."""

import re
import unicodedata
from typing import NamedTuple

import regex

from wordknit.linking.mentions.tokens import folded
from wordknit.text.tokens import FUNCTION_WORDS

LONGEST_ABBREVIATION = 5

_INNER_HYPHEN = regex.compile(r"(?<=\w)[-‐‑–](?=\w)")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]{2,}(?:[A-Z][a-z]+)+")  # "BloodTest", but not "McKay"
_HUMP = re.compile(r"(?<=.)(?=[A-Z])")
_BRITISH = re.compile(r"[ao](?=e.)|(?<=o)u(?=r(?:s|al)?$)")  # anaemia, oedema, tumour
_MOST_INVERTED_PARTS = 4
_SHORTEST_SINGULAR = 3
_SHORTEST_WITH_TWO_SPELLINGS = 6
_SHORTEST_WITH_AN_ADJECTIVE = 8
_ENDINGS = [("", "s"), ("y", "ies"), ("is", "es")] + [
    (ending, f"{ending}es") for ending in ("s", "x", "z", "ch", "sh", "o")
]
_NO_PLURALS = FUNCTION_WORDS | {"news", "means", "goods", "odds", "lens"}
_ADJECTIVES = {"sion": "sive", "psy": "ptic", "icity": "ic", "ia": "ic"}
_NOUN_ENDINGS = tuple(_ADJECTIVES)


class Form(NamedTuple):
    text: str
    is_adjective: bool = False


class Changes(NamedTuple):
    """How some words differ from a name. The less, the better they fit."""

    singulars: int
    others: int


def forms_of(name: str) -> list[Form]:
    """Return the name, then "Renal Failure" for "Failure, Renal" and "MK801" for "MK-801"."""
    if " " in name and name.isascii() and "," not in name and "-" not in name:  # as most are
        return [Form(name)]
    texts = [name]
    if "," in name and 1 < len(parts := name.split(", ")) <= _MOST_INVERTED_PARTS:
        texts.append(" ".join(reversed(parts)))
    may_have_hyphen = "-" in name or not name.isascii()
    if may_have_hyphen and (closed := _INNER_HYPHEN.sub("", texts[-1])) != texts[-1]:
        # Closed up, a short name such as "A-Z" or "X-ed" would too often be another word.
        texts += [closed] * (len(closed) > 6 or (closed[0].isalpha() and not closed.isalpha()))
    if name.isalpha() and _CAMEL_CASE.fullmatch(name):
        texts.append(_HUMP.sub(" ", name))
    forms = list(map(Form, texts))
    if name.endswith(_NOUN_ENDINGS) and name.isalpha() and len(name) >= _SHORTEST_WITH_AN_ADJECTIVE:
        ending = next(filter(name.endswith, _NOUN_ENDINGS))
        forms.append(Form(name.removesuffix(ending) + _ADJECTIVES[ending], is_adjective=True))
    return forms


def changes(name: list[str], written: list[str]) -> Changes | None:
    """Count the tokens that differ in number or spelling. Return None if any differs otherwise."""
    if len(name) != len(written):
        return None
    if " ".join(name).lower() == " ".join(written).lower():
        return Changes(0, 0)
    singulars = others = 0
    for listed, found, as_written in zip(folded(name), folded(written), written, strict=True):
        if listed == found:
            continue
        # With a capital, "William" is hardly the singular of "Williams", nor "Michel" a "Michael".
        is_common, pairs = not as_written.istitle(), [(listed, found)]
        if is_common and max(len(listed), len(found)) >= _SHORTEST_WITH_TWO_SPELLINGS:
            pairs.append((_american(listed), _american(found)))
        if any(first == second or is_plural(second, first) for first, second in pairs):
            others += 1
        elif is_common and any(is_plural(*pair) for pair in pairs):
            singulars += 1
        else:
            return None
    return Changes(singulars, others)


def is_plural(word: str, singular: str) -> bool:
    if len(singular) < _SHORTEST_SINGULAR or word in _NO_PLURALS or singular in FUNCTION_WORDS:
        return False
    return not (word.endswith("ss") and word[:-1] == singular) and any(
        singular.endswith(one) and word == singular.removesuffix(one) + many
        for one, many in _ENDINGS
    )


def _american(word: str) -> str:
    return _BRITISH.sub("", word).replace("ulph", "ulf")


def is_linkable(tokens: list[str]) -> bool:
    """Rule out names that no spelling sets apart from ordinary text, such as "A", "It" and "?"."""
    if not any(map(str.isalnum, "".join(tokens))):
        return False
    if len(tokens) > 1:
        return True
    [word] = tokens
    if len(word) == 1:
        return not word.isascii()
    return word.isupper() or word.lower() not in FUNCTION_WORDS


def needs_its_capitals(tokens: list[str]) -> bool:
    """Tell the names that only capitals set apart: "WAS", "AIDS", "Pb", "The Who"."""
    letters = "".join(token for token in tokens if token.isalnum())
    if len(letters) <= 2 or all(one.lower() in FUNCTION_WORDS or one.isdigit() for one in tokens):
        return letters != letters.lower()
    is_short = len(letters) <= LONGEST_ABBREVIATION and letters.isalpha()
    return is_short and any(token[1:] != token[1:].lower() for token in tokens)


def has_its_capitals(name: list[str], written: list[str]) -> bool:
    """Tell whether a name is written with its capitals, or can do without them."""
    listed, found = (unicodedata.normalize("NFKC", "".join(tokens)) for tokens in (name, written))
    return found in (listed, f"{listed}s", listed.removesuffix("s")) or not needs_its_capitals(name)
