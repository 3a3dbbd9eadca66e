import numpy as np
import pytest

from wordknit.tasks.comparison.bootstrap import paired_bootstrap


def counts(is_right):
    return np.stack([is_right, *[np.ones_like(is_right)] * 2], axis=-1).astype(np.int64)


def test_with_one_seed_the_interval_is_that_of_a_paired_mean():
    ours, control = np.random.default_rng(1).random((2, 1, 2000)) < [[[0.8]], [[0.7]]]
    differences = ours.astype(float) - control
    margin = 1.96 * differences.std() / np.sqrt(2000)
    found = paired_bootstrap(counts(ours), counts(control), np.arange(2000))
    expected = differences.mean() + np.array([0, -margin, margin])
    np.testing.assert_allclose([found["gain"], found["low"], found["high"]], expected, atol=0.003)
    twice = paired_bootstrap(
        counts(np.tile(ours, 2)), counts(np.tile(control, 2)), np.tile(np.arange(2000), 2)
    )
    assert twice == pytest.approx(found)  # a text that comes again is no new evidence


@pytest.mark.parametrize("spread", [0.0, 0.02, 0.05])
def test_equal_arms_seldom_seem_to_differ_however_the_seeds_do(spread, few_resamplings):
    generator, false_alarms = np.random.default_rng(0), 0
    for _ in range(200):
        skills = 0.7 + spread * generator.standard_normal((2, 3, 1))
        found = paired_bootstrap(*counts(generator.random((2, 3, 400)) < skills), np.arange(400))
        false_alarms += not found["low"] <= 0 <= found["high"]
    assert false_alarms / 200 <= 0.1


@pytest.mark.parametrize(("texts", "is_clear"), [(1, False), (4, False), (8, True)])
def test_winning_on_a_few_texts_is_no_evidence(texts, is_clear):
    wins = np.ones((3, 40), bool)
    assert (
        paired_bootstrap(counts(wins), counts(~wins), np.arange(40) % texts)["low"] > 0
    ) == is_clear
