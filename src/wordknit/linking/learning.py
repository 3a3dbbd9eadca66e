"""Learning from gold mentions: more aliases, better priors, and what not to link."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from wordknit import store
from wordknit.corpus import Document, LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph, degrees
from wordknit.linking.document_frequency import count_documents
from wordknit.linking.gold import Gold, GoldSpan, Sighting, Use, pooled, with_uses
from wordknit.linking.mentions.casing import is_linkable
from wordknit.linking.mentions.dictionary import Dictionary, dictionary_of
from wordknit.linking.mentions.labels import Label
from wordknit.linking.mentions.units import units_of

_FEWEST_TELLING_USES = 2
_FEWEST_USES_PER_DOCUMENT = 0.25  # of those that have the words; many mark a name only once
_SPREADING_ROUNDS = 20
_MOST_TRUST = 3  # an entity's own sightings, against one for all its neighbours
_PULL_TO_THE_MEAN = 0.02  # in each round, so that far-off evidence fades


def taught_dictionary(
    graph: Graph, labels: list[Label], links: Sequence[LinkedDocument], earlier: Gold
) -> Dictionary:
    """Return a dictionary of the labels, with what `links` teach beyond what is known `earlier`.

    A document counts once. If its text comes again, only the mentions that it has gained count.
    """
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    documents, counted = _merged(links), dict(earlier.documents)
    mention_counts, marked = Counter[tuple[str, int]](), []
    gains: dict[str, set[tuple[int, int]]] = {}
    for digest, document in documents.items():
        old = counted.get(digest, [])
        known = set(old)
        new = [span for span in _spans(document, rows) if span not in known]
        counted[digest], gains[digest] = old + new, {span[:2] for span in new}
        mention_counts.update(_wordings(document, new))
        marked.append((document.text, new))
    uses = earlier.uses + _uses(mention_counts)
    dictionary = dictionary_of(with_uses(labels, uses))
    if not (uses or counted or earlier.sightings):
        return dictionary
    seen = Counter(
        (document.text[start:end], row, is_link)
        for digest, document in documents.items()
        if gains[digest] or digest not in earlier.documents
        for start, end, row, is_link in _sighted(document, dictionary, graph.entities)
        if (start, end) in gains[digest] or digest not in earlier.documents
    )
    sightings = earlier.sightings + [
        Sighting(text, row, times * is_link, times) for (text, row, is_link), times in seen.items()
    ]
    counts, contexts = count_documents(earlier, marked)
    gold = Gold(uses, sightings, _entity_rates(sightings, graph), counted, counts, contexts)
    return Dictionary(dictionary.labels, dictionary.index, frozenset(), gold)


def check_some_are_known(documents: Sequence[LinkedDocument], entities: list[str]) -> None:
    named = [entity for document in documents for *_, entity in document.mentions]
    if named and set(entities).isdisjoint(named):
        raise InputError(
            f"None of the mentions' entities, such as {excerpt(named[0])}, is in the graph.\n"
            f"Give each by the graph's own id, which looks like {excerpt(entities[0])}."
        )


def telling_uses(documents: Callable[[], Iterable[Document]], graph: Graph) -> list[Use]:
    """A corpus marks only some mentions, and not to teach a linker: keep what it often marks."""
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    marked = (_wordings(document, _spans(document, rows)) for document in documents())
    uses = _uses(Counter(chain.from_iterable(marked)))
    dictionary = dictionary_of([Label(use.text, use.entity, 1) for use in uses])
    holders = Counter[str]()
    for document in documents():
        if document.mentions:
            holders.update({match.reading.key for match in dictionary.matches(document.text)})
    return [
        use
        for use, key, total in pooled(uses)
        if total >= max(_FEWEST_TELLING_USES, _FEWEST_USES_PER_DOCUMENT * holders[key])
    ]


def _merged(links: Sequence[LinkedDocument]) -> dict[str, LinkedDocument]:
    """Return one document for each text, by its digest, with the mentions of all its copies."""
    documents: dict[str, LinkedDocument] = {}
    for document in links:
        first = documents.setdefault(digest := store.fingerprint([document.text]), document)
        if first != document:
            documents[digest] = replace(
                first,
                mentions=list(dict.fromkeys([*first.mentions, *document.mentions])),
                unlinked=list(dict.fromkeys([*first.unlinked, *document.unlinked])),
            )
    return documents


def _spans(document: Document, rows: dict[str, int]) -> list[GoldSpan]:
    return [(start, end, rows[key]) for start, end, key in document.mentions if key in rows]


def _wordings(document: Document, spans: list[GoldSpan]) -> list[tuple[str, int]]:
    return [(" ".join(document.text[start:end].split()), row) for start, end, row in spans]


def _uses(counts: Counter[tuple[str, int]]) -> list[Use]:
    return [
        Use(text, row, count)
        for (text, row), count in counts.items()
        if is_linkable(units_of(text))
    ]


def _sighted(
    document: LinkedDocument, dictionary: Dictionary, entities: list[str]
) -> Iterator[tuple[int, int, int, bool]]:
    """A name within a longer mention tells nothing, as the linker would take the longer one."""
    text, gold = document.text, {(start, end): entity for start, end, entity in document.mentions}
    covered = np.zeros(len(text), bool)
    for start, end in [*gold, *document.unlinked]:
        covered[start:end] = True
    for start, end, reading in dictionary.matches(text):
        if (start, end) in gold or not covered[start:end].all():
            rows = {entities[row]: row for row in reading.entities}
            meant = gold.get((start, end), "")
            yield start, end, rows.get(meant, reading.entities[0]), meant in rows


def _entity_rates(sightings: list[Sighting], graph: Graph) -> list[float]:
    """An entity that was seen little takes its link rate from its neighbours in the graph.

    So gold mentions that pass over a few proteins teach the linker to pass over the others.
    Nothing speaks against an entity that has no neighbours.
    """
    size = len(graph.entities)
    rows, links, times = np.array([own[1:] for own in sightings], np.intp).reshape(-1, 3).T
    seen = np.bincount(rows, times, size)
    own, trust = np.bincount(rows, links, size) / np.maximum(seen, 1), np.minimum(seen, _MOST_TRUST)
    mean = own[seen > 0].mean() if sightings else 1.0
    ends, others = graph.rows[:, ::2].ravel(), graph.rows[:, ::-2].ravel()
    neighbours, rates = degrees(graph), np.full(size, mean)
    for _ in range(_SPREADING_ROUNDS):
        sums = np.bincount(ends, rates[others], size)
        around = np.where(neighbours, sums / np.maximum(neighbours, 1), 1)
        rates = (trust * own + around + _PULL_TO_THE_MEAN * (mean - around)) / (trust + 1)
    return [round(rate, 3) for rate in rates.tolist()]
