"""The baseline without a network: logistic regression on the links and their entities' features."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from wordknit.encoder.data.windows import NO_SLOT, Window
from wordknit.entities.features.table import FeatureTable
from wordknit.examples import Kind
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.inference import decode
from wordknit.vectors import Vectors

_INVERSE_PENALTIES = (1, 10)  # the validation examples choose
_ITERATIONS = 60
_ENTITIES_AT_ONCE = 4_096
_ROLES: dict[Kind, int] = {"text": 1, "pair": 2, "typing": 1, "relation": 2, "tagging": 2}


def graph_answers(dataset: TaskDataset, table: Vectors, test: Split) -> list[tuple[str, ...]]:
    train, valid, tested = (_inputs(split, table) for split in (dataset.train, dataset.valid, test))
    models = [_fitted(train, dataset, strength) for strength in _INVERSE_PENALTIES]

    def score(model: Any) -> float:
        answers = _answers(model, valid, dataset.valid, dataset)
        return dataset.evaluator.score(dataset.valid.examples, answers)

    return _answers(max(models, key=score), tested, test, dataset)


def _fitted(inputs: Any, dataset: TaskDataset, strength: float) -> Any:
    examples, model = dataset.train.examples, LogisticRegression(C=strength, max_iter=_ITERATIONS)
    if dataset.evaluator.has_several:
        binarizer = MultiLabelBinarizer(classes=dataset.labels)
        targets = binarizer.fit_transform(example.labels for example in examples)
        model = OneVsRestClassifier(model)
    else:
        targets = np.searchsorted(dataset.labels, [tag for one in examples for tag in one.labels])
        model = model if len(examples.labels) > 1 else DummyClassifier()
    # It warns of stopping early, which is meant, and of a label that no example has.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(inputs, targets)


def _answers(model: Any, inputs: Any, split: Split, dataset: TaskDataset) -> list[tuple[str, ...]]:
    rows = np.zeros((inputs.shape[0], len(dataset.labels)), np.float32)
    rows[:, model.classes_] = model.predict_proba(inputs)
    is_tagging = split.examples.kind == "tagging"
    ends = np.cumsum([len(one.spans) if is_tagging else 1 for one in split.examples])
    decoding = dataset.labels, dataset.evaluator.has_several, dataset.has_strict_tags
    return [tuple(decode(some, *decoding)) for some in np.split(rows, ends[:-1])]


def _inputs(split: Split, table: Vectors) -> Any:
    """Return a row for each example or word, with a block of columns for each role of a link."""
    kind, links, size = split.examples.kind, [], 0
    for window in split.windows:
        links += [(size + row, *link) for row, *link in _links(window, kind)]
        size += len(window.anchors) if kind == "tagging" else 1
    *numbers, scores, is_last = np.array(links, float).reshape(-1, 5).T
    rows, roles, entities = np.array(numbers, np.int64)
    distinct, which = np.unique(entities, return_inverse=True)
    by_link = sparse.hstack(
        [_features(table, distinct)[which], np.column_stack([np.ones(len(rows)), scores, is_last])]
    )
    blocks = []
    for role in range(_ROLES[kind]):
        weights = np.sqrt(scores) * (roles == role)
        sums = (
            sparse.csr_array((weights, (rows, np.arange(len(rows)))), (size, len(rows))) @ by_link
        )
        blocks.append(normalize(sums) * 2 if kind in ("text", "pair") else sums)
    return sparse.hstack(blocks, "csr", np.float32)


def _links(window: Window, kind: Kind) -> Iterator[tuple[int, int, int, float, bool]]:
    """Yield the row, the role, the entity, the score, and whether the mention ends there."""
    if kind in ("text", "pair"):
        for side, segment in enumerate(window.segments):
            for entity, score in zip(segment.entities, segment.scores, strict=True):
                yield 0, side, entity, score, False
        return
    [segment], slots = window.segments, [NO_SLOT, *window.slots, NO_SLOT]
    for at, (before, slot, after) in enumerate(zip(slots, slots[1:], slots[2:], strict=False)):
        if slot != NO_SLOT:
            row, role = (at, int(slot == before)) if kind == "tagging" else (0, at)
            is_last = kind == "tagging" and slot != after
            yield row, role, segment.entities[slot], segment.scores[slot], is_last


def _features(table: Vectors, rows: NDArray[np.int64]) -> Any:
    blocks = []
    for some in np.split(rows, range(_ENTITIES_AT_ONCE, len(rows), _ENTITIES_AT_ONCE)):
        vectors = table.matrix[some]
        columns = [vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)]
        columns += [table.hashed(some)] if isinstance(table, FeatureTable) else []
        blocks.append(sparse.csr_array(np.hstack(columns)))
    return sparse.vstack(blocks, "csr")
