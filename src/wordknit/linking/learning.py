"""Learning from gold mentions: more aliases, better priors, and what not to link."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from wordknit.corpus import Document, LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph, degrees
from wordknit.linking.casing import is_linkable
from wordknit.linking.dictionary import Dictionary, dictionary_of
from wordknit.linking.gold import Gold, Sighting, Use, pooled
from wordknit.linking.labels import Label
from wordknit.linking.units import units_of

_FEWEST_TELLING_USES = 2
_FEWEST_USES_PER_DOCUMENT = 0.25  # of those that have the words; many mark a name only once
_SPREADING_ROUNDS = 20
_MOST_TRUST = 3  # an entity's own sightings, against one for all its neighbours
_PULL_TO_THE_MEAN = 0.02  # in each round, so that far-off evidence fades


def learn_gold(
    graph: Graph,
    dictionary: Dictionary,
    uses: list[Use],
    documents: Iterable[LinkedDocument],
    earlier: Gold | None,
) -> Gold:
    """Count how often each name is a mention, in documents where all mentions are marked."""
    seen = Counter(
        own for document in documents for own in _sighted(document, dictionary, graph.entities)
    )
    sightings = (earlier.sightings if earlier else []) + [
        Sighting(text, row, times * is_link, times) for (text, row, is_link), times in seen.items()
    ]
    return Gold(uses, sightings, _entity_rates(sightings, graph))


def check_some_are_known(documents: Sequence[LinkedDocument], entities: list[str]) -> None:
    named = [entity for document in documents for *_, entity in document.mentions]
    if named and set(entities).isdisjoint(named):
        raise InputError(
            f"None of the mentions' entities, such as {excerpt(named[0])}, is in the graph.\n"
            f"Give each by the graph's own id, which looks like {excerpt(entities[0])}."
        )


def uses_in(documents: Iterable[Document], entities: list[str]) -> list[Use]:
    rows = {entity: row for row, entity in enumerate(entities)}
    counts = Counter(
        (" ".join(document.text[start:end].split()), rows[entity])
        for document in documents
        for start, end, entity in document.mentions
        if entity in rows
    )
    return [
        Use(text, row, count)
        for (text, row), count in counts.items()
        if is_linkable(units_of(text))
    ]


def telling_uses(documents: Callable[[], Iterable[Document]], graph: Graph) -> list[Use]:
    """A corpus marks only some mentions, and not to teach a linker: keep what it often marks."""
    uses = uses_in(documents(), graph.entities)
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


def _sighted(
    document: LinkedDocument, dictionary: Dictionary, entities: list[str]
) -> Iterator[tuple[str, int, bool]]:
    """A name within a longer mention tells nothing, as the linker would take the longer one."""
    text, gold = document.text, {(start, end): entity for start, end, entity in document.mentions}
    covered = np.zeros(len(text), bool)
    for start, end in [*gold, *document.unlinked]:
        covered[start:end] = True
    for start, end, reading in dictionary.matches(text):
        if (start, end) in gold or not covered[start:end].all():
            rows = {entities[row]: row for row in reading.entities}
            meant = gold.get((start, end), "")
            yield text[start:end], rows.get(meant, reading.entities[0]), meant in rows


def _entity_rates(sightings: list[Sighting], graph: Graph) -> list[float]:
    """An entity that was seen little takes its link rate from its neighbours in the graph.

    So gold mentions that pass over a few proteins teach the linker to pass over the others.
    """
    size = len(graph.entities)
    rows, links, times = np.array([own[1:] for own in sightings], np.intp).reshape(-1, 3).T
    seen = np.bincount(rows, times, size)
    own, trust = np.bincount(rows, links, size) / np.maximum(seen, 1), np.minimum(seen, _MOST_TRUST)
    mean = own[seen > 0].mean() if sightings else 1.0
    ends, others = graph.rows[:, ::2].ravel(), graph.rows[:, ::-2].ravel()
    neighbours, rates = np.maximum(degrees(graph), 1), np.full(size, mean)
    for _ in range(_SPREADING_ROUNDS):
        around = np.bincount(ends, rates[others], size) / neighbours
        rates = (trust * own + around + _PULL_TO_THE_MEAN * (mean - around)) / (trust + 1)
    return [round(rate, 3) for rate in rates.tolist()]
