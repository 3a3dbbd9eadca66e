"""`train_linker`: a linker from a graph in memory, with no project folder."""

from typing import Any

from wordknit.corpus import Corpus
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.corpora import read_corpus
from wordknit.formats.readers.graphs import as_graph
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.lists import read_overrides
from wordknit.formats.tables.columns import Columns
from wordknit.formats.tables.memory import Rows, look_like_paths, sources_of
from wordknit.graph import Graph
from wordknit.linking import training
from wordknit.linking.candidates.overrides import resolve_overrides, warn_of_idle_blocks
from wordknit.linking.hierarchy import check_hierarchy
from wordknit.linking.model import LinkerModel
from wordknit.linking.supervision.gold_links import check_gold_entities
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.workflows.inputs.corpora import noted, surveyed
from wordknit.workflows.stages.linker import note_taxonomy


def train_linker(
    graph: Graph | Rows,
    *,
    corpus: Corpus | Rows | None = None,
    links: Rows | None = None,
    overrides: Rows | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    encoding: str = "utf-8",
    columns: Columns = None,
    **settings: Any,
) -> LinkerModel:
    """Make the linker that `train` would. Other keywords are `linker.*` settings: `threshold=0.5`.

    For names, aliases, types and descriptions, give the graph that `read_graph` returns.
    """
    asked, seed = LinkerSettings.parse(settings), checked_seed(seed)
    runtime = Runtime.checked(threads, "cpu")
    texts = None if isinstance(corpus, Corpus | None) else sources_of(corpus, look_like_paths)
    own = columns_by_input(columns, {"graph": graph, "corpus": texts}, encoding)
    graph = as_graph(graph, encoding, own["graph"])
    gold = [] if links is None else read_links(links, encoding)
    lines = [] if overrides is None else read_overrides(overrides, encoding)
    check_gold_entities(gold, graph.entities)
    check_hierarchy(asked.hierarchy, graph)
    rules = resolve_overrides(lines, graph)
    if texts:
        corpus = read_corpus(texts, encoding=encoding, columns=own["corpus"])
    checked = noted(surveyed(corpus)) if isinstance(corpus, Corpus) else None

    linker = training.train_linker(graph, checked, gold, rules, asked, seed, runtime).linker
    warn_of_idle_blocks(lines, linker.alias_table)
    note_taxonomy(linker, graph, asked)
    return LinkerModel(linker)
