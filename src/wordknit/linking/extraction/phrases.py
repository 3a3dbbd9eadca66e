"""Names in text without capitals: runs of words that occur together far beyond chance."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from wordknit.text.phrases import mine_phrases
from wordknit.text.tokens import FUNCTION_WORDS, tokenize
from wordknit.words.stream import word_stream

_BREAK = regex.compile(
    rf"[^\w\s\-]|\b(?:\d+|{'|'.join(sorted(FUNCTION_WORDS))})\b", regex.IGNORECASE
)
_MOST_WORDS = 4
_LOWEST_SCORE = 0.55


def recurring_phrases(texts: Iterable[str], min_count: int) -> Counter[str]:
    with word_stream(_stretches(texts)) as stream:
        if not np.any(stream.counts):
            return Counter()
        phrases = mine_phrases(
            stream.blocks,
            stream.counts,
            longest=_MOST_WORDS,
            min_count=max(min_count, 2),
            threshold=_LOWEST_SCORE,
        )
    counts = Counter({phrase.tokens: phrase.occurrences for phrase in phrases})
    for tokens, occurrences, _ in phrases:  # what lies within a longer phrase is no name by itself
        counts.subtract(dict.fromkeys([tokens[1:], tokens[:-1]], occurrences))
    return Counter(
        {" ".join(stream.words[row] for row in own): count for own, count in (+counts).items()}
    )


def _stretches(texts: Iterable[str]) -> Iterator[list[str]]:
    return (words for text in texts for words in map(tokenize, _BREAK.split(text)) if words)
