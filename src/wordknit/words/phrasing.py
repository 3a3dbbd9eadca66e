"""Joining the phrases of a word stream into single words, such as `new_york`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordknit.text.phrases import Lexicon, mine_phrases
from wordknit.text.tokens import FUNCTION_WORDS, PHRASE_JOINER
from wordknit.words.stream import DROPPED, WordStream

_LONGEST = 4
_LEAST_COUNT = 5  # two rare words that meet once or twice would otherwise score best of all


def find_phrases(stream: WordStream, min_count: int, threshold: float) -> list[list[str]]:
    """Mine the stream. "bank of england" can be a phrase, but not "such as" or "the sun"."""
    mined = mine_phrases(
        stream.blocks,
        stream.counts,
        longest=_LONGEST,
        min_count=max(min_count, _LEAST_COUNT),
        threshold=threshold,
    )
    phrases = ([stream.words[token] for token in phrase.tokens] for phrase in mined)
    return [words for words in phrases if FUNCTION_WORDS.isdisjoint([words[0], words[-1]])]


def join_phrases(stream: WordStream, phrases: Sequence[Sequence[str]]) -> None:
    """From left to right, replace the longest phrase that starts at each word."""
    numbers = {word: number for number, word in enumerate(stream.words)}
    present = [phrase for phrase in phrases if all(word in numbers for word in phrase)]
    lexicon = Lexicon([[numbers[word] for word in phrase] for phrase in present])
    joined = [numbers.setdefault(PHRASE_JOINER.join(phrase), len(numbers)) for phrase in present]

    def with_phrases(block: NDArray[np.int32]) -> NDArray[np.int32]:
        changed, free = block.copy(), 0
        for start, stop, phrase in np.column_stack(lexicon.find(block)).tolist():
            if start >= free:
                changed[start], changed[start + 1 : stop], free = joined[phrase], DROPPED, stop
        return changed

    stream.rewrite(list(numbers), with_phrases)
