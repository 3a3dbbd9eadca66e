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

from wordknit.encoder.data.parts import Part, inputs_of
from wordknit.encoder.data.windows import Window
from wordknit.encoder.models.entity_features import linear_inputs
from wordknit.nearest import Matrix
from wordknit.runtime.batches import batches_of
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.inference import decode
from wordknit.vectors import Vectors

_INVERSE_PENALTIES = (0.1, 0.5, 3, 15)
_ITERATIONS = 50
_SUBWORDS_AT_ONCE = 1_024
_NEVER = -30.0  # the logit of a label that no example has
_TINY = 1e-9


class LinearModel(NamedTuple):
    weights: Matrix  # a row for each label
    biases: NDArray[np.float32]

    @classmethod
    def fit(cls, ernie: Any, table: Vectors, dataset: TaskDataset) -> Self:
        """Weaken the penalty while the validation loss falls. An irrelevant graph stays quiet."""
        train, valid = (
            _inputs(ernie, table, dataset, split) for split in (dataset.train, dataset.valid)
        )
        targets, wanted = (_targets(dataset, split) for split in (dataset.train, dataset.valid))
        tried: list[tuple[float, Self]] = []
        for strength in _INVERSE_PENALTIES:
            model = cls(*_regression(train, targets, strength, dataset.evaluator.has_several))
            found = model._probabilities(valid, dataset)
            right = np.abs(found + wanted - 1) if dataset.evaluator.has_several else found[wanted]
            loss = -np.log(right + _TINY).sum()
            if tried and loss >= tried[-1][0]:
                break
            tried.append((loss, model))
        return tried[-1][1]

    def answers(
        self, ernie: Any, table: Vectors, dataset: TaskDataset, split: Split
    ) -> list[tuple[str, ...]]:
        rows = self._probabilities(_inputs(ernie, table, dataset, split), dataset)
        is_tagging = split.examples.kind == "tagging"
        ends = np.cumsum([len(one.spans) if is_tagging else 1 for one in split.examples])
        decoding = dataset.labels, dataset.evaluator.has_several, dataset.has_strict_tags
        return [tuple(decode(some, *decoding)) for some in np.split(rows, ends[:-1])]

    def _probabilities(self, inputs: Any, dataset: TaskDataset) -> Matrix:
        logits = inputs @ self.weights.T + self.biases
        rows: Matrix = expit(logits) if dataset.evaluator.has_several else softmax(logits, axis=1)
        return rows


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
    kind, blocks = split.examples.kind, []
    for windows in batches_of(split.windows, Window.length, _SUBWORDS_AT_ONCE):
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
    return sparse.vstack(blocks, "csr")
