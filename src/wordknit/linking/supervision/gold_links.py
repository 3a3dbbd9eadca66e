"""Supervision from gold links: more aliases, commonness priors and link probabilities."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from wordknit import store
from wordknit.corpus import Document, LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph, degrees, entity_rows
from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import (
    Alias,
    AliasCount,
    Aliases,
    pooled,
    with_gold_aliases,
)
from wordknit.linking.candidates.gold import GoldSpan, GoldStatistics, LinkCount
from wordknit.linking.mentions.surface_forms import is_linkable
from wordknit.linking.mentions.tokens import match_key, tokens_of
from wordknit.linking.mentions.word_counts import count_words
from wordknit.linking.supervision.document_frequency import count_documents

_FEWEST_ANCHORS = 2
_FEWEST_ANCHORS_PER_DOCUMENT = 0.25  # of those that have the words; many mark a name only once
_PROPAGATION_ROUNDS = 20
_MOST_TRUST = 3  # an entity's occurrences, against one for all its neighbours
_PULL_TO_THE_MEAN = 0.02  # in each round, so that far-off evidence fades


def learn_alias_table(
    graph: Graph, aliases: Aliases, links: Sequence[LinkedDocument], earlier: GoldStatistics
) -> AliasTable:
    """Return a table of the aliases, with the counts of `links` added to the `earlier` ones.

    A document counts once. If its text comes again, only the mentions that it has gained count.
    """
    rows = entity_rows(graph) if links else {}
    documents, counted, gained = _merge_copies(links), dict(earlier.documents), {}
    for digest, document in documents.items():
        known = set(old := counted.get(digest, []))
        gained[digest] = [span for span in _gold_spans(document, rows) if span not in known]
        counted[digest] = old + gained[digest]
    marked = [(document.text, gained[digest]) for digest, document in documents.items()]
    alias_counts = earlier.alias_counts + _count_aliases(marked)
    table = AliasTable.build(with_gold_aliases(aliases, alias_counts))
    if not (alias_counts or counted or earlier.link_counts):
        return table

    occurrences = Counter[tuple[str, int, bool]]()
    for digest, document in documents.items():
        is_new, spans = digest not in earlier.documents, {span[:2] for span in gained[digest]}
        if is_new or spans:
            for start, end, row, is_link in _judge_matches(document, table, graph.entities):
                if is_new or (start, end) in spans:
                    occurrences[document.text[start:end], row, is_link] += 1
    link_counts = earlier.link_counts + [
        LinkCount(text, row, count * is_link, count)
        for (text, row, is_link), count in occurrences.items()
    ]
    rates, frequencies = _entity_link_rates(link_counts, graph), count_documents(earlier, marked)
    new = (read for digest, read in documents.items() if digest not in earlier.documents)
    texts = ((read.text, [mention[:2] for mention in read.mentions]) for read in new)
    words = count_words(table.trie, texts, earlier.words)
    gold = GoldStatistics(alias_counts, link_counts, rates, counted, *frequencies, words)
    return replace(table, gold=gold)


def uncounted(links: Sequence[LinkedDocument], earlier: GoldStatistics) -> list[LinkedDocument]:
    """Return one copy of each document that `earlier` has not counted."""
    return [one for digest, one in _merge_copies(links).items() if digest not in earlier.documents]


def check_gold_entities(documents: Sequence[LinkedDocument], entities: Sequence[str]) -> None:
    named = [entity for document in documents for *_, entity in document.mentions]
    if named and set(entities).isdisjoint(named):
        raise InputError(
            f"None of the mentions' entities, such as {excerpt(named[0])}, is in the graph.\n"
            f"Give each by the graph's own id, which looks like {excerpt(entities[0])}."
        )


def frequent_anchors(documents: Callable[[], Iterable[Document]], graph: Graph) -> list[AliasCount]:
    """Count a corpus's anchor texts. It marks only some mentions, so keep what it often marks."""
    rows = entity_rows(graph)
    counts = _count_aliases((read.text, _gold_spans(read, rows)) for read in documents())
    table = AliasTable.build([Alias(text, row, 1) for text, row, _ in counts])
    frequency = Counter[str]()  # in documents
    for document in documents():
        if document.mentions:
            frequency.update({match.candidates.key for match in table.matches(document.text)})
    return [
        count
        for count, total in pooled(counts)
        if total >= _FEWEST_ANCHORS
        and total >= _FEWEST_ANCHORS_PER_DOCUMENT * frequency[match_key(count.text)]
    ]


def _merge_copies(links: Sequence[LinkedDocument]) -> dict[str, LinkedDocument]:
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


def _gold_spans(document: Document, rows: dict[str, int]) -> list[GoldSpan]:
    return [(start, end, rows[key]) for start, end, key in document.mentions if key in rows]


def _count_aliases(marked: Iterable[tuple[str, list[GoldSpan]]]) -> list[AliasCount]:
    counts = Counter(
        (" ".join(text[start:end].split()), row)
        for text, spans in marked
        for start, end, row in spans
    )
    return [AliasCount(*key, n) for key, n in counts.items() if is_linkable(tokens_of(key[0]))]


def _judge_matches(
    document: LinkedDocument, table: AliasTable, entities: list[str]
) -> Iterator[tuple[int, int, int, bool]]:
    """Yield each match's span and entity, and whether it is a gold link."""
    text, gold = document.text, {(start, end): entity for start, end, entity in document.mentions}
    covered = np.zeros(len(text), bool)
    for start, end in [*gold, *document.unlinked]:
        covered[start:end] = True
    for start, end, candidates, _ in table.matches(text):
        # A name within a longer mention tells nothing, as the linker would take the longer one.
        if (start, end) in gold or not covered[start:end].all():
            rows = {entities[row]: row for row in candidates.entities}
            meant = gold.get((start, end), "")
            yield start, end, rows.get(meant, candidates.entities[0]), meant in rows


def _entity_link_rates(counts: list[LinkCount], graph: Graph) -> list[float]:
    """Label propagation: an entity that was seen little takes its link rate from its neighbours.

    So gold mentions that pass over a few proteins teach the linker to pass over the others.
    Nothing speaks against an entity that has no neighbours.
    """
    size = len(graph.entities)
    rows, links, occurrences = np.array([count[1:] for count in counts], np.intp).reshape(-1, 3).T
    seen = np.bincount(rows, occurrences, size)
    observed = np.bincount(rows, links, size) / np.maximum(seen, 1)
    mean, trust = observed[seen > 0].mean() if counts else 1.0, np.minimum(seen, _MOST_TRUST)
    ends, others = graph.rows[:, ::2].ravel(), graph.rows[:, ::-2].ravel()
    neighbours, rates = degrees(graph), np.full(size, mean)
    for _ in range(_PROPAGATION_ROUNDS):
        sums = np.bincount(ends, rates[others], size)
        around = np.where(neighbours, sums / np.maximum(neighbours, 1), 1)
        rates = (trust * observed + around + _PULL_TO_THE_MEAN * (mean - around)) / (trust + 1)
    return [round(rate, 3) for rate in rates.tolist()]
