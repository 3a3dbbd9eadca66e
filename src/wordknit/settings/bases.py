"""Choosing the default base model by the language of the corpus."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from wordknit.settings.encoder import CHINESE_BASE, ENGLISH_BASE, MULTILINGUAL_BASE

_HAN = regex.compile(r"\p{Han}")
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_LETTER = regex.compile(r"[[\p{L}\p{M}]--[\p{Common}\p{Inherited}]]", regex.VERSION1)
_SYLLABLE = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LETTERS_IN_A_SYLLABLE = 2.5  # what a Chinese, Japanese or Korean character says
_MOST_FOREIGN = 0.1  # of a text, for names and quotations
_MOST_ACCENTED = 0.15  # of the Latin words

# The commonest words of English, and those of other languages that English does not use.
_ENGLISH = frozenset(
    "the of and to is was that with for are it by this from not have".split()  # noqa: SIM905
)
_NOT_ENGLISH = frozenset(
    """
    der das und ist nicht ein eine mit auf dem sich von zu im für wurde nach sehr ich
    le les des une est dans pour pas qui sur avec du je très elle sont
    el que por una para con se es muy pero como fue
    che della il di sono è gli nel molto não uma com os foi muito são
    het een niet zijn voor och att är det som på og ikke af til jest się że na nie
    yang dengan untuk tidak dari ini itu bir ve bu için ja oli että ei az egy hogy și în
    ang ng mga kwa katika
    """.split()  # noqa: SIM905
)
_MOST_NOT_ENGLISH = 0.25  # for each English one: "von", "des" and "di" come in names
_FEWEST_NOT_ENGLISH = 0.03  # of the Latin words, which may be titles with no common word at all


def default_base(sample: Sequence[str]) -> tuple[str, str]:
    """Return the base for a corpus with these texts, and why, unless it is the usual one."""
    text = unicodedata.normalize("NFKC", " ".join(sample)).lower()
    words = Counter(_LATIN_WORD.findall(text))
    latin = sum(len(word) * count for word, count in words.items())
    han, syllables, letters = (len(kind.findall(text)) for kind in (_HAN, _SYLLABLE, _LETTER))
    chinese = _LETTERS_IN_A_SYLLABLE * han
    other = letters - latin - han + (_LETTERS_IN_A_SYLLABLE - 1) * syllables
    allowed = _MOST_FOREIGN * (latin + chinese + other)
    if chinese + other <= allowed and _is_english(words):
        return ENGLISH_BASE, ""
    # The Chinese BERT reads Latin names and terms, which Chinese text is full of.
    if other <= allowed and chinese > 2 * latin:
        return CHINESE_BASE, "the corpus is Chinese"
    return MULTILINGUAL_BASE, "the corpus is not all English or all Chinese"


def _is_english(words: Counter[str]) -> bool:
    """Text that gives no sign of another language counts as English."""
    english, foreign = (sum(words[word] for word in kind) for kind in (_ENGLISH, _NOT_ENGLISH))
    accented = sum(count for word, count in words.items() if not word.isascii())
    if accented > max(_MOST_ACCENTED * words.total(), english):
        return False
    return foreign <= max(_MOST_NOT_ENGLISH * english, _FEWEST_NOT_ENGLISH * words.total())
