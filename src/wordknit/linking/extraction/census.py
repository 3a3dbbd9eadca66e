"""What any way of finding names needs to know of a corpus's words."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import regex

from wordknit.linking.mentions.abbreviations import definitions
from wordknit.linking.mentions.casing import LONGEST_ABBREVIATION
from wordknit.text.characters import WORD_CHARACTER, chinese_characters
from wordknit.text.tokens import FUNCTION_WORDS

_WORD = regex.compile(rf"{WORD_CHARACTER}+", regex.VERSION1)
_PLAIN_WORDS = regex.compile(r"[\w\s\-'’]+")
_FEWEST_CAPITALS = 0.01


@dataclass
class Census:
    words: Counter[str] = field(default_factory=Counter)  # as written, and none Chinese
    chinese_characters: int = 0
    abbreviations: Counter[tuple[str, str]] = field(default_factory=Counter)  # short, long

    @property
    def size(self) -> int:
        """Count the words, at two Chinese characters to one."""
        return self.words.total() + self.chinese_characters // 2

    def is_uncased(self) -> bool:
        """Tell whether the text is in an alphabet, and yet marks no names with capitals."""
        mixed = sum(count for word, count in self.words.items() if word.istitle())
        return mixed < _FEWEST_CAPITALS * self.words.total() > self.chinese_characters / 100

    def is_everyday(self, word: str) -> bool:
        lower = word.lower()
        if word.isupper() and 1 < len(word) <= LONGEST_ABBREVIATION:
            return False
        return lower in FUNCTION_WORDS or 4 * self.words[lower] > self.words[word]


def take_census(texts: Iterable[str]) -> Census:
    census = Census()
    for text in texts:
        census.words.update(_WORD.findall(text))
        if not text.isascii():
            census.chinese_characters += chinese_characters(text)
        census.abbreviations.update(
            (short, " ".join(text[start:end].split()))
            for short, (start, end) in definitions(text).items()
            if _PLAIN_WORDS.fullmatch(text, start, end) and not short.istitle()
        )
    return census
