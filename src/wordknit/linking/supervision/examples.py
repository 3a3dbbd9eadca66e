"""The scorer's training examples, from documents whose mentions are all marked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.corpus import LinkedDocument
from wordknit.linking.detection import MentionDetector, Spans
from wordknit.linking.scan import Scan
from wordknit.linking.scoring.network import Network, span_log_odds
from wordknit.linking.scoring.training import Examples
from wordknit.runtime.batches import batches_of
from wordknit.text.characters import well_formed

ANY = "*"  # the entity of a mention that has only a tag

_CHARACTERS_AT_ONCE = 50_000
_KEPT_PROPOSALS = 0.03  # of those that overlap no mention
_KEPT_NEAR_MISSES = 0.12


class Marked(NamedTuple):
    """A scan, with its gold mentions."""

    scan: Scan
    gold: dict[tuple[int, int], str]
    # For each character, how many before it lie in a mention, and in a span that may be linked.
    mentioned: NDArray[np.intp]
    optional: NDArray[np.intp]


class Judged(NamedTuple):
    spans: Spans
    labels: NDArray[np.float32]
    is_counted: NDArray[np.bool_]

    def local_examples(self) -> Examples:
        labels = self.labels[self.is_counted]
        return Examples(self.spans.inputs.rows()[self.is_counted], labels, np.ones_like(labels))

    def context_examples(self, local: Network) -> Examples:
        _, kept, rows = self.spans.in_context(span_log_odds(local, self.spans.inputs))
        labels = self.labels[kept][is_counted := self.is_counted[kept]]
        return Examples(rows[is_counted], labels, np.ones_like(labels))


def marked_scans(
    detector: MentionDetector, documents: Iterable[LinkedDocument]
) -> Iterator[Marked]:
    for batch in batches_of(documents, lambda one: len(one.text), _CHARACTERS_AT_ONCE):
        scan, gold = detector.scan([well_formed(document.text) for document in batch]), {}
        mentioned, optional = np.zeros((2, len(scan.text) + 1), bool)
        for offset, document in zip(scan.offsets, batch, strict=False):
            for start, end, entity in document.mentions:
                gold[offset + start, offset + end] = entity
                mentioned[offset + start + 1 : offset + end + 1] = True
            for start, end in document.unlinked:
                optional[offset + start + 1 : offset + end + 1] = True
        yield Marked(scan, gold, mentioned.cumsum(), optional.cumsum())


def proposal_examples(marked: Marked, generator: np.random.Generator) -> Examples:
    """Nearly all spans are no mention, so a sample of those stands for the rest."""
    scan, (firsts, lasts) = marked.scan, marked.scan.proposals()
    spans = zip(*scan.tokens.characters(firsts, lasts), strict=True)
    labels = np.fromiter(map(marked.gold.__contains__, spans), np.float32)
    is_near = (
        marked.mentioned[scan.tokens.ends[lasts]] > marked.mentioned[scan.tokens.starts[firsts]]
    )
    chances = np.maximum(labels, np.where(is_near, _KEPT_NEAR_MISSES, _KEPT_PROPOSALS), dtype="f")
    kept = generator.random(len(labels)) < chances
    return Examples(
        scan.inputs(firsts[kept], lasts[kept]).rows(), labels[kept], chances[kept] ** -1
    )


def judged(marked: Marked, detector: MentionDetector, entities: Sequence[str]) -> Judged | None:
    if not (spans := detector.candidates(marked.scan)):
        return None
    labels, is_counted, covered = [], [], 0
    for (start, end, found, _), is_exact in zip(spans.matches, spans.layout.is_exact, strict=True):
        meant = marked.gold.get((start, end))
        labels.append(meant == ANY or any(entities[row] == meant for row in found.entities))
        if is_exact:  # within a longer right one, it is not the scorer's to decide
            is_known, covered = end > covered, max(covered, end * labels[-1])
        else:  # a tag does not say whether the lookup is right
            is_known = meant != ANY
        is_counted.append(
            is_known and bool(meant or marked.optional[end] == marked.optional[start])
        )
    return Judged(spans, np.array(labels, np.float32), np.array(is_counted))


def joined(parts: Iterable[Examples]) -> Examples | None:
    columns = list(zip(*(part for part in parts if len(part.labels)), strict=True))
    return Examples(*map(np.concatenate, columns)) if columns else None
