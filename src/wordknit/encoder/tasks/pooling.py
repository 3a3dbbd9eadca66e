"""One answer from the parts of a long text: each label scores what its best part gives it."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

_NOTHING_FOUND = re.compile(r"n/?a|none|no|no[ _-].+|norelation|neutral|other|无|无关系|中性", re.I)
_SENTENCE_DISCOUNT = 1.5  # mean absolute deviations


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


def pooled(evidence: Tensor, is_sentence: Tensor) -> Tensor:
    """Take (parts, labels) to (labels). A mean would let the rest of the text outvote one part."""
    best = _maximum(evidence[~is_sentence])
    if not is_sentence.any():
        return best
    # A task that learned from long texts is erratic on sentences: one must stand out from that.
    sentences = evidence[is_sentence]
    spread = (sentences - sentences.median(dim=0).values).abs().mean(dim=0)
    return torch.maximum(best, _maximum(sentences) - _SENTENCE_DISCOUNT * spread)


def _maximum(evidence: Tensor) -> Tensor:
    """It has the gradient of log-sum-exp, so that training reaches a part that is not yet best."""
    smooth = evidence.logsumexp(dim=0)
    return evidence.amax(dim=0).detach() + (smooth - smooth.detach())
