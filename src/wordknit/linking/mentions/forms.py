"""The other ways in which a name is written: inverted, closed up, plural, British, an adjective."""

import re
from typing import NamedTuple

import regex

from wordknit.linking.mentions.units import folded
from wordknit.text.tokens import FUNCTION_WORDS

_INNER_HYPHEN = regex.compile(r"(?<=\w)[-‐‑–](?=\w)")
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
    texts = [name]
    if "," in name and 1 < len(parts := name.split(", ")) <= _MOST_INVERTED_PARTS:
        texts.append(" ".join(reversed(parts)))
    may_have_hyphen = "-" in name or not name.isascii()
    if may_have_hyphen and (closed := _INNER_HYPHEN.sub("", texts[-1])) != texts[-1]:
        # Closed up, a short name such as "A-Z" or "X-ed" would too often be another word.
        texts += [closed] * (len(closed) > 6 or (closed[0].isalpha() and not closed.isalpha()))
    forms = list(map(Form, texts))
    if name.endswith(_NOUN_ENDINGS) and name.isalpha() and len(name) >= _SHORTEST_WITH_AN_ADJECTIVE:
        ending = next(filter(name.endswith, _NOUN_ENDINGS))
        forms.append(Form(name.removesuffix(ending) + _ADJECTIVES[ending], is_adjective=True))
    return forms


def changes(name: list[str], written: list[str]) -> Changes | None:
    """Count the units that differ in number or spelling. Return None if any differs otherwise."""
    if len(name) != len(written):
        return None
    singulars = others = 0
    for own, other, as_written in zip(folded(name), folded(written), written, strict=True):
        if own == other:
            continue
        # With a capital, "William" is hardly the singular of "Williams", nor "Michel" a "Michael".
        is_common = not as_written.istitle()
        if is_common and max(len(own), len(other)) >= _SHORTEST_WITH_TWO_SPELLINGS:
            pairs = [(own, other), (_american(own), _american(other))]
        else:
            pairs = [(own, other)]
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
