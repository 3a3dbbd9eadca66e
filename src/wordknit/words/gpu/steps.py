"""A step of negative sampling, and one of the full softmax, in PyTorch.

A step has fixed shapes, so it never waits for the device. With one window it equals the step of
the CPU's kernels.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wordknit.sgd.gpu import add_damped


class Batch(NamedTuple):
    centres: Tensor  # (windows,)
    contexts: Tensor  # (windows, 2 × window)
    mask: Tensor  # the same shape: which of those are within reach, and on the same line


def negative_sampling_step(
    inputs: Tensor, outputs: Tensor, windows: Batch, is_cbow: bool, rate: float, negatives: Tensor
) -> Tensor:
    """Have each context word, or their mean, tell the centre from the window's negatives."""
    centres, contexts, mask = windows
    rows = torch.cat([centres[:, None], negatives], dim=1)
    labels = -(rows != centres[:, None]).float()  # 0 skips a negative that is the centre itself
    labels[:, 0] = 1
    hidden, targets = functional.embedding(contexts, inputs), functional.embedding(rows, outputs)
    if is_cbow:
        hidden, labels = _mean(hidden, mask)[:, None], labels[:, None]
    else:
        labels = labels[:, None] * mask[..., None]
    margins, counts = labels * (hidden @ targets.mT), labels.abs()
    errors = torch.sigmoid(-margins)
    # The true curvature, errors × (1 − errors), is near 0 for a gross error, and would not damp it.
    steps, curvatures = rate * labels * errors, rate * counts * errors
    stiffness = (curvatures * _squared_norms(hidden)[..., None]).sum(1)
    add_damped(outputs, rows.flatten(), (steps.mT @ hidden).flatten(0, 1), stiffness.flatten())
    moves, stiffness = steps @ targets, (curvatures * _squared_norms(targets)[:, None]).sum(2)
    if is_cbow:
        moves, stiffness = _spread(moves[:, 0], stiffness[:, 0], mask)
    add_damped(inputs, contexts.flatten(), moves.flatten(0, 1), stiffness.flatten())
    return -(counts * functional.logsigmoid(margins)).sum()


def softmax_step(
    inputs: Tensor, outputs: Tensor, windows: Batch, is_cbow: bool, rate: float
) -> Tensor:
    """U = H V'ᵀ, EI = C · softmax(U) − targets, EH = EI V', and V' ← V' − η EIᵀ H."""
    centres, contexts, mask = windows
    if is_cbow:
        hidden = _mean(functional.embedding(contexts, inputs), mask)
        targets, counts = centres[:, None], torch.ones_like(hidden[:, :1])
    else:
        hidden, targets, counts = functional.embedding(centres, inputs), contexts, mask.float()
    log_softmax = (hidden @ outputs.T).log_softmax(1)
    loss = -(counts * log_softmax.gather(1, targets)).sum()
    expected = log_softmax.exp_().mul_(counts.sum(1, keepdim=True))
    output_stiffness = rate * _squared_norms(hidden) @ expected
    stiffness = rate * expected @ _squared_norms(outputs)
    errors = expected.scatter_add_(1, targets, -counts)
    moves = -rate * errors @ outputs
    outputs -= rate / output_stiffness.clamp(min=1)[:, None] * (errors.T @ hidden)
    if is_cbow:
        moves, stiffness = _spread(moves, stiffness, mask)
        add_damped(inputs, contexts.flatten(), moves.flatten(0, 1), stiffness.flatten())
    else:
        add_damped(inputs, centres, moves, stiffness)
    return loss


def _mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return ((mask / mask.sum(1, keepdim=True))[:, None] @ vectors)[:, 0]


def _spread(moves: Tensor, stiffness: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """In CBOW each word of a window takes the whole error, as in the CPU's kernels."""
    return mask[..., None] * moves[:, None], mask * stiffness[:, None]


def _squared_norms(vectors: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    return lengths.square()
