"""One answer from the parts of a long text, by max pooling as in multiple-instance learning.

Each label scores what its best part gives it.
"""

import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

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


def log_odds(logits: Tensor, background: list[int]) -> Tensor:
    """Fix the offset that a softmax leaves free, so that rows can be compared.

    Against the background, no number of parts that hold nothing outweighs one that holds something.
    """
    if background:
        return logits - logits[:, background].amax(dim=1, keepdim=True)
    return logits - logits.mean(dim=1, keepdim=True)


def best_parts(evidence: Tensor, is_sentence: Tensor) -> Tensor:
    """Take (parts, labels) to (labels). A mean would let the rest of the text outvote one part."""
    return _maximum(evidence - _SENTENCE_MARGIN * is_sentence[:, None])


def sure_evidence(evidence: Tensor, gold: Tensor) -> list[float]:
    """Return each label's median evidence where it rightly wins, of (examples, labels)."""
    best, given = evidence.max(dim=1)
    best, given = best[given == gold], given[given == gold]
    if not len(best):
        return []
    groups = (best[given == label] for label in range(evidence.shape[1]))
    return [max(float((group if len(group) else best).median()), _LEAST_SURE) for group in groups]


def with_votes(evidence: Tensor, sure: Sequence[float]) -> Tensor:
    """Of labels whose best parts are about as sure, the one with more such parts wins."""
    levels, sample = evidence.new_tensor(sure), _sample(evidence.detach())
    votes = ((sample / levels - _NEARLY_SURE) / (1 - _NEARLY_SURE)).clamp(0, 1)
    votes *= sample == sample.amax(dim=1, keepdim=True)
    return _maximum(evidence) + _WEIGHT_OF_VOTES * levels.max() * votes.mean(dim=0)


def standing_out(evidence: Tensor, is_sentence: Tensor) -> Tensor:
    """Reward a part that differs from the rest, where it is unknown what real evidence scores.

    Such a task leans to some label on any text, often as surely as on real evidence.
    """
    scores = []
    for rows in _readings(is_sentence):
        best, sample = _maximum(evidence[rows]), evidence[_sample(rows)].detach()
        usual = sample.median(dim=0).values
        spread = (sample - usual).abs().mean(dim=0)
        reward, discount = _FOR_SENTENCES if is_sentence[rows[0]] else _FOR_PARTS
        lead = (best.detach() - usual - _SPREADS_TO_STAND_OUT * spread).relu()
        scores.append(best + reward * lead - discount * spread)
    return torch.stack(scores).amax(dim=0)


def ceilings(evidence: Tensor, is_sentence: Tensor) -> Tensor:
    """Return how high each value may become without a change to what any rule here gives."""
    limits = torch.empty_like(evidence)
    for rows in _readings(is_sentence):
        limits[rows], deciding = evidence[rows].max(dim=0)
        limits[rows[deciding]] = limits[_sample(rows)] = -torch.inf
    return limits


def _readings(is_sentence: Tensor) -> Iterator[Tensor]:
    """Yield the rows of each way in which the text was cut."""
    for chosen in (~is_sentence, is_sentence):
        if len(rows := chosen.nonzero()[:, 0]):
            yield rows


def _sample(rows: Tensor) -> Tensor:
    return rows[:: len(rows) // _SAMPLED_PARTS + 1]


def _maximum(evidence: Tensor) -> Tensor:
    """It has the gradient of log-sum-exp, so that training reaches a part that is not yet best."""
    smooth = evidence.logsumexp(dim=0)
    return evidence.amax(dim=0).detach() + (smooth - smooth.detach())
