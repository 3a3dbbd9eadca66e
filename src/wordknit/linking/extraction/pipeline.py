"""Graph extraction: find names, merge their variants, link them, and join those that co-occur."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from wordknit.corpus import Corpus, Document
from wordknit.errors import excerpt
from wordknit.formats.graphs.extracted import Extracted, as_cell
from wordknit.graph import Graph
from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import weighted_aliases
from wordknit.linking.extraction import ner
from wordknit.linking.extraction.cooccurrence import UNLABELLED, find_edges
from wordknit.linking.extraction.variants import merge_variants
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Mention
from wordknit.linking.parallel import link_documents
from wordknit.progress import Bar, counted, note, warn
from wordknit.settings.words import default_min_count

_HIGHEST_DEFAULT_EDGE_COUNT = 3


def extract_edges(
    corpus: Corpus,
    cores: int,
    source: Callable[[], Counter[str]] | list[str] | None = None,
    min_count: int | None = None,
) -> Extracted:
    """`source` lists the names, or counts them with a model. Without it, rules find them."""

    def texts(title: str) -> Iterator[str]:
        with Bar(f"extract: {title}", "documents") as bar:
            for document in corpus:
                yield document.text
                bar.advance(1)

    counts = ner.count_words(texts("counting words"))
    least = min_count or default_min_count(counts.size)
    if isinstance(source, list):
        names: dict[str, list[str]] = {name: [] for name in source}
        if cut := next((name for name in source if as_cell(name)[:1] != name[:1]), None):
            warn(
                f"{excerpt(cut)} is written as {excerpt(as_cell(cut))}, since a spreadsheet "
                "would take its opening for a formula."
            )
    elif source:  # a model may have read a sample alone, and pairing will weed out the rare
        names = merge_variants(source(), counts, 1)
    else:
        names = merge_variants(_find_by_rules(texts, counts, least), counts, least)
    names = {as_cell(name): others for name, others in names.items() if as_cell(name)}
    note(f"extract: {counted(len(names), 'name')} to pair (min_count {least})")
    if len(names) < 2:
        return Extracted([], [])
    keeps_case = not (isinstance(source, list) or counts.is_uncased())
    linked = _linked(texts("pairing names"), names, keeps_case, cores)
    least_for_edges = min_count or min(least, _HIGHEST_DEFAULT_EDGE_COUNT)
    edges = find_edges(linked, texts("taking examples"), least_for_edges)
    joined = dict.fromkeys(name for edge in edges for name in (edge.head, edge.tail))
    labelled = sum(edge.relation != UNLABELLED for edge in edges)
    note(
        f"extract: {counted(len(edges), 'edge')} among {counted(len(joined), 'entity', 'entities')}"
        f", {labelled:,} of them labelled by their connecting words"
    )
    return Extracted(edges, [(name, other) for name in joined for other in names[name]])


def _find_by_rules(
    texts: Callable[[str], Iterable[str]], counts: ner.WordCounts, min_count: int
) -> Counter[str]:
    if counts.is_uncased():
        note("extract: the text has hardly any capitals, so recurring phrases stand in for names")
        names = ner.collocations(texts("finding phrases"), min_count)
    else:
        names = ner.capitalised_names(texts("finding names"), counts)
    return names + ner.chinese_names(texts("tagging")) if counts.chinese_characters else names


def _linked(
    texts: Iterable[str], names: dict[str, list[str]], keeps_case: bool, cores: int
) -> Iterator[tuple[str, list[Mention]]]:
    aliases = [(name, other) for name, others in names.items() for other in others]
    graph = Graph(((name, "", name) for name in names), {name: name for name in names}, aliases)
    entries = weighted_aliases(graph)
    linker = Linker(graph.entities, graph.entities, entries, AliasTable.build(entries))
    for document, mentions in link_documents(linker, map(Document, texts), cores):
        text = document.text
        if keeps_case:
            mentions = [
                mention
                for mention in mentions
                if not text[mention.start : mention.end].islower() or mention.name.islower()
            ]
        yield text, mentions
