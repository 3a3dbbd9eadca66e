"""Reading and checking all of a run's files before any training starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wordknit.corpus import CheckedCorpus, Corpus, LinkedDocument, survey_corpus
from wordknit.errors import SettingsError
from wordknit.formats.columns import GRAPH_FROM_NAMES
from wordknit.formats.corpora import read_corpus
from wordknit.formats.graphs import as_graph, read_graph
from wordknit.formats.lines import PathLike, Paths
from wordknit.formats.links import read_links
from wordknit.formats.overrides import OverrideLine
from wordknit.graph import Graph, graph_fingerprint
from wordknit.progress import counted, note
from wordknit.settings.corpus import CorpusSettings


@dataclass(frozen=True)
class CheckedGraph:
    graph: Graph
    fingerprint: str
    valid_triples: Graph | None = None
    links: Sequence[LinkedDocument] = ()
    overrides: Sequence[OverrideLine] = ()
    is_extracted: bool = False


@dataclass(frozen=True)
class Inputs:
    corpus: CheckedCorpus | None
    graph: CheckedGraph | None


def open_corpus(
    source: Corpus | Paths,
    settings: CorpusSettings,
    encoding: str,
    columns: Mapping[str, str] | None,
) -> CheckedCorpus:
    if not isinstance(source, Corpus):
        source = read_corpus(source, document=settings.document, encoding=encoding, columns=columns)
    survey = survey_corpus(source)
    note(
        f"corpus: {counted(survey.documents, 'document')}, "
        f"{counted(survey.characters, 'character')}"
    )
    return CheckedCorpus(source, survey)


def open_graph(
    source: Graph | Paths | None,
    names: PathLike | None,
    aliases: PathLike | None,
    valid_triples: Graph | Paths | None,
    links: Paths | None,
    encoding: str,
    columns: Mapping[str, str] | None,
) -> CheckedGraph | None:
    if (names or aliases) and (source is None or isinstance(source, Graph)):
        raise SettingsError(
            "--names and --aliases describe a graph's file. Give it with --graph.\n"
            f"{GRAPH_FROM_NAMES}"
        )
    if source is None and valid_triples is not None:
        raise SettingsError("--valid-triples judges the training on a graph. Give it with --graph.")
    if source is None and links is not None:
        raise SettingsError(
            "--links teaches the linker of a graph. Give it with --graph.\n"
            "A graph that train has extracted is DIR/extracted/graph.tsv."
        )
    if source is None:
        return None
    if not isinstance(source, Graph):
        source = read_graph(
            source, names=names, aliases=aliases, encoding=encoding, columns=columns
        )
    return replace(
        checked_graph(source),
        valid_triples=None if valid_triples is None else as_graph(valid_triples, encoding, columns),
        links=() if links is None else read_links(links, encoding),
    )


def checked_graph(graph: Graph) -> CheckedGraph:
    note(
        f"graph: {counted(len(graph), 'triple')}, "
        f"{counted(len(graph.entities), 'entity', 'entities')}, "
        f"{counted(len(graph.relations), 'relation')}, "
        f"{counted(len(graph.aliases), 'alias', 'aliases')}"
    )
    return CheckedGraph(graph, graph_fingerprint(graph))
