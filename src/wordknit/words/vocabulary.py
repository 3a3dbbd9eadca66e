"""Deciding which words get a vector."""

import numpy as np

from wordknit.errors import TooLittleTextError
from wordknit.progress import counted, note
from wordknit.settings.words import ChosenSettings
from wordknit.text.characters import is_chinese, simplified
from wordknit.words.model import WordModel
from wordknit.words.phrasing import join_phrases, with_new_phrases
from wordknit.words.stream import WordStream

_COMMON_WORDS = 2_000
_TOLERABLE_DOUBLES = 0.02


def settle_vocabulary(
    stream: WordStream, settings: ChosenSettings, start: WordModel | None
) -> list[list[str]]:
    """Leave in `stream` the words of `start`, then the frequent others. Return the phrases."""
    if len(stream.words) < 2:
        raise TooLittleTextError("The corpus has only one distinct word. Add more text.")
    known = dict.fromkeys(start.vectors.keys if start else [])
    phrases = start.phrases if start else []
    if settings.phrases:
        phrases = with_new_phrases(phrases, stream, settings.min_count, settings.phrase_threshold)
        note(f"words: {counted(len(phrases), 'phrase')} to join")
    if phrases:
        join_phrases(stream, phrases)
    frequent = np.argsort(-stream.counts, kind="stable")
    frequent = frequent[stream.counts[frequent] >= settings.min_count]
    stream.keep(list(known | dict.fromkeys(stream.words[row] for row in frequent.tolist())))
    if np.count_nonzero(stream.counts) < 2:
        raise TooLittleTextError(
            f"Fewer than two words occur {settings.min_count} times or more, so there is nothing "
            "to learn.\nLower words.min_count or add more text."
        )
    if not settings.simplify and not start:
        _remark_on_mixed_scripts(stream.words[:_COMMON_WORDS])
    return phrases


def _remark_on_mixed_scripts(common: list[str]) -> None:
    plain = {word: simplified(word) for word in common if is_chinese(str(word))}
    doubles = [word for word, other in plain.items() if other != word and other in plain]
    if len(doubles) > _TOLERABLE_DOUBLES * len(common):
        note(
            f"words: the text mixes traditional and simplified Chinese, so {doubles[0]} and "
            f"{plain[doubles[0]]} get a vector each. words.simplify=true merges them."
        )
