"""Fine-tuning the scorer on gold links.

It is cross-fitted: a document's features come from a linker that has counted only the other folds.
Or else every gold wording would be a known alias, and the scorer would learn to trust no other.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from wordknit.corpus import LinkedDocument
from wordknit.linking.detection import MentionDetector
from wordknit.linking.scoring.network import Network, Scorer
from wordknit.linking.scoring.training import Examples, Schedule, trained
from wordknit.linking.supervision.examples import joined, judged, marked_scans, proposal_examples

#: With fewer, the counts alone do as well.
FEWEST_MENTIONS = 500

_FOLDS = 4
_MOST_CHARACTERS = 3_000_000
_PROPOSER = Schedule(epochs=4, batch=256, rate=0.002, decay=1.0, noise=0.3)
_LOCAL = Schedule(epochs=10, batch=128, rate=0.002, decay=1.0, noise=0.4)
_CONTEXT = Schedule(epochs=4, batch=128, rate=0.002, decay=1.0)


def fine_tuned(
    scorer: Scorer,
    taught_by: Callable[[list[LinkedDocument]], MentionDetector],
    documents: Sequence[LinkedDocument],
    entities: Sequence[str],
) -> Scorer:
    """`taught_by` gives a detector that has counted some of the documents."""
    generator = np.random.default_rng(0)

    def tuned(network: Network, parts: Iterator[Examples], schedule: Schedule) -> Network:
        examples = joined(parts)
        return trained(network, examples, schedule, generator) if examples else network

    folds = [
        (detector, list(marked_scans(detector, held)))
        for rest, held in _folds(documents)
        for detector in [taught_by(rest)]
    ]
    parts = (proposal_examples(one, generator) for _, scans in folds for one in scans)
    scorer = scorer._replace(proposer=tuned(scorer.proposer, parts, _PROPOSER))
    batches = [
        batch
        for detector, scans in folds
        for proposing in [replace(detector, scorer=scorer)]
        for marked in scans
        if (batch := judged(marked, proposing, entities))
    ]
    local = tuned(scorer.local, (batch.local_examples() for batch in batches), _LOCAL)
    context = tuned(scorer.context, (batch.context_examples(local) for batch in batches), _CONTEXT)
    return Scorer(scorer.proposer, local, context)


def _folds(
    documents: Sequence[LinkedDocument],
) -> Iterator[tuple[list[LinkedDocument], list[LinkedDocument]]]:
    """Yield those to count and those to learn from. Neighbours, often alike, keep together."""
    step = sum(len(document.text) for document in documents) // _MOST_CHARACTERS + 1
    for fold in range(_FOLDS):
        start, stop = (len(documents) * edge // _FOLDS for edge in (fold, fold + 1))
        if start < stop:
            yield [*documents[:start], *documents[stop:]], list(documents[start:stop:step])
