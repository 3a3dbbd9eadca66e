"""Logistic regression on the links and their entities' features: the graph without a network.

It is a baseline of `compare`, and ERNIE's direct path from the features to the labels.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax

from wordknit.encoder.data.inputs import Segment
from wordknit.encoder.data.parts import Part, inputs_of
from wordknit.encoder.models.entity_features import linear_inputs
from wordknit.encoder.models.task_heads import groups_by_length
from wordknit.nearest import Matrix
from wordknit.tasks.dataset import Split, TaskDataset, linked_examples, sample_of
from wordknit.tasks.inference import decode
from wordknit.vectors import Vectors

_INVERSE_PENALTIES = (0.1, 0.5, 3, 15)
_FOR_FEW_EXAMPLES = (100, 1_000)  # whose summed loss weighs little against the penalty
_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 100, 1_500  # examples
_FOLDS = 3
_LEAST_LEAD = 3  # random labels pass 2 once in 20; a graph that helps gives 6 on 120 examples
_ITERATIONS = 50
_SUBWORDS_AT_ONCE = 1_024
_NEVER = -30.0  # the logit of a label that no example has
_TINY = 1e-9


class LinearModel(NamedTuple):
    weights: Matrix  # a row for each label
    biases: NDArray[np.float32]

    @classmethod
    def fit(cls, ernie: Any, table: Vectors, dataset: TaskDataset) -> Self:
        """Weaken the penalty while the validation loss falls."""
        train, valid = (
            _inputs(ernie, table, dataset, split) for split in (dataset.train, dataset.valid)
        )
        targets, wanted = (_targets(dataset, split) for split in (dataset.train, dataset.valid))
        tried: list[tuple[float, Self]] = []
        is_few = len(dataset.train.examples) < _FEWEST_TO_JUDGE
        for strength in _INVERSE_PENALTIES + _FOR_FEW_EXAMPLES * is_few:
            model = cls(*_regression(train, targets, strength, dataset.evaluator.has_several))
            loss = model._losses(valid, wanted, dataset).sum()
            if tried and loss >= tried[-1][0]:
                break
            tried.append((loss, model))
        return tried[-1][1]

    def answers(
        self, ernie: Any, table: Vectors, dataset: TaskDataset, split: Split
    ) -> list[tuple[str, ...]]:
        rows = self._probabilities(_inputs(ernie, table, dataset, split), dataset)
        ends = np.cumsum(_row_counts(split))
        decoding = dataset.labels, dataset.evaluator.has_several, dataset.has_strict_tags
        return [tuple(decode(some, *decoding)) for some in np.split(rows, ends[:-1])]

    def _losses(self, inputs: Any, targets: NDArray[np.bool_], dataset: TaskDataset) -> Any:
        """Return each row's cross-entropy."""
        found = self._probabilities(inputs, dataset)
        if dataset.evaluator.has_several:
            return -np.log(np.where(targets, found, 1 - found) + _TINY).sum(axis=1)
        return -(targets * np.log(found + _TINY)).sum(axis=1)

    def _probabilities(self, inputs: Any, dataset: TaskDataset) -> Matrix:
        logits = inputs @ self.weights.T + self.biases
        rows: Matrix = expit(logits) if dataset.evaluator.has_several else softmax(logits, axis=1)
        return rows


def facts_are_irrelevant(ernie: Any, table: Vectors, dataset: TaskDataset) -> bool:
    """Tell whether the entities' facts predict the labels no better than once they are shuffled.

    A network that read such facts would take them for evidence on entities that it has not seen.
    """
    split = sample_of(dataset.train, _MOST_TO_JUDGE)
    return bool(linked_examples(split).sum() >= _FEWEST_TO_JUDGE) and (
        _lead_over_shuffled(ernie, table, dataset, split) < _LEAST_LEAD
    )


def _lead_over_shuffled(ernie: Any, table: Vectors, dataset: TaskDataset, split: Split) -> float:
    """Return how much lower the cross-validated loss is, in standard errors."""
    segments = (segment for window in split.windows for segment in window.segments)
    rows = sorted({row for segment in segments for row in segment.entities})
    others = dict(zip(rows, np.random.default_rng(0).permutation(rows).tolist(), strict=True))

    def shuffled(segment: Segment) -> Segment:
        return segment._replace(entities=[others[row] for row in segment.entities])

    windows = [one._replace(segments=tuple(map(shuffled, one.segments))) for one in split.windows]
    owners = np.repeat(np.arange(len(split.examples)), _row_counts(split))
    targets, leads = _targets(dataset, split), np.zeros(len(owners))
    for sign, side in ((-1, split), (1, split._replace(windows=windows))):
        inputs = _inputs(ernie, table, dataset, side)
        for fold in range(_FOLDS):
            held = owners % _FOLDS == fold
            fitted = _regression(inputs[~held], targets[~held], 1, dataset.evaluator.has_several)
            leads[held] += sign * LinearModel(*fitted)._losses(inputs[held], targets[held], dataset)
    by_example = np.bincount(owners, leads)
    return float(by_example.mean() * np.sqrt(len(by_example)) / (by_example.std() + _TINY))


def _row_counts(split: Split) -> list[int]:
    return [len(one.spans) if split.examples.kind == "tagging" else 1 for one in split.examples]


def _regression(
    inputs: Any, targets: NDArray[np.bool_], strength: float, has_several: bool
) -> tuple[Matrix, NDArray[np.float32]]:
    from sklearn.linear_model import LogisticRegression

    def fitted(labels: NDArray[Any]) -> Any:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # it may stop early
            return LogisticRegression(C=strength, max_iter=_ITERATIONS).fit(inputs, labels)

    weights = np.zeros((targets.shape[1], inputs.shape[1]), np.float32)
    is_given, is_constant = targets.any(axis=0), (targets == targets[0]).all(axis=0)
    biases = np.where(is_given, -_NEVER * is_constant, _NEVER).astype(np.float32)
    if has_several:
        for label in np.flatnonzero(~is_constant):
            model = fitted(targets[:, label])
            weights[label], biases[label] = model.coef_[0], model.intercept_[0]
    elif not is_constant.all():
        model = fitted(targets.argmax(axis=1))
        labels = model.classes_[-len(model.coef_) :]  # of two, it fits the second against the first
        weights[labels], biases[labels] = model.coef_, model.intercept_
    return weights, biases


def _targets(dataset: TaskDataset, split: Split) -> NDArray[np.bool_]:
    """Mark the labels of each example or word. One that is not the task's marks none."""
    rows: list[Sequence[str]] = [example.labels for example in split.examples]
    if split.examples.kind == "tagging":
        rows = [[tag] for tags in rows for tag in tags]
    numbers = {label: at for at, label in enumerate(dataset.labels)}
    targets = np.zeros((len(rows), len(numbers)), bool)
    for row, labels in enumerate(rows):
        targets[row, [numbers[label] for label in labels if label in numbers]] = True
    return targets


@torch.no_grad()
def _inputs(ernie: Any, table: Vectors, dataset: TaskDataset, split: Split) -> Any:
    """Return a sparse row for each example or word. A long text needs no cutting here."""
    kind, blocks, owners = split.examples.kind, [], list[int]()
    for group in groups_by_length([one.length() + 1 for one in split.windows], _SUBWORDS_AT_ONCE):
        windows = [split.windows[at] for at in group]
        counts = [len(window.anchors) if kind == "tagging" else 1 for window in windows]
        owners += np.repeat(group, counts).tolist()
        whole = [
            [Part(window.segments, range(len(window.mentions)), window.anchors, window.slots)]
            for window in windows
        ]
        batch = inputs_of(whole, dataset.processor, table)
        batch = {name: tensor.to(ernie.device) for name, tensor in batch.items()}
        rows = linear_inputs(
            kind, ernie.links(**batch), batch.get("anchors"), batch.get("anchor_slots")
        )
        rows = rows[batch["anchors"] >= 0] if kind == "tagging" else rows
        blocks.append(sparse.csr_array(rows.cpu().numpy()))
    return sparse.vstack(blocks, "csr")[np.argsort(owners, kind="stable")]
