"""The losses of word2vec, named as in fastText. Each trains either architecture.

Negative sampling and hierarchical softmax only choose the binary targets of each centre word, and
the architecture's kernel takes the steps. The full softmax has one kernel for both architectures.
"""

import math
from abc import ABC, abstractmethod
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import kernel
from wordknit.kernels.random import AliasTable, alias_table, draw, random_bits
from wordknit.kernels.rows import item
from wordknit.kernels.simd import LANES
from wordknit.settings.words import ResolvedWordSettings
from wordknit.words.data.windows import Bags, Windows, WordIds, interleaved
from wordknit.words.hot_rows import HotRows
from wordknit.words.huffman import Tree, leaf_count, node_weights, walk_paths
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.softmax import softmax_steps
from wordknit.words.kernels.subwords import Composition
from wordknit.words.kernels.types import BinaryTargets, Rates, Weights

NOISE_POWER = 0.75
LARGEST_BATCH = 48  # of the full softmax
_LARGEST_PUSH = 0.5
_CONTEXTS = 6  # the windows that a word is usually in
_HOT_OUTPUTS_ALONE = 256

Expected: TypeAlias = NDArray[np.float64]  # how often each row will be used, over the whole run


class Architecture(Protocol):
    """What the modules `skipgram` and `cbow` offer."""

    SHARING_WINDOWS: int  # so many in a row have the same negatives

    def sources_and_targets(self, windows: Windows) -> tuple[Bags, Bags]: ...

    def binary_logistic_steps(
        self,
        weights: Weights,
        windows: Windows,
        targets: BinaryTargets,
        rates: Rates,
        subwords: Composition | None,
    ) -> tuple[float, int]: ...


ARCHITECTURES: dict[str, Architecture] = {"skipgram": skipgram, "cbow": cbow}


class BinaryLogisticLoss(ABC):
    """A sum of logistic losses, over a few output vectors for each predicted word."""

    def __init__(self, weights: Weights, centres: Expected, updates: Expected, threads: int):
        copies_inputs = len(weights.inputs) > len(centres)  # it has spare rows for that
        hot_inputs = _CONTEXTS * centres if copies_inputs else centres[:0]
        hot_outputs = updates if copies_inputs else updates[:_HOT_OUTPUTS_ALONE]
        self._weights, self._hot_rows = weights, HotRows(weights.outputs, hot_outputs, threads)
        self._hot_inputs = HotRows(weights.inputs, hot_inputs, threads)
        self.output_updates = updates
        self.outputs_per_window = float(updates.sum() / centres.sum())
        self.untrained_loss = self.outputs_per_window * math.log(2)

    @abstractmethod
    def targets(self, centres: WordIds, key: np.uint64) -> BinaryTargets: ...

    def train(
        self,
        architecture: Architecture,
        windows: Windows,
        rates: Rates,
        key: np.uint64,
        subwords: Composition | None = None,
    ) -> tuple[float, int]:
        """Return the summed loss and the number of words predicted."""
        targets = self.targets(windows.centres, key)
        with (
            self._hot_rows.copied(targets.rows),
            self._hot_inputs.copied(windows.centres, windows.contexts.words),
        ):
            return architecture.binary_logistic_steps(
                self._weights, windows, targets, rates, subwords
            )


class UnigramSampler:
    """Gives each centre word negatives from the noise distribution, which is count ** 0.75."""

    def __init__(self, counts: NDArray[np.int64], negatives: int, shared_by: int = 1) -> None:
        noise = counts.astype(np.float64) ** NOISE_POWER
        self._table, self._per_window = alias_table(noise), 1 + negatives
        self._shared_by = shared_by
        self.draws_per_window = negatives * noise / noise.sum()  # of each word

    def targets(self, centres: WordIds, key: np.uint64) -> BinaryTargets:
        offsets = np.arange(0, len(centres) * self._per_window + 1, self._per_window)
        targets = _empty_targets(offsets, self._per_window, self._shared_by)
        _draw_targets(
            self._table, key, centres[interleaved(len(centres), self._shared_by)], targets
        )
        return targets


class NegativeSamplingLoss(BinaryLogisticLoss):
    """Tell the centre word from a few words drawn at random (Mikolov et al. 2013)."""

    def __init__(self, weights: Weights, sampler: UnigramSampler, centres: Expected, threads: int):
        updates = centres + centres.sum() * sampler.draws_per_window
        super().__init__(weights, centres, updates, threads)
        self._sampler = sampler

    def targets(self, centres: WordIds, key: np.uint64) -> BinaryTargets:
        return self._sampler.targets(centres, key)


class HierarchicalSoftmaxLoss(BinaryLogisticLoss):
    """Go left or right at each node of a word's path in a Huffman tree (Morin and Bengio 2005)."""

    def __init__(self, weights: Weights, tree: Tree, centres: Expected, threads: int):
        super().__init__(weights, centres, node_weights(tree, centres), threads)
        self._depths = np.zeros(leaf_count(tree), np.int64)
        for words, _, _ in walk_paths(tree):
            self._depths[words] += 1
        self._paths = paths = _empty_paths(self._depths)
        for level, (words, nodes, labels) in enumerate(walk_paths(tree)):
            positions = paths.offsets[words] + level
            paths.rows[positions], paths.labels[positions] = nodes, labels

    def targets(self, centres: WordIds, key: np.uint64) -> BinaryTargets:
        targets = _empty_paths(self._depths[centres])
        _copy_paths(self._paths, centres, targets)
        return targets


class SoftmaxLoss:
    """Cross-entropy over the whole vocabulary, for `batch_size` windows at a time."""

    def __init__(self, weights: Weights, batch_size: int) -> None:
        words = len(weights.inputs)
        self._weights, self._batch_size = weights, batch_size
        self.outputs_per_window, self.untrained_loss = float(words), math.log(words)

    def train(
        self,
        architecture: Architecture,
        windows: Windows,
        rates: Rates,
        key: np.uint64,
        subwords: Composition | None = None,
    ) -> tuple[float, int]:
        sources, targets = architecture.sources_and_targets(windows)
        loss = softmax_steps(self._weights, sources, targets, rates, self._batch_size, subwords)
        return loss, len(targets.words)


Loss: TypeAlias = BinaryLogisticLoss | SoftmaxLoss


def make_loss(
    settings: ResolvedWordSettings,
    weights: Weights,
    tree: Tree | None,
    counts: NDArray[np.int64],
    centres: Expected,
    threads: int,
) -> Loss:
    if settings.objective == "negative":
        # With subwords, so many windows would push a common n-gram at once that it overshoots.
        sharing = 1 if settings.subwords else ARCHITECTURES[settings.architecture].SHARING_WINDOWS
        sampler = UnigramSampler(counts, settings.negatives, sharing)
        return NegativeSamplingLoss(weights, sampler, centres, threads)
    if tree is not None:
        return HierarchicalSoftmaxLoss(weights, tree, centres, threads)
    # Each window of a batch, on every thread, pushes the commonest word's v' from the same start.
    # A batch is kept small enough that they do not overshoot together.
    push = settings.learning_rate * (settings.window + 1) * centres.max() / centres.sum()
    return SoftmaxLoss(weights, int(np.clip(_LARGEST_PUSH / (push * threads), 1, LARGEST_BATCH)))


def _empty_targets(offsets: NDArray[np.int64], longest: int, shared_by: int = 1) -> BinaryTargets:
    rows, labels = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1] + LANES, np.float32)
    return BinaryTargets(offsets, rows, labels, longest, shared_by)


def _empty_paths(depths: NDArray[np.int64]) -> BinaryTargets:
    return _empty_targets(np.append(0, np.cumsum(depths)), int(depths.max()))


@kernel
def _draw_targets(noise: AliasTable, key: np.uint64, centres: WordIds, out: BinaryTargets) -> None:
    _, rows, labels, per_window, shared_by = out
    sharing = 0  # how many more windows take the negatives of the one before
    for i, centre in enumerate(centres):
        first = i * per_window
        rows[np.uint64(first)], labels[np.uint64(first)] = centre, 1
        for at in range(first + 1, first + per_window):
            word = item(rows, at - per_window) if sharing else draw(noise, random_bits(key, at))
            rows[np.uint64(at)], labels[np.uint64(at)] = word, 0 if word == centre else -1
        sharing = (sharing or shared_by) - 1


@kernel
def _copy_paths(paths: BinaryTargets, centres: WordIds, targets: BinaryTargets) -> None:
    for i, word in enumerate(centres):
        source, target = np.uint64(paths.offsets[word]), np.uint64(targets.offsets[i])
        while target < np.uint64(targets.offsets[i + 1]):
            targets.rows[target] = paths.rows[source]
            targets.labels[target] = paths.labels[source]
            source, target = source + np.uint64(1), target + np.uint64(1)
