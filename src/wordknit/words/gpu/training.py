"""Training on a chunk of the corpus, which lies on the device. All draws are made there."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from wordknit.errors import first_line
from wordknit.progress import warn
from wordknit.settings.words import ResolvedWordSettings
from wordknit.sgd.schedule import Chunk
from wordknit.words.data.indexer import BOUNDARY
from wordknit.words.data.stream import WordStream
from wordknit.words.data.windows import keep_probabilities
from wordknit.words.gpu.steps import Batch, negative_sampling_step, softmax_step
from wordknit.words.losses import NOISE_POWER

NegativeSampling: TypeAlias = Callable[[Batch, bool, float, Tensor], Tensor]

_FEWEST_STEPS = 5_000  # in a run
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 16_384
_BATCHES_PER_CHUNK = 64
_VALUES_AT_ONCE = 1 << 27  # in the largest tensor of a step
_MOST_FUSED_VALUES = 1 << 14  # in a window's targets, which have to fit into registers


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
        self._negative_sampling = _negative_sampling(self._inputs, self._outputs, settings)
        self.batch_size = _batch_size(len(stream), len(counts), settings)
        self.chunk_size = _BATCHES_PER_CHUNK * self.batch_size

    def train(self, chunk: Chunk) -> tuple[float, int]:
        """Return the summed loss and the number of words predicted."""
        self._generator.manual_seed(int(chunk.seed()))
        windows = self.windows(chunk.start, chunk.stop)
        batches = -(-len(windows.centres) // self.batch_size)
        is_cbow, loss = self._settings.architecture == "cbow", self._noise.new_zeros(())
        rates = np.linspace(chunk.first_rate, chunk.last_rate, batches, endpoint=False)
        is_softmax = self._settings.objective == "softmax"
        negatives = self.negatives(0 if is_softmax else len(windows.centres))
        for at, rate in enumerate(rates.tolist()):
            # Neighbours share most of their words, so they go into different batches.
            batch = Batch(*(tensor[at::batches] for tensor in windows))
            if is_softmax:
                loss += softmax_step(self._inputs, self._outputs, batch, is_cbow, rate)
            else:
                loss += self._negative_sampling(batch, is_cbow, rate, negatives[at::batches])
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


def _negative_sampling(
    inputs: Tensor, outputs: Tensor, settings: ResolvedWordSettings
) -> NegativeSampling:
    """Return the fused step if it can be had. Triton needs Linux and a C compiler."""
    fits = (settings.negatives + 1) * settings.dim <= _MOST_FUSED_VALUES
    if settings.objective == "negative" and inputs.is_cuda and fits:
        try:
            from wordknit.words.gpu.fused import FusedNegativeSampling, try_out

            try_out(inputs, settings.window, settings.negatives, settings.architecture == "cbow")
            return FusedNegativeSampling(inputs, outputs)
        except Exception as error:  # its compilers raise many kinds
            warn(f"words train more slowly without Triton: {first_line(error)}")
    return partial(negative_sampling_step, inputs, outputs)


def _batch_size(words: int, vocabulary: int, settings: ResolvedWordSettings) -> int:
    wanted = np.clip(words * settings.epochs // _FEWEST_STEPS, _SMALLEST_BATCH, _LARGEST_BATCH)
    values = max(2 * settings.window, settings.negatives + 1) * settings.dim
    if settings.objective == "softmax":
        values = max(values, vocabulary)
    return max(min(int(wanted), _VALUES_AT_ONCE // values), 1)
