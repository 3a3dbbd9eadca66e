"""Making a linker from a graph, and from whatever text, mentions and overrides there are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from wordknit.corpus import CheckedCorpus, Document, LinkedDocument
from wordknit.graph import Graph
from wordknit.linking.audit import audit_linker
from wordknit.linking.disambiguation.coherence import Profiles
from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.gold import Gold
from wordknit.linking.learning import taught_dictionary, telling_uses
from wordknit.linking.linker import Linker, Mention
from wordknit.linking.mentions.everyday import everyday_keys
from wordknit.linking.mentions.labels import labels_of
from wordknit.linking.overrides import Override, Overrides
from wordknit.linking.sharing import link_together
from wordknit.progress import Bar, counted, note
from wordknit.runtime.budget import share_of_the_rest
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings

if TYPE_CHECKING:
    from wordknit.checkpoint import Resumable
    from wordknit.linking.disambiguation.joint_training import Annotated

_CHARACTERS_FOR_CASING = 10_000_000
_BUDGET_SHARE = 0.35  # of what is left, for each pass over the corpus
_SURE_SCORE = 0.6  # a link that the vectors learn from


class Lessons(NamedTuple):
    graph: Graph
    text: CheckedCorpus | None
    links: Sequence[LinkedDocument]
    overrides: list[Override]


class Result(NamedTuple):
    linker: Linker
    losses: list[float]
    audit: dict[str, Any] | None


def train_linker(
    lessons: Lessons,
    settings: LinkerSettings,
    seed: int,
    runtime: Runtime,
    resumable: "Resumable | None" = None,
) -> Result:
    linker, losses = _without_vectors(lessons, settings), list[float]()
    if lessons.text is None:
        return Result(linker, losses, None)
    if settings.dim:
        from wordknit.linking.disambiguation.joint_training import train_joint

        linked = link_together(linker, _reading(lessons.text, settings.sample, "reading"), runtime)
        annotated = (_annotated(document, found, linker.rows) for document, found in linked)
        if trained := train_joint(annotated, lessons.graph, settings, seed, runtime, resumable):
            linker = replace(linker, chooser=linker.chooser._replace(vectors=trained.vectors))
            losses = trained.losses
    documents = _reading(lessons.text, settings.sample, "auditing")
    audit = audit_linker(linker, lessons.graph, link_together(linker, documents, runtime))
    return Result(linker, losses, audit)


def _without_vectors(lessons: Lessons, settings: LinkerSettings) -> Linker:
    graph, text, links, overrides = lessons
    labels, uses = labels_of(graph), []
    note(f"linker: {counted(len(labels), 'name')} to look for")
    if text and text.survey.mentions:
        uses = telling_uses(partial(_reading, text, settings.sample, "reading mentions"), graph)
    dictionary = taught_dictionary(graph, labels, links, Gold(uses))
    if dictionary.gold and dictionary.gold.uses:
        mentions = counted(sum(use.mentions for use in dictionary.gold.uses), "mention")
        note(f"linker: learning from {mentions} of the graph's entities")
    if text:
        documents = _reading(text, min(settings.sample, _CHARACTERS_FOR_CASING), "reading capitals")
        everyday = everyday_keys(dictionary, (document.text for document in documents))
        dictionary = dictionary.with_everyday(everyday)
    return Linker(
        graph.entities,
        list(map(graph.name, graph.entities)),
        labels,
        dictionary,
        Chooser(Profiles.build(graph), None),
        Overrides(overrides),
        settings.threshold,
    )


def _reading(text: CheckedCorpus, characters: int, title: str) -> Iterator[Document]:
    allowed = share_of_the_rest(_BUDGET_SHARE)
    with Bar(f"linker: {title}", "documents") as bar:
        for document in text.sample(characters):
            yield document
            bar.advance(1)
            if allowed.has_run_out():
                return


def _annotated(document: Document, found: list[Mention], rows: dict[str, int]) -> "Annotated":
    """Take the document's own mentions, and the linker's surer ones wherever those leave room."""
    from wordknit.linking.disambiguation.joint_training import Annotated

    taken, mentions = bytearray(len(document.text)), []
    for start, end, entity in [
        *document.mentions,
        *(mention[:3] for mention in found if mention.score >= _SURE_SCORE),
    ]:
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            mentions += [(start, end, rows[entity])] if entity in rows else []
    return Annotated(document.text, sorted(mentions), rows.get(document.entity or ""))
