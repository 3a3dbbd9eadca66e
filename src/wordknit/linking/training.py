"""Training a linker on a graph, a corpus and gold links, and updating it for a changed graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from threadpoolctl import threadpool_limits

from wordknit.checkpoint import Resumable
from wordknit.corpus import CheckedCorpus, Document, LinkedDocument
from wordknit.graph import Graph, entity_names
from wordknit.linking.audit import audit_linker
from wordknit.linking.candidates.aliases import Aliases, bare_numbers, weighted_aliases
from wordknit.linking.candidates.gold import GoldStatistics
from wordknit.linking.candidates.overrides import BLOCKED, Override, Overrides
from wordknit.linking.descriptions import Descriptions
from wordknit.linking.detection import MentionDetector
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.linker import Linker
from wordknit.linking.parallel import link_across_cluster
from wordknit.linking.supervision.common_words import find_common_words
from wordknit.linking.supervision.distant import count_corpus_words
from wordknit.linking.supervision.fine_tuning import FEWEST_MENTIONS, fine_tuned
from wordknit.linking.supervision.gold_links import frequent_anchors, learn_alias_table, uncounted
from wordknit.linking.taxonomy import Taxonomy
from wordknit.progress import Bar, counted, note, warn
from wordknit.runtime.budget import allowance, share_of_the_rest
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings

if TYPE_CHECKING:
    from wordknit.linking.lookup.index import Lookup

CHARACTERS_FOR_COUNTS = 10_000_000  # of words, and for the audit
_BUDGET_SHARE = 0.35  # of what is left, for each pass over the corpus


class TrainedLinker(NamedTuple):
    linker: Linker
    losses: list[float]  # of the joint embeddings, by epoch
    audit: dict[str, Any] | None


def train_linker(
    graph: Graph,
    corpus: CheckedCorpus | None,
    links: Sequence[LinkedDocument],
    overrides: list[Override],
    settings: LinkerSettings,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> TrainedLinker:
    """Build the alias table. With a corpus, go on to word counts, joint embeddings and audit."""
    aliases, anchors, losses = weighted_aliases(graph), [], list[float]()
    note(f"linker: {counted(len(aliases), 'name')} to look for")
    if unnamed := len(bare_numbers(graph)):
        warn(
            f"{counted(unnamed, 'entity', 'entities')} of {len(graph.entities):,} can't be linked "
            "by name: the ids are bare numbers, which would match years and amounts. "
            "Give their names with --names."
        )
    if corpus and corpus.survey.mentions:
        documents = partial(_sample, corpus, settings.sample, "reading mentions")
        anchors = frequent_anchors(documents, graph)
    earlier = GoldStatistics(anchors)
    linker = _build(graph, aliases, links, earlier, overrides, settings, runtime.threads)
    indexed = linker.alias_table.aliases
    lookup = cache(partial(_train_lookup, aliases, indexed, seed, runtime.threads))
    linker = replace(linker, get_lookup=lookup)
    if (gold := linker.alias_table.gold) and gold.alias_counts:
        mentions = counted(sum(count.mentions for count in gold.alias_counts), "mention")
        note(f"linker: learning from {mentions} of the graph's entities")
    # The lookup waits if it can, which spares its memory while the joint vectors train.
    # Tuning the scorer needs it, and a budget could not cut it short at the end.
    if corpus is None or links or allowance().is_limited:
        lookup()
    if corpus is None:
        return TrainedLinker(_with_tuned_scorer(linker, graph, links, earlier), losses, None)

    characters = min(settings.sample, CHARACTERS_FOR_COUNTS)
    texts = [document.text for document in _sample(corpus, characters, "counting words")]
    linker = linker.with_common_words(find_common_words(linker.alias_table, texts))
    linker = linker.with_corpus_words(count_corpus_words(_exact(linker).detector, texts))
    linker = _with_tuned_scorer(linker, graph, links, earlier)
    if settings.dim:
        from wordknit.linking.disambiguation.joint_training import train_joint

        sample = _sample(corpus, settings.sample, "reading")
        linked = link_across_cluster(_exact(linker), sample, runtime)
        vectors, losses = train_joint(linked, graph, settings, seed, runtime, resumable)
        linker = linker.with_vectors(vectors)
    lookup()  # now, and not within the audit's progress bar
    linked = link_across_cluster(linker, _sample(corpus, characters, "auditing"), runtime)
    return TrainedLinker(linker, losses, audit_linker(linker, linked))


def update_linker(
    earlier: Linker,
    graph: Graph,
    links: Sequence[LinkedDocument],
    overrides: list[Override] | None,
    settings: LinkerSettings,
    threads: int = 1,
) -> Linker:
    """Return a linker for `graph`, which is the whole graph: an entity that it lacks is retired.

    `overrides` take the place of the earlier ones, unless they are None.
    """
    known, table, vectors = earlier.rows, earlier.alias_table, earlier.disambiguator.vectors
    new_rows = {known[entity]: row for row, entity in enumerate(graph.entities) if entity in known}
    if overrides is None:
        targets, rules = new_rows | {BLOCKED: BLOCKED}, earlier.overrides.rules
        overrides = [Override(text, targets[row]) for text, row in rules if row in targets]
    gold = (table.gold or GoldStatistics()).renumbered(new_rows)
    linker = _build(graph, weighted_aliases(graph), links, gold, overrides, settings, threads)
    if linker.alias_table.aliases == table.aliases:
        linker = replace(linker, get_lookup=earlier.get_lookup)
    else:
        linker = linker.with_lookup(earlier.lookup_index, threads)
    vectors = vectors and vectors.renumbered(new_rows, len(graph.entities))
    linker = linker.with_common_words(table.common_words).with_corpus_words(table.corpus_words)
    linker = replace(linker.with_vectors(vectors), scorer=earlier.scorer)
    return _with_tuned_scorer(linker, graph, links, gold)


def _build(
    graph: Graph,
    aliases: Aliases,
    links: Sequence[LinkedDocument],
    earlier: GoldStatistics,
    overrides: list[Override],
    settings: LinkerSettings,
    threads: int,
) -> Linker:
    return Linker(
        tuple(graph.entities),
        tuple(entity_names(graph)),
        aliases,
        learn_alias_table(graph, aliases, links, earlier),
        Disambiguator.build(graph, threads),
        Overrides(overrides),
        settings.threshold,
        Taxonomy.build(graph, settings.hierarchy),
        Descriptions.build(graph),
        inexact=settings.inexact,
    )


def _train_lookup(aliases: Aliases, indexed: Aliases, seed: int, threads: int) -> "Lookup":
    """Its encoder is exported, so it learns from the graph's aliases and no gold wording."""
    from wordknit.linking.lookup.index import Lookup

    note("linker: training the lookup")
    return Lookup.train(aliases, seed, threads, indexed)


def _exact(linker: Linker) -> Linker:
    """Without the lookup it is twice as fast, and finds enough to learn from."""
    return replace(linker, get_lookup=None)


def _with_tuned_scorer(
    linker: Linker, graph: Graph, links: Sequence[LinkedDocument], earlier: GoldStatistics
) -> Linker:
    """Fine-tune it on the documents that `earlier` has not counted, if they are enough."""
    documents = uncounted(links, earlier)
    if sum(len(document.mentions) for document in documents) < FEWEST_MENTIONS:
        return linker
    note(f"linker: fine-tuning the scorer on {counted(len(documents), 'document')}")

    def taught_by(some: list[LinkedDocument]) -> MentionDetector:
        table = learn_alias_table(graph, linker.aliases, some, earlier)
        table = table.with_common_words(linker.alias_table.common_words)
        table = table.with_corpus_words(linker.alias_table.corpus_words)
        lookup = linker.detector.lookup
        return replace(
            linker.detector, table=table, lookup=lookup and lookup.indexing(table.aliases)
        )

    with threadpool_limits(1):  # the matrices are small, and every process must get the same bits
        scorer = fine_tuned(linker.detector.scorer, taught_by, documents, graph.entities)
    return replace(linker, scorer=scorer)


def _sample(corpus: CheckedCorpus, characters: int, title: str) -> Iterator[Document]:
    """Make one pass, with a progress bar, for as long as the time budget allows."""
    allowed = share_of_the_rest(_BUDGET_SHARE)
    with Bar(f"linker: {title}", "documents") as bar:
        for document in corpus.sample(characters):
            yield document
            bar.advance(1)
            if allowed.has_run_out():
                return
