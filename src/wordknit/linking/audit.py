"""The audit: what the linker makes of a corpus, with example sentences, for a person to check."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, TypeAlias

from wordknit.corpus import CheckedCorpus, Document
from wordknit.linking.candidates.alias_table import Match
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Linked, Mention
from wordknit.linking.parallel import link_documents
from wordknit.text.characters import well_formed
from wordknit.text.sentences import pieces, sentence_starts

_Entity: TypeAlias = tuple[str, str]  # its id and name
_Link: TypeAlias = tuple[str, _Entity]

_LISTS = ("frequent", "ambiguous", "left_out")
_LISTED = 20
_LISTED_CANDIDATES = 4
_ILLUSTRATED = 10  # entries of each list
_SHOWN_SENTENCES = 6
_TEXTS_FOR_SENTENCES = 40
_TRIES = 10  # texts for an entry, so that the search stays short
_CHARACTERS_SEARCHED = 2_000_000  # for names that were left out, and for examples
_PIECE, _LONGEST_SENTENCE, _AROUND = 2_000, 220, 70  # in characters


def audit_linker(linker: Linker, linked: Iterable[Linked]) -> dict[str, Any]:
    """Return the audit in JSON's types. A link is some words with the entity that they got."""
    links, left_out = Counter[_Link](), Counter[_Link]()
    totals = Counter[str]()
    for document, mentions in linked:
        text = document.text
        links.update((text[link.start : link.end], (link.entity, link.name)) for link in mentions)
        if totals["characters"] < _CHARACTERS_SEARCHED:
            for start, end, candidates, _ in _unlinked_matches(linker, text, mentions):
                left_out[text[start:end], _entity(linker, candidates.entities[0])] += 1
        totals.update(_sentence_counts(text, mentions), documents=1, characters=len(text))

    def entries(counts: Counter[_Link]) -> list[dict[str, Any]]:
        return [
            {"text": text, "entity": entity, "name": name, "count": count}
            for (text, (entity, name)), count in counts.most_common(_LISTED)
        ]

    return {
        **{name: totals[name] for name in ("documents", "sentences")},
        "links": links.total(),
        "sentences_with_a_link": totals["linked"] / max(totals["sentences"], 1),
        "entities_seen": len({entity for _, entity in links}) / len(linker.entities),
        "frequent": entries(links),
        "ambiguous": _most_ambiguous(linker, links),
        "left_out": entries(left_out),
    }


def linked_share(linker: Linker, texts: Iterable[str]) -> float:
    """Return the share of the sentences that have a link."""
    totals = Counter[str]()
    for document, mentions in link_documents(linker, map(Document, texts), 1):
        totals.update(_sentence_counts(document.text, mentions))
    return totals["linked"] / max(totals["sentences"], 1)


def _sentence_counts(text: str, mentions: list[Mention]) -> dict[str, int]:
    starts = sentence_starts(text)
    linked = {bisect_right(starts, mention.start) for mention in mentions}
    return {"sentences": len(starts), "linked": len(linked)}


def _entity(linker: Linker, row: int) -> _Entity:
    return linker.entities[row], linker.names[row]


def _unlinked_matches(linker: Linker, text: str, mentions: list[Mention]) -> Iterator[Match]:
    """Yield the matches that lie outside every link."""
    starts = [mention.start for mention in mentions]
    for match in linker.alias_table.matches(text):
        before = bisect_right(starts, match.end - 1)
        if not before or mentions[before - 1].end <= match.start:
            yield match


def _most_ambiguous(linker: Linker, links: Counter[_Link]) -> list[dict[str, Any]]:
    """Rank names by how many of their links would be wrong if the priors were all there is."""
    by_text: dict[str, Counter[_Entity]] = {}
    for (text, entity), count in links.items():
        by_text.setdefault(text, Counter())[entity] = count
    doubts = {}
    for text, chosen in by_text.items():
        if (found := linker.alias_table.candidates(text, False, False)) and len(found.entities) > 1:
            doubts[text] = chosen.total() * (1 - found.priors[0])
            chosen.update({_entity(linker, row): 0 for row in found.entities})
    return [
        {
            "text": text,
            "count": by_text[text].total(),
            "entities": [
                {"entity": entity, "name": name, "count": count}
                for (entity, name), count in by_text[text].most_common(_LISTED_CANDIDATES)
            ],
        }
        for text in sorted(doubts, key=doubts.__getitem__, reverse=True)[:_LISTED]
    ]


def audit_examples(
    linker: Linker, audit: Mapping[str, Any], corpus: CheckedCorpus
) -> dict[str, Any]:
    """Return some linked `sentences`, and for each list of the audit an example by its words.

    They are saved with the linker, because the report is written without the corpus.
    """
    sample = list(map(well_formed, corpus.survey.sample))
    examples: dict[str, Any] = {name: {} for name in _LISTS}
    wanted = [(name, entry) for name in _LISTS for entry in audit[name][:_ILLUSTRATED]]
    tries = dict.fromkeys(range(len(wanted)), _TRIES)
    for text in chain(sample, _opening(corpus)):
        for at in [at for at in tries if wanted[at][1]["text"] in text]:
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
    """Yield the corpus's first texts, for the names that the sample lacks."""
    read = 0
    for document in corpus.documents:
        for text in pieces(document.text, _PIECE):
            yield well_formed(text)
            if (read := read + len(text)) >= _CHARACTERS_SEARCHED:
                return


def _linked_sentences(linker: Linker, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Take the sentences with the most links, each from another text."""
    best = {}
    for text in texts[:: max(len(texts) // _TEXTS_FOR_SENTENCES, 1)]:
        mentions = linker.link(text)
        short = [
            _excerpt(text, start, stop, mentions)
            for start, stop in pairwise([*sentence_starts(text), len(text)])
            if stop - start <= _LONGEST_SENTENCE
        ]
        richest = max(short, key=lambda excerpt: len(excerpt["mentions"]), default=None)
        if richest and richest["mentions"]:
            best[richest["text"]] = richest
    return sorted(best.values(), key=lambda excerpt: -len(excerpt["mentions"]))[:_SHOWN_SENTENCES]


def _example_in(
    text: str, linker: Linker, entry: Mapping[str, Any], is_linked: bool
) -> dict[str, Any] | None:
    mentions = linker.link(text)
    if is_linked:  # an ambiguous name has several entities, and any of them will do
        spans = [link[:2] for link in mentions if entry.get("entity", link.entity) == link.entity]
    else:
        spans = [match[:2] for match in _unlinked_matches(linker, text, mentions)]
    for start, end in spans:
        if text[start:end] == entry["text"]:
            edges = [*sentence_starts(text), len(text)]
            first, last = edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]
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


def _excerpt(text: str, first: int, last: int, mentions: list[Mention]) -> dict[str, Any]:
    inside = [
        [start - first, end - first, entity, name]
        for start, end, entity, name, *_ in mentions
        if first <= start and end <= last
    ]
    return {"text": text[first:last].rstrip(), "mentions": inside}
