"""Both architectures' kernels against autograd, for negative sampling and hierarchical softmax."""

from itertools import chain

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from wordknit.kernels.simd import LANES
from wordknit.words import cbow, skipgram
from wordknit.words.decisions import Decisions
from wordknit.words.hierarchical import HierarchicalSoftmax
from wordknit.words.negative import NegativeSampling
from wordknit.words.tree import huffman_tree, leaf_probabilities
from wordknit.words.weights import Rates
from wordsteps import random_weights, windows_of

VOCABULARY = 40
KEY = np.uint64(7)

both_architectures = pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])


def plain_step(architecture, inputs, outputs, sources, decisions, rate):
    """One step down Σ −log σ(answer · v'·h), h being each source's vector or their mean."""
    v, v_out = (
        torch.tensor(table, dtype=torch.float64, requires_grad=True) for table in (inputs, outputs)
    )
    hidden = v[sources] if architecture is skipgram else v[sources].mean(0, keepdim=True)
    loss = sum(
        -logsigmoid(answer * hidden @ v_out[row]).sum() for row, answer in decisions if answer
    )
    loss.backward()
    undivided = len(sources) / len(hidden)  # CBOW gives each source the whole of EH
    moved = v - rate * undivided * v.grad, v_out - rate * v_out.grad
    return loss.item(), *(table.detach().numpy() for table in moved)


def decisions_of(lists):
    rows, answers = zip(*chain(*lists), strict=True)
    return Decisions(
        np.cumsum([0, *map(len, lists)]),
        np.array(rows, np.uint32),
        np.array([*answers, *[np.nan] * LANES], np.float32),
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
    asked = [(0, 1), *((word, -1 if word else 0) for word in negatives)]
    loss, *expected = plain_step(architecture, *weights[:2], sources, asked, 0.1)
    windows = windows_of([0], [sources])
    result = architecture.decide(weights, windows, decisions_of([asked]), Rates(0.1, 0.1))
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
    for at, (sources, asked) in enumerate(zip(contexts, lists, strict=True)):
        own, *expected = plain_step(architecture, *expected, sources, asked, 0.05 - 0.002 * at)
        loss += own
    windows = windows_of([0] * 20, contexts)
    summed, _ = architecture.decide(weights, windows, decisions_of(lists), Rates(0.05, 0.01))
    assert summed == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(weights[:2], expected, atol=1e-4)


def test_negatives_follow_the_smoothed_counts_and_skip_the_target():
    counts, centres = np.array([160_000, 32_000, 0, 7_900, 100]), np.ones(50_000, np.uint32)
    decisions = NegativeSampling(counts, 5).decisions(centres, KEY)
    rows, answers = decisions.rows.reshape(-1, 6), decisions.answers[:300_000].reshape(-1, 6)
    noise = np.bincount(rows[:, 1:].ravel()) / 250_000
    np.testing.assert_allclose(noise, counts**0.75 / (counts**0.75).sum(), atol=0.005)
    assert noise[2] == 0
    assert {*rows[:, 0], *answers[:, 0]} == {1}
    np.testing.assert_array_equal(answers[:, 1:], np.where(rows[:, 1:] == 1, 0, -1))


@both_architectures
def test_the_hierarchical_loss_is_minus_the_log_of_the_leaf(architecture):
    counts = np.random.default_rng(0).zipf(1.5, VOCABULARY)
    tree, weights = huffman_tree(counts), random_weights(VOCABULARY, 7)
    leaves = leaf_probabilities(tree, weights.outputs.astype(float) @ weights.inputs[3])
    for word, leaf in enumerate(leaves):
        windows = windows_of([word], [[3]])
        decisions = HierarchicalSoftmax(tree).decisions(windows.centres, KEY)
        loss, _ = architecture.decide(weights, windows, decisions, Rates(0.0, 0.0))
        assert loss == pytest.approx(-np.log(leaf), rel=1e-5)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_the_expected_visits_are_those_made_and_the_first_rows_get_most(objective):
    counts = np.array([9_000, 5_000, 3_000, 1_500, 700, 100])
    tree = huffman_tree(counts)
    decider = NegativeSampling(counts, 5) if objective == "negative" else HierarchicalSoftmax(tree)
    visits = np.bincount(decider.decisions(np.arange(6, dtype="u4").repeat(counts), KEY).rows)
    np.testing.assert_allclose(visits, decider.visits(counts * 1.0), rtol=0.1)
    assert list(visits) == sorted(visits, reverse=True)
