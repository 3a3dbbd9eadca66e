"""One answer from the parts of a long text: each label scores what its best part gives it."""

import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

_NOTHING_FOUND = re.compile(r"n/?a|none|no|no[ _-].+|norelation|neutral|other|无|无关系|中性", re.I)
_SAMPLED_PARTS = 128  # for a text's usual level and its spread, the mean absolute deviation
_SPREADS_TO_STAND_OUT = 4
# The reward for standing out, and the spreads that are taken off. A lone part so beats a uniform
# rest from a third of that one's log-odds. A task that learned from long texts is erratic on
# sentences, which therefore get less.
_FOR_PARTS, _FOR_SENTENCES = (0.5, 0), (0.25, 2)


def background_labels(labels: Sequence[str], no_relation: Sequence[str]) -> list[int]:
    """Return the labels which say that a text holds nothing of interest."""
    return [
        number
        for number, label in enumerate(labels)
        if label in no_relation or _NOTHING_FOUND.fullmatch(label)
    ]


def log_odds(logits: Tensor, background: list[int]) -> Tensor:
    """Fix the offset that a softmax leaves free, so that rows can be compared.

    Against the background, no number of parts that hold nothing outweighs one that holds something.
    """
    if background:
        return logits - logits[:, background].amax(dim=1, keepdim=True)
    return logits - logits.mean(dim=1, keepdim=True)


def pooled(evidence: Tensor, is_sentence: Tensor, is_forced_choice: bool) -> Tensor:
    """Take (parts, labels) to (labels). A mean would let the rest of the text outvote one part.

    A task with no way to say "nothing here" leans to some label on any text, often as surely as on
    real evidence. So in a forced choice, a part gains by standing out from the rest.
    """
    scores = []
    for rows, sample in _readings(is_sentence):
        best, some = _maximum(evidence[rows]), evidence[sample].detach()
        usual = some.median(dim=0).values
        spread = (some - usual).abs().mean(dim=0)
        reward, discount = _FOR_SENTENCES if is_sentence[rows[0]] else _FOR_PARTS
        if is_forced_choice:
            best = best + reward * (best.detach() - usual - _SPREADS_TO_STAND_OUT * spread).relu()
        scores.append(best - discount * spread)
    return torch.stack(scores).amax(dim=0)


def ceilings(evidence: Tensor, is_sentence: Tensor) -> Tensor:
    """Return how high each value may become without a change to what is `pooled`."""
    limits = torch.empty_like(evidence)
    for rows, sample in _readings(is_sentence):
        limits[rows], deciding = evidence[rows].max(dim=0)
        limits[rows[deciding]] = limits[sample] = -torch.inf
    return limits


def _readings(is_sentence: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the rows of each way in which the text was cut, and an even sample of them."""
    for chosen in (~is_sentence, is_sentence):
        if len(rows := chosen.nonzero()[:, 0]):
            yield rows, rows[:: len(rows) // _SAMPLED_PARTS + 1]


def _maximum(evidence: Tensor) -> Tensor:
    """It has the gradient of log-sum-exp, so that training reaches a part that is not yet best."""
    smooth = evidence.logsumexp(dim=0)
    return evidence.amax(dim=0).detach() + (smooth - smooth.detach())
