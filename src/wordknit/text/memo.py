"""Memoising a function of a word, so that it runs once however often a corpus has the word."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_MOST_WORDS = 400_000
_LONGEST_WORD = 32  # what is longer, such as a Chinese sentence, will hardly come again


class Memo(dict[str, Result]):
    """A bounded table of a function's results."""

    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Result:
        result = self._function(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = result
        return result
