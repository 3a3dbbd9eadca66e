"""Reading and checking all of a run's files before any training starts."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from wordknit.corpus import CheckedCorpus, Corpus, LinkedDocument, survey_corpus
from wordknit.errors import SettingsError
from wordknit.formats.columns import GRAPH_FROM_NAMES
from wordknit.formats.corpora import WikiCorpus, read_corpus
from wordknit.formats.graphs import GivenLabels, Rows, as_graph, read_graph
from wordknit.formats.imported import graph_of_keys, matched
from wordknit.formats.lines import PathLike, Paths
from wordknit.formats.links import read_links
from wordknit.formats.mediawiki import Wiki
from wordknit.formats.overrides import OverrideLine
from wordknit.formats.vector_files import read_vectors
from wordknit.graph import Graph, graph_fingerprint
from wordknit.progress import counted, note
from wordknit.settings.corpus import CorpusSettings
from wordknit.vectors import Vectors


@dataclass(frozen=True)
class CheckedGraph:
    graph: Graph
    fingerprint: str
    valid_triples: Graph | None = None
    links: Sequence[LinkedDocument] = ()
    overrides: Sequence[OverrideLine] = ()
    is_extracted: bool = False
    vectors: Vectors | None = None  # from elsewhere, a row for each of its entities


@dataclass(frozen=True)
class Inputs:
    corpus: CheckedCorpus | None
    graph: CheckedGraph | None


def as_corpus(
    source: Corpus | Paths,
    settings: CorpusSettings,
    encoding: str,
    columns: Mapping[str, str] | None,
) -> Corpus:
    if isinstance(source, Corpus):
        return source
    return read_corpus(source, document=settings.document, encoding=encoding, columns=columns)


def for_many_passes(
    corpus: Corpus | None, cores: int, makes_graph: bool = False
) -> AbstractContextManager[None]:
    """A wiki's markup takes a hundred times as long to read as text."""
    if isinstance(corpus, WikiCorpus):
        return corpus.wiki.parsed_once(cores, makes_graph)
    return nullcontext()


def checked_corpus(source: Corpus) -> CheckedCorpus:
    survey = survey_corpus(source)
    note(
        f"corpus: {counted(survey.documents, 'document')}, "
        f"{counted(survey.characters, 'character')}"
    )
    return CheckedCorpus(source, survey)


def corpus_sizes(corpus: CheckedCorpus) -> dict[str, int]:
    return {"documents": corpus.survey.documents, "characters": corpus.survey.characters}


@dataclass(frozen=True)
class GraphSources:
    """What a run is given beside its corpus."""

    graph: Graph | Rows | Wiki | None
    names: Rows | None
    aliases: Rows | None
    entity_vectors: Vectors | PathLike | None
    valid_triples: Graph | Rows | None
    links: Paths | None


def open_graph(
    given: GraphSources, language: str, encoding: str, columns: Mapping[str, str] | None
) -> CheckedGraph | None:
    _check_combination(given)
    graph, table = given.graph, given.entity_vectors
    if not isinstance(graph, Graph | None):
        labels: dict[str, Any] = {"names": given.names, "aliases": given.aliases}
        graph = read_graph(graph, **labels, language=language, encoding=encoding, columns=columns)
    if table is not None:
        table = table if isinstance(table, Vectors) else read_vectors(table, encoding=encoding)
        if graph is None:
            graph = graph_of_keys(table, GivenLabels(given.names, given.aliases, encoding, columns))
        graph, table = matched(graph, table)
    if graph is None:
        return None
    valid, links = given.valid_triples, given.links
    if given.graph is not None:
        _note_sizes(graph)
    return CheckedGraph(
        graph,
        graph_fingerprint(graph),
        valid_triples=None if valid is None else as_graph(valid, encoding, columns),
        links=() if links is None else read_links(links, encoding),
        vectors=table,
    )


def _check_combination(given: GraphSources) -> None:
    has_entities = given.graph is not None or given.entity_vectors is not None
    has_labels = given.names is not None or given.aliases is not None
    if has_labels and (not has_entities or isinstance(given.graph, Graph)):
        raise SettingsError(
            "--names and --aliases describe a graph's file. Give it with --graph.\n"
            f"{GRAPH_FROM_NAMES}"
        )
    if given.valid_triples is not None and given.entity_vectors is not None:
        raise SettingsError("--valid-triples judges a training, and --entity-vectors need none.")
    if given.valid_triples is not None and not has_entities:
        raise SettingsError("--valid-triples judges the training on a graph. Give it with --graph.")
    if given.links is not None and not has_entities:
        raise SettingsError(
            "--links teaches the linker of a graph. Give it with --graph.\n"
            "A graph that train has extracted is DIR/extracted/graph.tsv."
        )


def checked_graph(graph: Graph) -> CheckedGraph:
    _note_sizes(graph)
    return CheckedGraph(graph, graph_fingerprint(graph))


def _note_sizes(graph: Graph) -> None:
    note(
        f"graph: {counted(len(graph), 'triple')}, "
        f"{counted(len(graph.entities), 'entity', 'entities')}, "
        f"{counted(len(graph.relations), 'relation')}, "
        f"{counted(len(graph.aliases), 'alias', 'aliases')}"
    )
