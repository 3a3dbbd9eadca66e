"""Character classes, and the normal form in which words and names are compared."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import regex

# Fragments of patterns for the `regex` package, in its VERSION1 syntax.
HAN = r"\p{Han}"
WORD_CHARACTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"

HAN_RUN = regex.compile(f"{HAN}+")
_LETTER_RUN = regex.compile(rf"[\p{{L}}--{HAN}]+", regex.VERSION1)
_WITHIN_A_WORD = regex.compile(rf"(?<={WORD_CHARACTER}){WORD_CHARACTER}", regex.VERSION1)
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_FORMS = (
    dict.fromkeys("’‘ʼ", "'")
    | dict.fromkeys("“”", '"')
    | dict.fromkeys("‐‑–", "-")
    | dict.fromkeys("\u00ad\u2060\ufeff", "")  # invisible, and no edge of a word
    | dict.fromkeys("™℠", "®")  # NFKC would spell these out onto the word before them
    # NFKC does the same, but is many times quicker on Chinese that it need not change.
    | dict(zip("，：；！？（）", ",:;!?()", strict=True))
)


def fold(text: str) -> str:
    """Remove the differences of letter case, width, composition and typographic punctuation."""
    if text.isascii():
        return text.lower()
    for character, plain in _PLAIN_FORMS.items():  # quicker than str.translate beyond ASCII
        if character in text:
            text = text.replace(character, plain)
    return unicodedata.normalize("NFKC", text).lower()


def simplified(text: str) -> str:
    """Turn traditional Chinese characters into simplified ones."""
    return _to_simplified()(text)


@cache
def _to_simplified() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON allows and UTF-8 does not, keeping every offset."""
    try:
        text.encode()  # far quicker than searching for one
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def cuts_a_word(text: str, start: int, end: int) -> bool:
    return bool(_WITHIN_A_WORD.match(text, start) or _WITHIN_A_WORD.match(text, end))


def chinese_characters(text: str) -> int:
    return sum(map(len, HAN_RUN.findall(text)))


def is_chinese(text: str) -> bool:
    """Tell whether more of the words are Chinese than not, at two characters to a word."""
    return chinese_characters(text) > 2 * len(_LETTER_RUN.findall(text))
