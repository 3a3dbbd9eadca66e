"""Each task's usual figures. An answer is a set of items: labels, or in tagging labelled spans."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.examples import Examples, Kind, has_several_labels
from wordknit.linking.evaluation import precision_recall_f1

Answer: TypeAlias = Sequence[str]
Item: TypeAlias = tuple[str, int, int]

_NO_RELATION = re.compile(r"n/?a|none|no[ _-]?relation|other|无|无关系", re.IGNORECASE)
_TAG = re.compile(r"([BIESLUM])[-_](.+)")
_DIRECTION = re.compile(r"\(e[12], ?e[12]\)$")


class Scorer(NamedTuple):
    kind: Kind
    has_several: bool
    no_relation: Sequence[str]  # the labels that are no hit
    has_spans: bool  # false for tags such as parts of speech, which count word by word

    @classmethod
    def of(cls, examples: Examples, no_relation: Sequence[str] | None = None) -> Self:
        kind, labels = examples.kind, examples.labels
        if no_relation is None:
            no_relation = list(filter(_NO_RELATION.fullmatch, labels)) if kind == "relation" else []
        has_spans = kind == "tagging" and any(own == "O" or _TAG.fullmatch(own) for own in labels)
        return cls(kind, has_several_labels(examples), no_relation, has_spans)

    @property
    def metric(self) -> Literal["accuracy", "f1"]:
        return "f1" if self.has_spans or self.has_several or self.no_relation else "accuracy"

    def items(self, answer: Answer) -> list[Item]:
        if self.has_spans:
            return list(chunks(answer))
        step = self.kind == "tagging"
        found = [(label, at * step, at * step + 1) for at, label in enumerate(answer)]
        return [item for item in found if item[0] not in self.no_relation]

    def tallies(self, examples: Examples, answers: Iterable[Answer]) -> NDArray[np.int64]:
        """Count each example's right, given and gold items. `micro_f1` makes the metric of them."""
        pairs = self._paired(examples, answers)
        return np.array([(len(gold & given), len(given), len(gold)) for gold, given in pairs])

    def score(self, examples: Examples, answers: Iterable[Answer]) -> float:
        return float(micro_f1(self.tallies(examples, answers).sum(axis=0)))

    def figures(self, examples: Examples, answers: Sequence[Answer]) -> dict[str, Any]:
        _, given, gold = counts = Counter[str](), Counter[str](), Counter[str]()
        for wanted, found in self._paired(examples, answers):
            for counter, items in zip(counts, (wanted & found, found, wanted), strict=True):
                counter.update(label for label, _, _ in items)
        labels = sorted(gold | given, key=lambda label: (-gold[label], label))
        groups: dict[str, list[str]] = {}  # SemEval's mean counts both directions as one relation
        for label in labels:
            groups.setdefault(_DIRECTION.sub("", label), []).append(label)

        def rates(some: Sequence[str]) -> dict[str, float]:
            return precision_recall_f1(
                *(sum(counter[label] for label in some) for counter in counts)
            )

        return {
            "kind": self.kind,
            "metric": self.metric,
            "examples": len(examples),
            "accuracy": self._accuracy(examples, answers),
            **rates(labels),
            "macro_f1": sum(rates(own)["f1"] for own in groups.values()) / max(len(groups), 1),
            "labels": {label: rates([label]) | {"support": gold[label]} for label in labels},
            "no_relation": list(self.no_relation),
        }

    def _accuracy(self, examples: Examples, answers: Sequence[Answer]) -> float:
        pairs = list(zip((own.labels for own in examples), answers, strict=True))
        if self.kind == "tagging":
            return float(np.mean([a == b for pair in pairs for a, b in zip(*pair, strict=True)]))
        return float(np.mean([set(gold) == set(given) for gold, given in pairs]))

    def _paired(
        self, examples: Examples, answers: Iterable[Answer]
    ) -> Iterator[tuple[set[Item], set[Item]]]:
        for example, answer in zip(examples, answers, strict=True):
            yield set(self.items(example.labels)), set(self.items(answer))


def chunks(tags: Sequence[str]) -> Iterator[Item]:
    """Yield each span's label, first word and end. As in conlleval, a stray I- starts a span."""
    label, first = None, 0
    for at, tag in enumerate([*tags, "O"]):
        place, own = found.groups() if (found := _TAG.fullmatch(tag)) else ("I", tag)
        if label and (own != label or place in "BSU"):
            yield label, first, at
            label = None
        if label is None and tag != "O":
            label, first = own, at
        if label and place in "ESLU":
            yield label, first, at + 1
            label = None


def micro_f1(totals: NDArray[Any]) -> NDArray[np.float64]:
    """Take right, given and gold along the last axis. With one label each, it is the accuracy."""
    return np.asarray(2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1), float)
