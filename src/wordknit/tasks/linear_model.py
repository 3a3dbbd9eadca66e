"""Logistic regression on the links and their entities' features: the graph without a network.

It is a baseline of `compare`, and ERNIE's direct path from the features to the labels.
"""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax

from wordknit.encoder.models.entity_features import linear_inputs
from wordknit.inference.network import groups_by_length, tensors_of
from wordknit.inference.parts import inputs_of, whole_of
from wordknit.nearest import Matrix
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.predictor import decode
from wordknit.vectors import Vectors

_INVERSE_PENALTIES = (0.1, 0.5, 3, 15)
_FOR_FEW_EXAMPLES = (100, 1_000)  # whose summed loss weighs little against the penalty
_FEW_EXAMPLES = 100
_ITERATIONS = 50
_SUBWORDS_AT_ONCE = 1_024
_NEVER = -30.0  # the logit of a label that no example has
_TINY = 1e-9


class LinearModel(NamedTuple):
    weights: Matrix  # a row for each label
    biases: NDArray[np.float32]

    @classmethod
    def fit(cls, ernie: Any, table: Vectors, dataset: TaskDataset, facts: bool = True) -> Self:
        """Weaken the penalty while the validation loss falls. Without `facts`, only links count."""
        splits = dataset.train, dataset.valid
        train, valid = (linear_rows(ernie, table, dataset, split, facts) for split in splits)
        targets, wanted = map(dataset.targets, splits)
        tried: list[tuple[float, Self]] = []
        is_few = len(dataset.train.examples) < _FEW_EXAMPLES
        for strength in _INVERSE_PENALTIES + _FOR_FEW_EXAMPLES * is_few:
            model = cls.regression(train, targets, strength, dataset.evaluator.has_several)
            loss = model.losses(valid, wanted, dataset).sum()
            if tried and loss >= tried[-1][0]:
                break
            tried.append((loss, model))
        return tried[-1][1]

    @classmethod
    def regression(
        cls, inputs: Any, targets: NDArray[np.bool_], strength: float, has_several: bool
    ) -> Self:
        from sklearn.linear_model import LogisticRegression

        def fitted(labels: NDArray[Any]) -> Any:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # stops early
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
            labels = model.classes_[
                -len(model.coef_) :
            ]  # of two, it fits the second against the first
            weights[labels], biases[labels] = model.coef_, model.intercept_
        return cls(weights, biases)

    def answers(
        self, ernie: Any, table: Vectors, dataset: TaskDataset, split: Split
    ) -> list[tuple[str, ...]]:
        rows = self._probabilities(linear_rows(ernie, table, dataset, split), dataset)
        ends = np.cumsum(split.row_counts())
        decoding = dataset.labels, dataset.evaluator.has_several, dataset.has_strict_tags
        return [tuple(decode(some, *decoding)) for some in np.split(rows, ends[:-1])]

    def losses(self, inputs: Any, targets: NDArray[np.bool_], dataset: TaskDataset) -> Any:
        """Return each row's cross-entropy."""
        found = self._probabilities(inputs, dataset)
        if dataset.evaluator.has_several:
            return -np.log(np.where(targets, found, 1 - found) + _TINY).sum(axis=1)
        return -(targets * np.log(found + _TINY)).sum(axis=1)

    def _probabilities(self, inputs: Any, dataset: TaskDataset) -> Matrix:
        logits = inputs @ self.weights.T + self.biases
        rows: Matrix = expit(logits) if dataset.evaluator.has_several else softmax(logits, axis=1)
        return rows


@torch.no_grad()
def linear_rows(
    ernie: Any, table: Vectors, dataset: TaskDataset, split: Split, facts: bool = True
) -> Any:
    """Return a sparse row for each example or word. A long text needs no cutting here."""
    kind, blocks, owners = split.examples.kind, [], list[int]()
    for group in groups_by_length([one.length() + 1 for one in split.windows], _SUBWORDS_AT_ONCE):
        windows = [split.windows[at] for at in group]
        counts = [len(window.anchors) if kind == "tagging" else 1 for window in windows]
        owners += np.repeat(group, counts).tolist()
        arrays = inputs_of([[whole_of(window)] for window in windows], dataset.processor, table)
        batch = tensors_of(arrays, ernie.device)
        links = ernie.links(**batch) if facts else ernie.links(**batch).without_facts()
        rows = linear_inputs(kind, links, batch.get("anchors"), batch.get("anchor_slots"))
        rows = rows[batch["anchors"] >= 0] if kind == "tagging" else rows
        blocks.append(sparse.csr_array(rows.cpu().numpy()))
    return sparse.vstack(blocks, "csr")[np.argsort(owners, kind="stable")]
