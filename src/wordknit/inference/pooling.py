"""One answer from the parts of a long text, by max pooling as in multiple-instance learning.

Each label scores what its best part gives it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

Rows: TypeAlias = NDArray[np.float32]  # (parts, labels)
Flags: TypeAlias = NDArray[np.bool_]  # whether each part is a sentence of another

_NOTHING_FOUND = re.compile(r"n/?a|none|no|no[ _-].+|norelation|neutral|other|无|无关系|中性", re.I)
_OPPOSITES = {"0": "1", "0.0": "1.0", "false": "true", "否": "是"}
_NEGATION = re.compile(r"^(no[nt][ _-]?|[非无])")

_SAMPLED_PARTS = 128  # for what is usual in a text
_NEARLY_SURE = 0.9  # of a label's sure evidence: a part starts to count as a vote
_WEIGHT_OF_VOTES = 2
_LEAST_SURE = 1.0

# For tasks that recorded nothing. One that learned from long texts is erratic on sentences.
_SENTENCE_MARGIN = 2.0
_SPREADS_TO_STAND_OUT = 4
_FOR_PARTS, _FOR_SENTENCES = (0.5, 0), (0.25, 2)  # the reward, and the spreads that are taken off


def background_labels(labels: Sequence[str]) -> list[str]:
    """Return the labels whose names say that a text holds nothing of interest."""

    def denies(label: str, other: str) -> bool:
        return other in (_OPPOSITES.get(label), _NEGATION.sub("", label)) and other != label

    return [
        label
        for label, other in zip(labels, reversed(labels), strict=True)
        if _NOTHING_FOUND.fullmatch(label)
        or (len(labels) == 2 and denies(label.lower(), other.lower()))
    ]


class Pooling(NamedTuple):
    """What a task's config says of its labels, and of how their logits become probabilities."""

    labels: list[str]
    has_several: bool
    background: list[int]
    sure_evidence: Sequence[float] | None  # None in a task that recorded nothing

    @classmethod
    def of(cls, config: Any) -> Self:
        labels = [config.id2label[number] for number in range(len(config.id2label))]
        names = getattr(config, "background", None)
        names = background_labels(labels) if names is None else names
        return cls(
            labels,
            config.problem_type == "multi_label_classification",
            [number for number, label in enumerate(labels) if label in names],
            getattr(config, "sure_evidence", None),
        )

    @property
    def is_forced_choice(self) -> bool:
        """Whether the task must give a label even to a text that says nothing."""
        return not (self.has_several or self.background)

    def probabilities(self, logits: Rows) -> Rows:
        rows: Rows = expit(logits) if self.has_several else softmax(logits, axis=1)
        return rows

    def evidence(self, logits: Any) -> Any:
        """Fix the offset that a softmax leaves free, so that rows can be compared.

        Against the background, no number of parts that hold nothing outweighs one that holds
        something. It takes an array or a tensor.
        """
        if self.has_several:
            return logits
        if not self.background:
            return logits - logits.mean(1)[:, None]
        nothing = logits[:, self.background]
        return logits - nothing[list(range(len(logits))), nothing.argmax(1)][:, None]

    def pooled(self, logits: Rows, is_sentence: Flags, may_vote: bool = True) -> Any:
        """Make one row of a text's parts. A mean would let the rest of it outvote one part."""
        if len(logits) == 1:
            return logits
        evidence, sure = self.evidence(logits), self.sure_evidence
        if self.is_forced_choice and sure is None:
            return _standing_out(evidence, is_sentence)[None]
        if self.is_forced_choice and sure and len(sure) == len(self.labels) and may_vote:
            return _with_votes(evidence, sure)[None]
        return (evidence - np.float32(_SENTENCE_MARGIN) * is_sentence[:, None]).max(axis=0)[None]


def sure_evidence(evidence: Rows, gold: NDArray[np.intp]) -> list[float]:
    """Return each label's median evidence where it rightly wins, of (examples, labels)."""
    is_right = evidence.argmax(axis=1) == gold
    best, given = evidence.max(axis=1)[is_right], gold[is_right]
    if not len(best):
        return []
    groups = (best[given == label] for label in range(evidence.shape[1]))
    return [max(float(_median(group if len(group) else best)), _LEAST_SURE) for group in groups]


def _with_votes(evidence: Rows, sure: Sequence[float]) -> Any:
    """Of labels whose best parts are about as sure, the one with more such parts wins."""
    levels, sample = np.array(sure, np.float32), _sample(evidence)
    votes = ((sample / levels - _NEARLY_SURE) / (1 - _NEARLY_SURE)).clip(0, 1)
    votes *= sample == sample.max(axis=1, keepdims=True)
    return evidence.max(axis=0) + _WEIGHT_OF_VOTES * levels.max() * votes.mean(axis=0)


def _standing_out(evidence: Rows, is_sentence: Flags) -> Any:
    """Reward a part that differs from the rest, where it is unknown what real evidence scores.

    Such a task leans to some label on any text, often as surely as on real evidence.
    """
    scores = []
    for rows in _readings(is_sentence):
        best, sample = evidence[rows].max(axis=0), evidence[_sample(rows)]
        usual = _median(sample)
        spread = np.abs(sample - usual).mean(axis=0)
        reward, discount = _FOR_SENTENCES if is_sentence[rows[0]] else _FOR_PARTS
        lead = (best - usual - _SPREADS_TO_STAND_OUT * spread).clip(min=0)
        scores.append(best + reward * lead - discount * spread)
    return np.max(scores, axis=0)


def ceilings(evidence: Rows, is_sentence: Flags) -> Rows:
    """Return how high each value may become without a change to what any rule here gives."""
    limits = np.empty_like(evidence)
    for rows in _readings(is_sentence):
        limits[rows] = evidence[rows].max(axis=0)
        limits[rows[evidence[rows].argmax(axis=0)]] = limits[_sample(rows)] = -np.inf
    return limits


def _readings(is_sentence: Flags) -> Iterator[NDArray[np.intp]]:
    """Yield the rows of each way in which the text was cut."""
    return filter(len, map(np.flatnonzero, (~is_sentence, is_sentence)))


def _sample(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: len(rows) // _SAMPLED_PARTS + 1]


def _median(rows: Rows) -> Any:
    return np.quantile(rows, 0.5, axis=0, method="lower")
