"""What a task takes from the graph, as a permutation test of its facts against the labels decides.

A network that read irrelevant facts would take them for evidence on entities that it has not seen.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.features.table import FeatureTable
from wordknit.examples import MARKED_SPANS
from wordknit.inference.inputs import Segment
from wordknit.inference.windows import NO_SLOT
from wordknit.tasks.dataset import Split, TaskDataset, sample_of
from wordknit.tasks.linear_model import LinearModel, linear_rows
from wordknit.vectors import Vectors

IRRELEVANT = "the graph's facts say nothing of these labels, so the task does without them"

_FEWEST_TO_JUDGE = 100  # different sets of entities
_MOST_TO_JUDGE = 1_500  # examples
_FOLDS = 3
_LEAST_LEAD = 3  # random labels pass 2 once in 20; a graph that helps gives 6 on 120 examples


class GraphUse(NamedTuple):
    """It depends on neither the seed nor the rate. The default is for a model without features."""

    reads_facts: bool = True
    linear_model: LinearModel | None = None

    @property
    def is_plain(self) -> bool:
        """Whether nothing is left to read, so that the task is fine-tuned just as the base is."""
        return not (self.reads_facts or self.linear_model)


def graph_use(ernie: Any, table: Vectors | None, dataset: TaskDataset) -> GraphUse:
    if not isinstance(table, FeatureTable):
        return GraphUse()
    split = sample_of(dataset.train, _MOST_TO_JUDGE)
    groups = _entity_sets(split)
    reads_facts = bool(
        groups.max() < _FEWEST_TO_JUDGE
        or _lead_over_shuffled(ernie, table, dataset, split, groups) >= _LEAST_LEAD
    )
    # A tagger still gains from where the names are, and two texts or spans from their vectors.
    needs_no_links = split.examples.kind in ("text", "typing") and ernie.config.fusion == "residual"
    if needs_no_links and not reads_facts:
        return GraphUse(reads_facts)
    return GraphUse(reads_facts, LinearModel.fit(ernie, table, dataset, reads_facts))


def _entity_sets(split: Split) -> NDArray[np.intp]:
    """Number each example's set of entities; 0 is none. Where spans are marked, only theirs count.

    Examples with one set stay in one fold, or shuffled facts would do as well by memorising it.
    """
    sets: list[frozenset[str]] = [frozenset()] * len(split.examples)
    for window in split.windows:
        slots = window.slots if split.examples.kind in MARKED_SPANS else range(len(window.mentions))
        sets[window.example] |= {window.mentions[slot].entity for slot in slots if slot != NO_SLOT}
    numbers = {frozenset[str](): 0}
    return np.array([numbers.setdefault(entities, len(numbers)) for entities in sets])


def _lead_over_shuffled(
    ernie: Any, table: Vectors, dataset: TaskDataset, split: Split, groups: NDArray[np.intp]
) -> float:
    """Return how much lower the cross-validated loss is, in standard errors."""
    segments = (segment for window in split.windows for segment in window.segments)
    rows = sorted({row for segment in segments for row in segment.entities})
    others = dict(zip(rows, np.random.default_rng(0).permutation(rows).tolist(), strict=True))

    def shuffled(segment: Segment) -> Segment:
        return segment._replace(entities=[others[row] for row in segment.entities])

    windows = [one._replace(segments=tuple(map(shuffled, one.segments))) for one in split.windows]
    owners, targets = np.repeat(groups, split.row_counts()), dataset.targets(split)
    leads, has_several = np.zeros(len(owners)), dataset.evaluator.has_several
    for sign, side in ((-1, split), (1, split._replace(windows=windows))):
        inputs = linear_rows(ernie, table, dataset, side)
        for fold in range(_FOLDS):
            held = (owners > 0) & (owners % _FOLDS == fold)
            model = LinearModel.regression(inputs[~held], targets[~held], 1, has_several)
            leads[held] += sign * model.losses(inputs[held], targets[held], dataset)
    by_set = np.bincount(owners, leads)[1:] / np.bincount(groups)[1:]
    return float(by_set.mean() * np.sqrt(len(by_set)) / by_set.std()) if by_set.any() else 0.0
