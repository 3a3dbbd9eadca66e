import numpy as np
import pytest

from wordknit.words.huffman import huffman_tree, leaf_probabilities
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates
from wordknit.words.losses import HierarchicalSoftmaxLoss, NegativeSamplingLoss, UnigramSampler
from wordsteps import random_weights, windows_of

VOCABULARY = 40
KEY = np.uint64(7)


def test_negatives_follow_the_smoothed_counts_and_skip_the_target():
    counts, centres = np.array([160_000, 32_000, 0, 7_900, 100]), np.ones(50_000, np.uint32)
    targets = UnigramSampler(counts, 5).targets(centres, KEY)
    rows, labels = targets.rows.reshape(-1, 6), targets.labels[:300_000].reshape(-1, 6)
    noise = np.bincount(rows[:, 1:].ravel()) / 250_000
    np.testing.assert_allclose(noise, counts**0.75 / (counts**0.75).sum(), atol=0.005)
    assert noise[2] == 0
    assert {*rows[:, 0], *labels[:, 0]} == {1}
    np.testing.assert_array_equal(labels[:, 1:], np.where(rows[:, 1:] == 1, 0, -1))


@pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])
def test_the_hierarchical_loss_is_minus_the_log_of_the_leaf(architecture):
    counts = np.random.default_rng(0).zipf(1.5, VOCABULARY)
    tree, weights = huffman_tree(counts), random_weights(VOCABULARY, 7)
    leaves = leaf_probabilities(tree, weights.outputs.astype(float) @ weights.inputs[3])
    hierarchical = HierarchicalSoftmaxLoss(weights, tree, counts * 1.0, threads=1)
    for word, leaf in enumerate(leaves):
        loss, _ = hierarchical.train(architecture, windows_of([word], [[3]]), Rates(0.0, 0.0), KEY)
        assert loss == pytest.approx(-np.log(leaf), rel=1e-5)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_the_expected_updates_are_those_made_and_the_first_rows_get_most(objective):
    counts = np.array([9_000, 5_000, 3_000, 1_500, 700, 100])
    weights, centres = random_weights(6, 1), counts * 1.0
    if objective == "negative":
        loss = NegativeSamplingLoss(weights, UnigramSampler(counts, 5), centres, threads=1)
    else:
        loss = HierarchicalSoftmaxLoss(weights, huffman_tree(counts), centres, threads=1)
    updates = np.bincount(loss.targets(np.arange(6, dtype="u4").repeat(counts), KEY).rows)
    np.testing.assert_allclose(updates, loss.output_updates, rtol=0.1)
    assert list(updates) == sorted(updates, reverse=True)
