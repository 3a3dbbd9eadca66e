"""Distant supervision: a corpus's surest exact matches show what its mentions look like."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wordknit.linking.detection import MentionDetector
from wordknit.linking.mentions.spans import SURE_SCORE
from wordknit.linking.mentions.word_counts import Marked, WordCounts, count_words
from wordknit.runtime.batches import batches_of

_CHARACTERS_AT_ONCE = 50_000
_SHORTEST_TEXT = 1_000  # for a shorter one, counting costs more calls than it has words
_FEWEST_OCCURRENCES = 3


def count_corpus_words(detector: MentionDetector, texts: Iterable[str]) -> WordCounts:
    marked = _sure_spans(replace(detector, lookup=None), texts)
    return count_words(detector.table.trie, marked, {}, _FEWEST_OCCURRENCES)


def _sure_spans(detector: MentionDetector, texts: Iterable[str]) -> Iterator[Marked]:
    joined = map("\n\n".join, batches_of(texts, len, _SHORTEST_TEXT))
    for batch in batches_of(joined, len, _CHARACTERS_AT_ONCE):
        for text, matches in zip(
            batch, detector.detect(detector.scan(batch), SURE_SCORE), strict=True
        ):
            yield text, [match[:2] for match in matches]
