"""From a corpus to edges and aliases."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from wordknit.corpus import Corpus, Document
from wordknit.errors import excerpt
from wordknit.formats.graphs.extracted import Extracted, as_cell
from wordknit.graph import Graph
from wordknit.linking.bulk import link_documents
from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.extraction.capitals import capitalised_names
from wordknit.linking.extraction.census import Census, take_census
from wordknit.linking.extraction.chinese import chinese_names
from wordknit.linking.extraction.edges import UNLABELLED, find_edges
from wordknit.linking.extraction.variants import merged
from wordknit.linking.linker import Linker, Mention
from wordknit.linking.mentions.dictionary import dictionary_of
from wordknit.linking.mentions.labels import labels_of
from wordknit.progress import Bar, counted, note, warn
from wordknit.settings.words import default_min_count

#: Counts the names in a corpus.
Finder: TypeAlias = Callable[[], Counter[str]]

_MOST_ASKED_OF_AN_EDGE = 3


def extract_edges(
    corpus: Corpus,
    cores: int,
    source: Finder | list[str] | None = None,
    min_count: int | None = None,
) -> Extracted:
    """Take the names from `source`, or find them without a model."""

    def texts(title: str) -> Iterator[str]:
        with Bar(f"extract: {title}", "documents") as bar:
            for document in corpus:
                yield document.text
                bar.advance(1)

    census = take_census(texts("counting words"))
    least = min_count or default_min_count(census.size)
    if isinstance(source, list):
        names: dict[str, list[str]] = {name: [] for name in source}
    elif source:  # a model may have read a sample alone, and pairing will weed out the rare
        names = merged(source(), census, 1)
    else:
        names = merged(_found_without_a_model(texts, census, least), census, least)
    if isinstance(source, list) and (cut := [own for own in source if as_cell(own)[:1] != own[:1]]):
        warn(
            f"{excerpt(cut[0])} is written as {excerpt(as_cell(cut[0]))}, since a spreadsheet "
            "would take its opening for a formula."
        )
    names = {as_cell(name): others for name, others in names.items() if as_cell(name)}
    note(f"extract: {counted(len(names), 'name')} to pair (min_count {least})")
    if len(names) < 2:
        return Extracted([], [])
    keeps_case = not (isinstance(source, list) or census.is_uncased())
    linked = _linked(texts("pairing names"), names, keeps_case, cores)
    asked = min_count or min(least, _MOST_ASKED_OF_AN_EDGE)
    edges = find_edges(linked, texts("taking examples"), asked)
    joined = dict.fromkeys(name for edge in edges for name in (edge.head, edge.tail))
    labelled = sum(edge.relation != UNLABELLED for edge in edges)
    note(
        f"extract: {counted(len(edges), 'edge')} among {counted(len(joined), 'entity', 'entities')}"
        f", {labelled:,} of them labelled by their connecting words"
    )
    return Extracted(edges, [(name, other) for name in joined for other in names[name]])


def _found_without_a_model(
    texts: Callable[[str], Iterable[str]], census: Census, min_count: int
) -> Counter[str]:
    if census.is_uncased():
        from wordknit.linking.extraction.phrases import recurring_phrases

        note("extract: the text has hardly any capitals, so recurring phrases stand in for names")
        names = recurring_phrases(texts("finding phrases"), min_count)
    else:
        names = capitalised_names(texts("finding names"), census)
    return names + chinese_names(texts("tagging")) if census.chinese_characters else names


def _linked(
    texts: Iterable[str], names: dict[str, list[str]], keeps_case: bool, cores: int
) -> Iterator[tuple[str, list[Mention]]]:
    aliases = [(name, other) for name, others in names.items() for other in others]
    graph = Graph(((name, "", name) for name in names), {name: name for name in names}, aliases)
    labels = labels_of(graph)
    linker = Linker(
        graph.entities, graph.entities, labels, dictionary_of(labels), Chooser(None, None)
    )
    for document, mentions in link_documents(linker, map(Document, texts), cores):
        text = document.text
        if keeps_case:
            mentions = [
                own
                for own in mentions
                if not text[own.start : own.end].islower() or own.name.islower()
            ]
        yield text, mentions
