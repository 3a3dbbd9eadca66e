"""Joining the phrases of a word stream into single words, such as `new_york`."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wordknit.text.phrases import Lexicon, mine_phrases
from wordknit.text.tokens import FUNCTION_WORDS, PHRASE_JOINER
from wordknit.words.stream import DROPPED, WordStream

_LONGEST = 4
_LEAST_COUNT = 5  # two rare words that meet once or twice would otherwise score best of all
_NUMBER = re.compile(r"[\d.,]+")
_WEAK_EDGES = FUNCTION_WORDS.union(
    ["against", "among", "between", "during", "since", "through", "until", "within", "without"],
    "的了着过是在和与及或而也都就于为被把将对从以等中后时其之这那",
)


def with_new_phrases(
    known: list[list[str]], stream: WordStream, min_count: int, threshold: float
) -> list[list[str]]:
    """Mine the stream. "bank of england" can be a phrase, but not "such as" or "12 miles"."""
    least = max(min_count, _LEAST_COUNT)
    mined = mine_phrases(
        stream.blocks,
        stream.counts,
        longest=_LONGEST,
        min_count=least,
        threshold=threshold,
        gathered=stream.cluster.gathered_numbers,
    )
    old = set(map(tuple, known))
    spelled = ([stream.words[token] for token in phrase.tokens] for phrase in mined)
    phrases = known + [words for words in spelled if _is_whole(words) and tuple(words) not in old]
    # One that mostly loses its words to other phrases would get no vector, and waste the rest.
    lexicon = _lexicon(stream, phrases)
    uses = Counter(phrase for block in stream.blocks() for *_, phrase in _chosen(lexicon, block))
    in_all = stream.cluster.summed([uses[at] for at in range(len(phrases))])
    return [words for at, words in enumerate(phrases) if at < len(known) or in_all[at] >= least]


def join_phrases(stream: WordStream, phrases: list[list[str]]) -> None:
    lexicon = _lexicon(stream, phrases)
    numbers = {word: number for number, word in enumerate(stream.words)}
    keys = (PHRASE_JOINER.join(map(str, words)) for words in phrases)
    joined = [numbers.setdefault(key, len(numbers)) for key in keys]

    def with_phrases(block: NDArray[np.int32]) -> NDArray[np.int32]:
        changed = block.copy()
        for start, stop, phrase in _chosen(lexicon, block):
            changed[start], changed[start + 1 : stop] = joined[phrase], DROPPED
        return changed

    stream.rewrite(list(numbers), with_phrases)


def _is_whole(words: list[str]) -> bool:
    has_quantity = any(_NUMBER.fullmatch(str(word)) for word in words[:-1])
    return not has_quantity and _WEAK_EDGES.isdisjoint([words[0], words[-1]])


def _lexicon(stream: WordStream, phrases: list[list[str]]) -> Lexicon:
    numbers, absent = {word: number for number, word in enumerate(stream.words)}, len(stream.words)
    return Lexicon([[numbers.get(word, absent) for word in words] for words in phrases])


def _chosen(lexicon: Lexicon, block: NDArray[np.int32]) -> Iterator[tuple[int, int, int]]:
    """From left to right, take the longest phrase that starts at each word."""
    free = 0
    for start, stop, phrase in np.column_stack(lexicon.find(block)).tolist():
        if start >= free:
            free = stop
            yield start, stop, phrase
