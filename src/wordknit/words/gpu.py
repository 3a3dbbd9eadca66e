"""Negative sampling and the full softmax in PyTorch, for a GPU: thousands of windows to a step.

The corpus lies on the device, and all draws are made there. A step has fixed shapes, so it never
waits for the device. With one window it equals the step of the CPU's kernels.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from wordknit.settings.words import ResolvedWordSettings
from wordknit.sgd.gpu import add_damped
from wordknit.sgd.schedule import Chunk
from wordknit.words.data.indexer import BOUNDARY
from wordknit.words.data.stream import WordStream
from wordknit.words.data.windows import keep_probabilities
from wordknit.words.losses import NOISE_POWER

_FEWEST_STEPS = 5_000  # in a run
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 16_384
_BATCHES_PER_CHUNK = 16
_VALUES_AT_ONCE = 1 << 27  # in the largest tensor of a step


class Batch(NamedTuple):
    centres: Tensor  # (windows,)
    contexts: Tensor  # (windows, 2 × window)
    mask: Tensor  # the same shape: which of those are within reach, and on the same line


class GpuSteps:
    def __init__(
        self,
        tables: list[Tensor],
        stream: WordStream,
        counts: NDArray[np.int64],
        settings: ResolvedWordSettings,
    ) -> None:
        self._inputs, self._outputs = tables
        self._settings, device = settings, tables[0].device
        self._stream = torch.empty(len(stream), dtype=torch.int32, device=device)
        at = 0
        for block in stream.blocks():
            self._stream[at : at + len(block)] = torch.tensor(block)
            at += len(block)
        keep = np.append(keep_probabilities(counts, settings.sample), 1)  # 1 for a boundary
        self._keep = torch.tensor(keep, dtype=torch.float32, device=device)
        # In float64, or rare words would add nothing to the running total.
        noise = np.cumsum(counts.astype(np.float64) ** NOISE_POWER)
        self._noise = torch.tensor(noise / noise[-1], device=device)
        self._generator = torch.Generator(device)
        self.batch_size = _batch_size(len(stream), len(counts), settings)
        self.chunk_size = _BATCHES_PER_CHUNK * self.batch_size

    def train(self, chunk: Chunk) -> tuple[float, int]:
        """Return the summed loss and the number of words predicted."""
        self._generator.manual_seed(int(chunk.seed()))
        windows = self.windows(chunk.start, chunk.stop)
        batches = -(-len(windows.centres) // self.batch_size)
        is_cbow, loss = self._settings.architecture == "cbow", self._noise.new_zeros(())
        for at, rate in enumerate(np.linspace(chunk.first_rate, chunk.last_rate, batches, False)):
            # Neighbours share most of their words, so they go into different batches.
            batch = Batch(*(tensor[at::batches] for tensor in windows))
            arguments = self._inputs, self._outputs, batch, is_cbow, float(rate)
            if self._settings.objective == "softmax":
                loss += softmax_step(*arguments)
            else:
                loss += negative_sampling_step(*arguments, self.negatives(len(batch.centres)))
        return loss.item(), len(windows.centres) if is_cbow else int(windows.mask.sum())

    def windows(self, start: int, stop: int) -> Batch:
        """Draw the windows centred on `stream[start:stop]`. They may reach outside it."""
        window, device = self._settings.window, self._stream.device
        first = max(start - 8 * window, 0)  # enough for a window, though some words are skipped
        words = self._stream[first : stop + 8 * window].long()
        [positions] = (self._random(len(words)) < self._keep[words]).nonzero(as_tuple=True)
        words = words[positions]
        around = functional.pad(words, (window, window + 1), value=BOUNDARY)
        offsets = torch.cat([torch.arange(-window, 0), torch.arange(1, window + 1)]).to(device)
        near = torch.arange(window, window + len(words), device=device)[:, None] + offsets
        contexts, lines = around[near], (around == BOUNDARY).cumsum(0)
        mask = (contexts != BOUNDARY) & (lines[near] == lines[window : -window - 1, None])
        mask &= offsets.abs() - 1 <= self._random(len(words))[:, None] * window
        is_inside = (start - first <= positions) & (positions < stop - first)
        [chosen] = (is_inside & (words != BOUNDARY) & mask.any(1)).nonzero(as_tuple=True)
        # A masked slot takes the centre word, so that their steps of 0 crowd no single row.
        contexts = torch.where(mask, contexts, words[:, None])
        return Batch(words[chosen], contexts[chosen], mask[chosen])

    def negatives(self, windows: int) -> Tensor:
        draws = self._random(windows, self._settings.negatives, dtype=torch.float64)
        return torch.searchsorted(self._noise, draws)

    def _random(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.rand(shape, generator=self._generator, dtype=dtype, device=self._noise.device)


def _batch_size(words: int, vocabulary: int, settings: ResolvedWordSettings) -> int:
    wanted = np.clip(words * settings.epochs // _FEWEST_STEPS, _SMALLEST_BATCH, _LARGEST_BATCH)
    values = max(2 * settings.window, settings.negatives + 1) * settings.dim
    if settings.objective == "softmax":
        values = max(values, vocabulary)
    return max(min(int(wanted), _VALUES_AT_ONCE // values), 1)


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
