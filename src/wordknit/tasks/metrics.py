"""Each kind of task's usual metrics: accuracy, micro and macro F1, and the F1 of whole spans."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.examples import Examples, Kind, has_several_labels

Labels: TypeAlias = Sequence[str]  # of one example; in tagging, one for each word
#: What precision and recall count: a label, its first word and its end. Only tagging has words.
Item: TypeAlias = tuple[str, int, int]

_NO_RELATION = re.compile(r"n/?a|none|no[ _-]?relation|other|无|无关系", re.IGNORECASE)
TAG = re.compile(r"([BIESLUM])[-_](.+)")
_DIRECTION = re.compile(r"\(e[12], ?e[12]\)$")
_ABSENT = "\0absent"  # stands for the label of an item that only the other side has


class TaskEvaluator(NamedTuple):
    """Scores predicted labels against gold ones. A task's manifest holds these fields."""

    kind: Kind
    has_several: bool  # multi-label
    no_relation: Sequence[str]  # the negative labels, which are no hit
    has_spans: bool  # false for tags such as parts of speech, which count word by word

    @classmethod
    def of(cls, examples: Examples, no_relation: Sequence[str] | None = None) -> Self:
        kind, labels = examples.kind, examples.labels
        if no_relation is None:
            no_relation = list(filter(_NO_RELATION.fullmatch, labels)) if kind == "relation" else []
        has_spans = kind == "tagging" and any(tag == "O" or TAG.fullmatch(tag) for tag in labels)
        return cls(kind, has_several_labels(examples), no_relation, has_spans)

    @property
    def metric(self) -> Literal["accuracy", "f1"]:
        return "f1" if self.has_spans or self.has_several or self.no_relation else "accuracy"

    def items(self, labels: Labels) -> list[Item]:
        if self.has_spans:
            return list(chunks(labels))
        step = self.kind == "tagging"
        items = [(label, at * step, at * step + 1) for at, label in enumerate(labels)]
        return [item for item in items if item[0] not in self.no_relation]

    def counts(
        self,
        examples: Examples,
        predictions: Iterable[Labels],
        words: Iterable[Sequence[bool]] | None = None,
    ) -> NDArray[np.int64]:
        """Count each example's correct, predicted and gold items, which the bootstrap resamples.

        With `words`, count only the spans that have a word that is marked there.
        """
        pairs: Iterable[Iterable[set[Item]]] = self._gold_and_predicted(examples, predictions)
        if words is not None:
            pairs = [
                [{item for item in items if any(marks[item[1] : item[2]])} for items in pair]
                for pair, marks in zip(pairs, words, strict=True)
            ]
        return np.array([(len(gold & found), len(found), len(gold)) for gold, found in pairs])

    def score(self, examples: Examples, predictions: Iterable[Labels]) -> float:
        return float(micro_f1(self.counts(examples, predictions).sum(axis=0)))

    def report(self, examples: Examples, predictions: Sequence[Labels]) -> dict[str, Any]:
        """Return all the metrics, overall and for each label, as `evaluate --json` prints them."""
        from sklearn.metrics import precision_recall_fscore_support

        y_true, y_pred = [_ABSENT], [_ABSENT]  # scikit-learn refuses empty lists
        for gold, found in self._gold_and_predicted(examples, predictions):
            for item in gold | found:
                y_true.append(item[0] if item in gold else _ABSENT)
                y_pred.append(item[0] if item in found else _ABSENT)
        support = Counter(y_true)
        labels = sorted({*y_true, *y_pred} - {_ABSENT}, key=lambda label: (-support[label], label))
        score = partial(precision_recall_fscore_support, zero_division=0)
        by_label = np.transpose(score(y_true, y_pred, labels=labels)[:3])
        # SemEval-2010's macro F1 counts both directions as one relation.
        relations = list(dict.fromkeys(_undirected(labels)))
        f1_by_relation = score(_undirected(y_true), _undirected(y_pred), labels=relations)[2]
        return {
            "kind": self.kind,
            "metric": self.metric,
            "examples": len(examples),
            "accuracy": self._accuracy(examples, predictions),
            **_named(*score(y_true, y_pred, labels=labels, average="micro")[:3]),
            "macro_f1": sum(f1_by_relation.tolist()) / max(len(relations), 1),
            "labels": {
                label: _named(*rates) | {"support": support[label]}
                for label, rates in zip(labels, by_label, strict=True)
            },
            "no_relation": list(self.no_relation),
        }

    def confusion(self, examples: Examples, predictions: Sequence[Labels]) -> dict[str, Any]:
        """Count how often each gold label (a row) got each label, the commonest labels first.

        The label None stands for a span or a label that only the other side has.
        """
        pairs = Counter[tuple[str | None, str | None]]()
        keeping_all = self._replace(no_relation=())
        for gold, found in keeping_all._gold_and_predicted(examples, predictions):
            pairs.update((item[0], item[0]) for item in gold & found)
            missed, spurious = gold - found, found - gold
            # Of several labels, none says which wrong one took the place of which missed one.
            is_paired = not self.has_several or len(missed) == len(spurious) == 1
            instead = {item[1:] if is_paired else item: item[0] for item in spurious}
            pairs.update((item[0], instead.pop(item[1:], None)) for item in missed)
            pairs.update((None, label) for label in instead.values())
        support = Counter[str | None](dict.fromkeys((found for _, found in pairs), 0))
        for (gold_label, _), count in pairs.items():
            support[gold_label] += count
        labels = sorted(support, key=lambda label: (label is None, -support[label], label))
        return {"labels": labels, "counts": [[pairs[a, b] for b in labels] for a in labels]}

    def _accuracy(self, examples: Examples, predictions: Sequence[Labels]) -> float:
        pairs = list(zip((example.labels for example in examples), predictions, strict=True))
        if self.kind == "tagging":
            return float(np.mean([a == b for pair in pairs for a, b in zip(*pair, strict=True)]))
        return float(np.mean([set(gold) == set(found) for gold, found in pairs]))

    def _gold_and_predicted(
        self, examples: Examples, predictions: Iterable[Labels]
    ) -> Iterator[tuple[set[Item], set[Item]]]:
        for example, labels in zip(examples, predictions, strict=True):
            yield set(self.items(example.labels)), set(self.items(labels))


def chunks(tags: Sequence[str]) -> Iterator[Item]:
    """Decode BIO, BIOES or BILOU tags into spans. As in conlleval, a stray I- starts a span."""
    label, first = None, 0
    for at, tag in enumerate([*tags, "O"]):
        prefix, name = match.groups() if (match := TAG.fullmatch(tag)) else ("I", tag)
        if label and (name != label or prefix in "BSU"):
            yield label, first, at
            label = None
        if label is None and tag != "O":
            label, first = name, at
        if label and prefix in "ESLU":
            yield label, first, at + 1
            label = None


def micro_f1(totals: NDArray[Any]) -> NDArray[np.float64]:
    """Take correct, predicted and gold along the last axis. With one label each, it is accuracy."""
    return np.asarray(2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1), float)


def _undirected(labels: Iterable[str]) -> list[str]:
    return [_DIRECTION.sub("", label) for label in labels]


def _named(precision: float, recall: float, f1: float) -> dict[str, float]:
    return {"precision": float(precision), "recall": float(recall), "f1": float(f1)}
