"""The vocabulary: words that reach `min_count`, with phrases joined into one, as in `new_york`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from wordknit.errors import TooLittleTextError
from wordknit.progress import counted, note
from wordknit.settings.words import ResolvedWordSettings
from wordknit.text.characters import is_chinese, simplified
from wordknit.text.phrases import Lexicon, mine_phrases
from wordknit.text.tokens import FUNCTION_WORDS, LONGEST_PHRASE, PHRASE_JOINER
from wordknit.words.data.indexer import Stream
from wordknit.words.data.stream import DROPPED, WordStream

Phrases: TypeAlias = list[list[str]]

_PHRASE_MIN_COUNT = 5  # two rare words that meet once or twice would otherwise score best of all
_NUMBER = re.compile(r"[\d.,]+")
_CONNECTOR_WORDS = FUNCTION_WORDS.union(
    ["against", "among", "between", "during", "since", "through", "until", "within", "without"],
    "的了着过是在和与及或而也都就于为被把将对从以等中后时其之这那",
)
_COMMON_WORDS = 2_000
_TOLERABLE_DOUBLES = 0.02  # the share of those that may be there in both Chinese scripts


def build_vocabulary(
    stream: WordStream, settings: ResolvedWordSettings, known: list[str], phrases: Phrases
) -> Phrases:
    """Leave in `stream` the `known` words, then the frequent others. Return all the phrases."""
    if len(stream.words) < 2:
        raise TooLittleTextError("The corpus has only one distinct word. Add more text.")
    if settings.phrases:
        phrases = phrases + _new_phrases(stream, settings, phrases)
        note(f"words: {counted(len(phrases), 'phrase')} to join")
    if phrases:
        _join_phrases(stream, phrases)
    frequent = np.argsort(-stream.counts, kind="stable")
    frequent = frequent[stream.counts[frequent] >= settings.min_count]
    stream.keep(list(dict.fromkeys(known + [stream.words[row] for row in frequent.tolist()])))
    if np.count_nonzero(stream.counts) < 2:
        raise TooLittleTextError(
            f"Fewer than two words occur {settings.min_count} times or more, so there is nothing "
            "to learn.\nLower words.min_count or add more text."
        )
    if not settings.simplify and not known:
        _note_mixed_scripts(stream.words[:_COMMON_WORDS])
    return phrases


def _new_phrases(stream: WordStream, settings: ResolvedWordSettings, known: Phrases) -> Phrases:
    min_count = max(settings.min_count, _PHRASE_MIN_COUNT)
    mined = mine_phrases(
        stream.blocks,
        stream.counts,
        longest=LONGEST_PHRASE,
        min_count=min_count,
        threshold=settings.phrase_threshold,
        gathered=stream.cluster.all_gather_array,
    )
    old = set(map(tuple, known))
    spelled = ([stream.words[token] for token in phrase.tokens] for phrase in mined)
    new = [words for words in spelled if _can_be_phrase(words) and tuple(words) not in old]
    # One that mostly loses its words to other phrases would get no vector, and waste the rest.
    lexicon = _lexicon(stream, known + new)
    uses = Counter(phrase for block in stream.blocks() for *_, phrase in _matches(lexicon, block))
    totals = stream.cluster.all_reduce([uses[len(known) + at] for at in range(len(new))])
    return [words for words, total in zip(new, totals, strict=True) if total >= min_count]


def _can_be_phrase(words: list[str]) -> bool:
    """Accept "bank of england", but not "such as" or "12 miles"."""
    has_quantity = any(_NUMBER.fullmatch(str(word)) for word in words[:-1])
    return not has_quantity and _CONNECTOR_WORDS.isdisjoint([words[0], words[-1]])


def _join_phrases(stream: WordStream, phrases: Phrases) -> None:
    lexicon = _lexicon(stream, phrases)
    ids = {word: row for row, word in enumerate(stream.words)}
    joined = [ids.setdefault(PHRASE_JOINER.join(map(str, words)), len(ids)) for words in phrases]

    def with_phrases(block: Stream) -> Stream:
        changed = block.copy()
        for start, stop, phrase in _matches(lexicon, block):
            changed[start], changed[start + 1 : stop] = joined[phrase], DROPPED
        return changed

    stream.rewrite(list(ids), with_phrases)


def _lexicon(stream: WordStream, phrases: Phrases) -> Lexicon:
    ids, absent = {word: row for row, word in enumerate(stream.words)}, len(stream.words)
    return Lexicon([[ids.get(word, absent) for word in words] for words in phrases])


def _matches(lexicon: Lexicon, block: Stream) -> Iterator[tuple[int, int, int]]:
    """From left to right, take the longest phrase that starts at each word."""
    free = 0
    for start, stop, phrase in np.column_stack(lexicon.find(block)).tolist():
        if start >= free:
            free = stop
            yield start, stop, phrase


def _note_mixed_scripts(common: list[str]) -> None:
    plain = {word: simplified(word) for word in common if is_chinese(str(word))}
    doubles = [word for word, other in plain.items() if other != word and other in plain]
    if len(doubles) > _TOLERABLE_DOUBLES * len(common):
        note(
            f"words: the text mixes traditional and simplified Chinese, so {doubles[0]} and "
            f"{plain[doubles[0]]} get a vector each. words.simplify=true merges them."
        )
