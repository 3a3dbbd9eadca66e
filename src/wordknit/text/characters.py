"""Character classes, and the normal form in which words and names are compared."""

import re
import unicodedata

import regex

# Fragments of patterns for the `regex` package, in its VERSION1 syntax.
HAN = r"\p{Han}"
WORD_CHARACTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"

_HAN_RUN = regex.compile(f"{HAN}+")
_LETTER_RUN = regex.compile(rf"[\p{{L}}--{HAN}]+", regex.VERSION1)
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("’‘ʼ", "'")
    | dict.fromkeys("“”", '"')
    | dict.fromkeys("‐‑–", "-")
    | dict.fromkeys("\u00ad\u2060\ufeff", "")  # invisible, and no edge of a word
    | dict.fromkeys("™℠", "®")  # NFKC would spell these out onto the word before them
)


def fold(text: str) -> str:
    """Remove the differences of letter case, width, composition and typographic punctuation."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text.translate(_PLAIN_FORMS)).lower()


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON allows and UTF-8 does not, keeping every offset."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_chinese(text: str) -> bool:
    """Tell whether more of the words are Chinese than not, at two characters to a word."""
    return sum(map(len, _HAN_RUN.findall(text))) > 2 * len(_LETTER_RUN.findall(text))
