"""Both architectures' kernels against autograd, for negative sampling and hierarchical softmax."""

from itertools import chain

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from wordknit.kernels.simd import LANES
from wordknit.words.data.windows import interleaved
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import BinaryTargets, Rates
from wordknit.words.losses import UnigramSampler
from wordsteps import random_weights, windows_of

VOCABULARY = 40

both_architectures = pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])


def plain_step(architecture, inputs, outputs, sources, targets, rate):
    """One step down Σ −log σ(label · v'·h), h being each source's vector or their mean."""
    v, v_out = (
        torch.tensor(table, dtype=torch.float64, requires_grad=True) for table in (inputs, outputs)
    )
    hidden = v[sources] if architecture is skipgram else v[sources].mean(0, keepdim=True)
    loss = sum(-logsigmoid(label * hidden @ v_out[row]).sum() for row, label in targets if label)
    loss.backward()
    undivided = len(sources) / len(hidden)  # CBOW gives each source the whole of EH
    moved = v - rate * undivided * v.grad, v_out - rate * v_out.grad
    return loss.item(), *(table.detach().numpy() for table in moved)


def targets_of(lists):
    rows, labels = zip(*chain(*lists), strict=True)
    return BinaryTargets(
        np.cumsum([0, *map(len, lists)]),
        np.array(rows, np.uint32),
        np.array([*labels, *[np.nan] * LANES], np.float32),
        max(map(len, lists)),
    )


@both_architectures
@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize(
    ("sources", "negatives"),
    [
        pytest.param([1, 2, 3, 4], [10, 11, 12, 13, 14], id="usual"),
        pytest.param([3], [10], id="one pair"),
        pytest.param(list(range(1, 10)), [10, 11, 12, 13, 14], id="odd window"),
        pytest.param([1, 2, 3], [10, 0, 10, 1, 0], id="noise repeats"),
        pytest.param([1, 1, 0, 2, 1, 0], [10, 11, 12, 13, 14], id="words repeat"),
        pytest.param([1, 2, 3], list(range(10, 30)), id="many tiles"),
        pytest.param([1, 2, 2], [10, 11, 12, 13, 14, 10, 0, 11], id="tiles overlap"),
    ],
)
def test_one_step_equals_autograd(architecture, dim, sources, negatives):
    weights = random_weights(VOCABULARY, dim)
    labelled = [(0, 1), *((word, -1 if word else 0) for word in negatives)]
    loss, *expected = plain_step(architecture, *weights[:2], sources, labelled, 0.1)
    windows = windows_of([0], [sources])
    result = architecture.binary_logistic_steps(
        weights, windows, targets_of([labelled]), Rates(0.1, 0.1)
    )
    assert result == (
        pytest.approx(loss, rel=1e-5),
        len(sources) if architecture is skipgram else 1,
    )
    np.testing.assert_allclose(weights[:2], expected, atol=1e-5)


@both_architectures
@pytest.mark.parametrize("seed", range(10))
def test_a_run_of_windows_equals_plain_steps_in_turn(architecture, seed):
    generator = np.random.default_rng(seed)
    contexts = [generator.integers(0, 8, size).tolist() for size in generator.integers(1, 11, 20)]
    lists = [
        [(generator.integers(12), generator.choice([-1, 1])) for _ in range(size)]
        for size in generator.integers(1, 20, 20)
    ]
    weights = random_weights(VOCABULARY, 10)
    expected, loss = weights[:2], 0
    for at, (sources, labelled) in enumerate(zip(contexts, lists, strict=True)):
        step_loss, *expected = plain_step(
            architecture, *expected, sources, labelled, 0.05 - 0.002 * at
        )
        loss += step_loss
    windows = windows_of([0] * 20, contexts)
    summed, _ = architecture.binary_logistic_steps(
        weights, windows, targets_of(lists), Rates(0.05, 0.01)
    )
    assert summed == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(weights[:2], expected, atol=1e-4)


@pytest.mark.parametrize(("count", "negatives"), [(19, 5), (3, 2), (16, 13)])
def test_cbow_s_windows_that_share_negatives_take_one_step_together(count, negatives):
    generator = np.random.default_rng(count)
    contexts = [
        generator.integers(0, 20, size).tolist() for size in generator.integers(1, 9, count)
    ]
    windows = windows_of(generator.integers(0, 12, count), contexts)
    targets = UnigramSampler(np.ones(12, int), negatives, 8).targets(windows.centres, np.uint64(1))
    rows = targets.rows.reshape(count, -1)
    order, weights = interleaved(count, 8), random_weights(VOCABULARY, 10)
    assert sorted(order) == list(range(count))
    assert rows[:, 0].tolist() == windows.centres[order].tolist()
    expected, loss = np.array(weights[:2], float), 0
    for start in range(0, count, 8):
        before = expected.copy()
        for window in order[start : start + 8]:
            centre = windows.centres[window]
            labelled = [(centre, 1), *((word, -int(word != centre)) for word in rows[start, 1:])]
            own_loss, *moved = plain_step(cbow, *before, contexts[window], labelled, 0.05)
            expected, loss = expected + moved - before, loss + own_loss
    summed, _ = cbow.binary_logistic_steps(weights, windows, targets, Rates(0.05, 0.05))
    assert summed == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(weights[:2], expected, atol=1e-4)
