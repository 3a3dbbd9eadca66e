"""Sentences that show the linker's audit, kept because the report is written without the corpus."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from wordknit.corpus import CheckedCorpus
from wordknit.linking.linker import Linker, Mention
from wordknit.text.characters import well_formed
from wordknit.text.sentences import pieces, sentence_starts

_LISTS = ("frequent", "ambiguous", "likely_false", "left_out")
_ILLUSTRATED = 10  # entries of each list
_SENTENCES = 6
_TEXTS_FOR_SENTENCES = 40
_TRIES = 10  # texts for an entry, so that the search stays short
# In characters:
_OPENING = 2_000_000
_PIECE = 2_000
_LONGEST = 220
_AROUND = 70


def link_examples(
    linker: Linker, audit: Mapping[str, Any], corpus: CheckedCorpus
) -> dict[str, Any]:
    """Return some linked `sentences`, and for each list of the audit an example by its words."""
    sample = list(map(well_formed, corpus.survey.sample))
    examples: dict[str, Any] = {name: {} for name in _LISTS}
    wanted = [(name, entry) for name in _LISTS for entry in audit[name][:_ILLUSTRATED]]
    tries = dict.fromkeys(range(len(wanted)), _TRIES)
    for text in chain(sample, _opening(corpus)):
        for at in [own for own in tries if wanted[own][1]["text"] in text]:
            name, entry = wanted[at]
            if example := _example_in(text, linker, entry, is_linked=name != "left_out"):
                examples[name].setdefault(entry["text"], example)
            tries[at] -= 1
            if example or not tries[at]:
                del tries[at]
        if not tries:
            break
    return {"sentences": _linked_sentences(linker, sample), **examples}


def _opening(corpus: CheckedCorpus) -> Iterator[str]:
    """For the names that the sample lacks."""
    read = 0
    for document in corpus.documents:
        for text in pieces(document.text, _PIECE):
            yield well_formed(text)
            if (read := read + len(text)) >= _OPENING:
                return


def _linked_sentences(linker: Linker, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Take the sentences with the most links, each from another text."""
    best = {}
    for text in texts[:: max(len(texts) // _TEXTS_FOR_SENTENCES, 1)]:
        mentions = linker.link(text)
        short = [
            _excerpt(text, start, stop, mentions)
            for start, stop in _sentences(text)
            if stop - start <= _LONGEST
        ]
        if (richest := max(short, key=_link_count, default=None)) and richest["mentions"]:
            best[richest["text"]] = richest
    return sorted(best.values(), key=_link_count, reverse=True)[:_SENTENCES]


def _example_in(
    text: str, linker: Linker, entry: Mapping[str, Any], is_linked: bool
) -> dict[str, Any] | None:
    mentions = linker.link(text)
    if is_linked:  # an ambiguous name has several entities, and any of them will do
        spans = [own[:2] for own in mentions if entry.get("entity", own.entity) == own.entity]
    else:
        spans = [
            (start, end)
            for start, end, _ in linker.dictionary.matches(text)
            if not any(own.start < end and start < own.end for own in mentions)
        ]
    for start, end in spans:
        if text[start:end] == entry["text"]:
            first = max(own for own, _ in _sentences(text) if own <= start)
            last = min(own for _, own in _sentences(text) if own >= end)
            near, far = _nearest_words(text[:last].rstrip(), first, start, end)
            return _excerpt(text, near, far, mentions) | {
                "focus": [start - near, end - near],
                "is_cut": [near > first, bool(text[far:last].strip())],
            }
    return None


def _nearest_words(text: str, first: int, start: int, end: int) -> tuple[int, int]:
    """Widen a span to `first` and the text's end, or by a few words where those are far."""
    last = len(text)
    if start - first > _AROUND:
        first = max(text.find(" ", start - _AROUND, start) + 1, start - _AROUND)
    if last - end > _AROUND:
        space = text.rfind(" ", end, end + _AROUND)
        last = space if space >= 0 else end + _AROUND
    return first, last


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    return pairwise([*sentence_starts(text), len(text)])


def _excerpt(text: str, first: int, last: int, mentions: list[Mention]) -> dict[str, Any]:
    inside = [
        [own.start - first, own.end - first, own.entity, own.name]
        for own in mentions
        if first <= own.start and own.end <= last
    ]
    return {"text": text[first:last].rstrip(), "mentions": inside}


def _link_count(example: Mapping[str, Any]) -> int:
    return len(example["mentions"])
