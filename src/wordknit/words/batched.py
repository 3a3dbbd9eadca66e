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

from wordknit.settings.words import ChosenSettings
from wordknit.sgd.gpu import add_damped
from wordknit.sgd.schedule import Chunk
from wordknit.words.negative import NOISE_POWER
from wordknit.words.numbering import BOUNDARY
from wordknit.words.stream import WordStream
from wordknit.words.windows import keep_probabilities

_FEWEST_STEPS = 5_000  # in a run
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 16_384
_BATCHES_PER_CHUNK = 16
_VALUES_AT_ONCE = 1 << 27  # in the largest tensor of a step


class Windows(NamedTuple):
    centres: Tensor  # (windows,)
    contexts: Tensor  # (windows, 2 × window)
    is_used: Tensor  # the same shape: which of those lie within reach, and on the same line


class BatchedSteps:
    def __init__(
        self,
        tables: list[Tensor],
        stream: WordStream,
        counts: NDArray[np.int64],
        settings: ChosenSettings,
    ) -> None:
        self._inputs, self._outputs = tables
        self._settings, place = settings, tables[0].device
        self._stream = torch.empty(len(stream), dtype=torch.int32, device=place)
        at = 0
        for block in stream.blocks():
            self._stream[at : at + len(block)] = torch.tensor(block)
            at += len(block)
        kept_shares = np.append(keep_probabilities(counts, settings.sample), 1)  # 1 for a boundary
        self._kept_shares = torch.tensor(kept_shares, dtype=torch.float32, device=place)
        # In float64, or rare words would add nothing to the running total.
        noise = np.cumsum(counts.astype(np.float64) ** NOISE_POWER)
        self._noise = torch.tensor(noise / noise[-1], device=place)
        self._generator = torch.Generator(place)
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
            batch = Windows(*(own[at::batches] for own in windows))
            arguments = self._inputs, self._outputs, batch, is_cbow, float(rate)
            if self._settings.objective == "softmax":
                loss += softmax_step(*arguments)
            else:
                loss += negative_step(*arguments, self.negatives(len(batch.centres)))
        return loss.item(), len(windows.centres) if is_cbow else int(windows.is_used.sum())

    def windows(self, start: int, stop: int) -> Windows:
        """Draw the windows centred on `stream[start:stop]`. They may reach outside it."""
        window, place = self._settings.window, self._stream.device
        first = max(start - 8 * window, 0)  # enough for a window, though some words are skipped
        words = self._stream[first : stop + 8 * window].long()
        [places] = (self._random(len(words)) < self._kept_shares[words]).nonzero(as_tuple=True)
        words = words[places]
        around = functional.pad(words, (window, window + 1), value=BOUNDARY)
        offsets = torch.cat([torch.arange(-window, 0), torch.arange(1, window + 1)]).to(place)
        near = torch.arange(window, window + len(words), device=place)[:, None] + offsets
        contexts, lines = around[near], (around == BOUNDARY).cumsum(0)
        is_used = (contexts != BOUNDARY) & (lines[near] == lines[window : -window - 1, None])
        is_used &= offsets.abs() - 1 <= self._random(len(words))[:, None] * window
        is_own = (start - first <= places) & (places < stop - first) & (words != BOUNDARY)
        [own] = (is_own & is_used.any(1)).nonzero(as_tuple=True)
        # An unused place takes the centre word, so that their steps of 0 crowd no single row.
        return Windows(
            words[own], torch.where(is_used, contexts, words[:, None])[own], is_used[own]
        )

    def negatives(self, windows: int) -> Tensor:
        draws = self._random(windows, self._settings.negatives, dtype=torch.float64)
        return torch.searchsorted(self._noise, draws)

    def _random(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.rand(shape, generator=self._generator, dtype=dtype, device=self._noise.device)


def _batch_size(words: int, vocabulary: int, settings: ChosenSettings) -> int:
    wanted = np.clip(words * settings.epochs // _FEWEST_STEPS, _SMALLEST_BATCH, _LARGEST_BATCH)
    values = max(2 * settings.window, settings.negatives + 1) * settings.dim
    if settings.objective == "softmax":
        values = max(values, vocabulary)
    return max(min(int(wanted), _VALUES_AT_ONCE // values), 1)


def negative_step(
    inputs: Tensor, outputs: Tensor, windows: Windows, is_cbow: bool, rate: float, negatives: Tensor
) -> Tensor:
    """Each context word, or their mean, says yes to the centre and no to the window's negatives."""
    centres, contexts, is_used = windows
    rows = torch.cat([centres[:, None], negatives], dim=1)
    answers = -(rows != centres[:, None]).float()  # 0 skips a negative that is the centre itself
    answers[:, 0] = 1
    hidden, targets = functional.embedding(contexts, inputs), functional.embedding(rows, outputs)
    if is_cbow:
        hidden, answers = _mean(hidden, is_used)[:, None], answers[:, None]
    else:
        answers = answers[:, None] * is_used[..., None]
    margins, counts = answers * (hidden @ targets.mT), answers.abs()
    doubts = torch.sigmoid(-margins)
    # The true curvature, doubts × (1 − doubts), is near 0 for a gross error, and would not damp it.
    steps, bends = rate * answers * doubts, rate * counts * doubts
    stiffness = (bends * _squares(hidden)[..., None]).sum(1)
    add_damped(outputs, rows.flatten(), (steps.mT @ hidden).flatten(0, 1), stiffness.flatten())
    moves, stiffness = steps @ targets, (bends * _squares(targets)[:, None]).sum(2)
    if is_cbow:
        moves, stiffness = _spread(moves[:, 0], stiffness[:, 0], is_used)
    add_damped(inputs, contexts.flatten(), moves.flatten(0, 1), stiffness.flatten())
    return -(counts * functional.logsigmoid(margins)).sum()


def softmax_step(
    inputs: Tensor, outputs: Tensor, windows: Windows, is_cbow: bool, rate: float
) -> Tensor:
    """U = H V'ᵀ, EI = C · softmax(U) − targets, EH = EI V', and V' ← V' − η EIᵀ H."""
    centres, contexts, is_used = windows
    if is_cbow:
        hidden = _mean(functional.embedding(contexts, inputs), is_used)
        targets, counts = centres[:, None], torch.ones_like(hidden[:, :1])
    else:
        hidden, targets, counts = functional.embedding(centres, inputs), contexts, is_used.float()
    logs = (hidden @ outputs.T).log_softmax(1)
    loss = -(counts * logs.gather(1, targets)).sum()
    expected = logs.exp_().mul_(counts.sum(1, keepdim=True))
    of_outputs, of_inputs = rate * _squares(hidden) @ expected, rate * expected @ _squares(outputs)
    errors = expected.scatter_add_(1, targets, -counts)
    moves = -rate * errors @ outputs
    outputs -= rate / of_outputs.clamp(min=1)[:, None] * (errors.T @ hidden)
    if is_cbow:
        moves, of_inputs = _spread(moves, of_inputs, is_used)
        add_damped(inputs, contexts.flatten(), moves.flatten(0, 1), of_inputs.flatten())
    else:
        add_damped(inputs, centres, moves, of_inputs)
    return loss


def _mean(vectors: Tensor, is_used: Tensor) -> Tensor:
    return ((is_used / is_used.sum(1, keepdim=True))[:, None] @ vectors)[:, 0]


def _spread(moves: Tensor, stiffness: Tensor, is_used: Tensor) -> tuple[Tensor, Tensor]:
    """In CBOW each word of a window takes the whole error, as in the CPU's kernels."""
    return is_used[..., None] * moves[:, None], is_used * stiffness[:, None]


def _squares(vectors: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    return lengths.square()
