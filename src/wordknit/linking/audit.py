"""What the linker makes of a corpus, for a person to check."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit.graph import Graph
from wordknit.linking.bulk import Linked
from wordknit.linking.disambiguation.coherence import joined_pairs
from wordknit.linking.linker import Linker, Mention
from wordknit.linking.mentions.units import units_of
from wordknit.text.sentences import sentence_starts

_LISTED = 20
_RIVALS = 4
_NEARBY = 5  # mentions on each side
_FEWEST_TO_SUSPECT = 3
_LONELY = 0.25  # of the usual share of links with a neighbour nearby
_CHARACTERS_FOR_LEFT_OUT = 2_000_000


def audit_linker(linker: Linker, graph: Graph, linked: Iterable[Linked]) -> dict[str, Any]:
    """Return the audit in JSON's types. A link is some words with the entity that they got."""
    numbers: dict[tuple[str, str], int] = {}
    sequence = array("i")  # of links, with -1 between documents
    left_out, totals = Counter[tuple[str, int]](), Counter[str]()
    for document, mentions in linked:
        text = document.text
        for start, end, entity, _, _ in mentions:
            sequence.append(numbers.setdefault((text[start:end], entity), len(numbers)))
        sequence.extend([-1] * _NEARBY)
        if totals["characters"] < _CHARACTERS_FOR_LEFT_OUT:
            left_out.update(_left_out(linker, text, mentions))
        totals.update(_sentence_counts(text, mentions), documents=1, characters=len(text))
    links, order = list(numbers), np.frombuffer(sequence, np.int32)
    counts = np.bincount(order[order >= 0], minlength=len(links))
    rows = np.array([linker.rows[entity] for _, entity in links], np.int64)
    frequent = np.argsort(-counts, kind="stable")
    is_lonely = _is_lonely(order, rows, counts, graph)
    suspects = (own for own in frequent[is_lonely[frequent]] if _looks_everyday(links[own][0]))

    def entry(text: str, row: int, count: int) -> dict[str, Any]:
        return {"text": text, **_entity(linker, row), "count": int(count)}

    def entries(chosen: Iterable[int]) -> list[dict[str, Any]]:
        listed = zip(range(_LISTED), chosen, strict=False)
        return [entry(links[own][0], rows[own], counts[own]) for _, own in listed]

    return {
        **{name: totals[name] for name in ("documents", "sentences")},
        "links": int(counts.sum()),
        "sentences_with_a_link": totals["linked"] / max(totals["sentences"], 1),
        "entities_seen": len(np.unique(rows)) / len(linker.entities),
        "frequent": entries(frequent),
        "ambiguous": _most_ambiguous(linker, links, counts.tolist()),
        "likely_false": entries(suspects),
        "left_out": [entry(*own, count) for own, count in left_out.most_common(_LISTED)],
    }


def linked_share(linker: Linker, texts: Iterable[str]) -> float:
    """Return the share of the sentences that have a link."""
    totals = Counter[str]()
    for text in texts:
        totals.update(_sentence_counts(text, linker.link(text)))
    return totals["linked"] / max(totals["sentences"], 1)


def _sentence_counts(text: str, mentions: list[Mention]) -> dict[str, int]:
    starts = sentence_starts(text)
    linked = {bisect_right(starts, mention.start) for mention in mentions}
    return {"sentences": len(starts), "linked": len(linked)}


def _entity(linker: Linker, row: int) -> dict[str, str]:
    return {"entity": linker.entities[row], "name": linker.names[row]}


def _left_out(linker: Linker, text: str, mentions: list[Mention]) -> list[tuple[str, int]]:
    """Return the names that were too doubtful to link, and lie outside every link."""
    starts = [mention.start for mention in mentions]
    return [
        (text[start:end], reading.entities[0])
        for start, end, reading in linker.dictionary.matches(text)
        if reading.chance < linker.threshold
        and not ((before := bisect_right(starts, end - 1)) and mentions[before - 1].end > start)
    ]


def _most_ambiguous(
    linker: Linker, links: list[tuple[str, str]], counts: list[int]
) -> list[dict[str, Any]]:
    """Rank names by how many of their links would be wrong if the priors were all there is."""
    by_text: dict[str, Counter[int]] = {}
    for (text, entity), count in zip(links, counts, strict=True):
        by_text.setdefault(text, Counter())[linker.rows[entity]] = count
    doubts = {}
    for text, chosen in by_text.items():
        if (reading := linker.dictionary.read(text, False, False)) and len(reading.entities) > 1:
            doubts[text] = chosen.total() * (1 - reading.shares[0])
            chosen.update(dict.fromkeys(reading.entities, 0))
    return [
        {
            "text": text,
            "count": by_text[text].total(),
            "entities": [
                _entity(linker, row) | {"count": count}
                for row, count in by_text[text].most_common(_RIVALS)
            ],
        }
        for text in sorted(doubts, key=doubts.__getitem__, reverse=True)[:_LISTED]
    ]


def _is_lonely(
    order: NDArray[np.int32], rows: NDArray[np.int64], counts: NDArray[np.intp], graph: Graph
) -> NDArray[np.bool_]:
    """Tell which links stand unusually seldom near one of their entity's neighbours."""
    pairs, entities = (
        np.append(joined_pairs(graph), np.iinfo(np.int64).max),
        np.append(rows, -1)[order],
    )
    has_company = np.zeros(len(order), bool)
    for step in range(1, _NEARBY + 1):
        first, second = entities[:-step], entities[step:]
        wanted = np.where(second >= 0, first * len(graph.entities) + second, -1)
        is_joined = pairs[np.searchsorted(pairs, wanted)] == wanted
        has_company[:-step] |= is_joined
        has_company[step:] |= is_joined
    accompanied = np.bincount(order[has_company], minlength=len(counts))
    usual = accompanied.sum() / max(counts.sum(), 1)
    is_lonely: NDArray[np.bool_] = accompanied <= _LONELY * usual * counts
    return is_lonely & (counts >= _FEWEST_TO_SUSPECT)


def _looks_everyday(text: str) -> bool:
    """One word without a capital, two Chinese characters, or two letters."""
    return len(text) <= 2 or (len(units_of(text)) == 1 and text == text.lower())
