"""Distant supervision: a corpus's surest exact matches show what its mentions look like."""

from collections.abc import Iterable
from dataclasses import replace

from wordknit.linking.detection import MentionDetector
from wordknit.linking.mentions.spans import SURE_SCORE
from wordknit.linking.mentions.word_counts import WordCounts, count_words
from wordknit.runtime.batches import batches_of

_CHARACTERS_AT_ONCE = 1_000  # for a shorter text, the calls cost more than its words
_FEWEST_OCCURRENCES = 3


def count_corpus_words(detector: MentionDetector, texts: Iterable[str]) -> WordCounts:
    exact = replace(detector, lookup=None)
    joined = map("\n\n".join, batches_of(texts, len, _CHARACTERS_AT_ONCE))
    marked = ((text, [match[:2] for match in exact.detect(text, SURE_SCORE)]) for text in joined)
    return count_words(detector.table.trie, marked, {}, _FEWEST_OCCURRENCES)
