import numpy as np
import pytest
import torch

from entitysteps import leaf, softmax_loss
from wordknit.entities.losses import corrupted
from wordknit.entities.triples import Sizes

SIZES, TRIPLES = Sizes(entities=11, relations=2), np.array([[0, 0, 1]], np.int32)


def test_an_update_gives_a_bonus_to_the_entities_that_it_shows_too_often():
    old = np.tile(np.array([[1, 0, 5], [6, 0, 7]], np.int32), (1_280, 1))  # a tenth in each epoch
    loss = softmax_loss(TRIPLES, SIZES, 1, 99, old)
    batch, grad = loss.batch(TRIPLES, np.uint64(1), 0), loss.block.cells()
    summed = loss.differentiate(batch, np.zeros_like(grad), grad)
    shown = np.array([1, 129 / 1_281, 1, 1, 1, 0.1, 0.1, 0.1, 1, 1, 1])
    logits = leaf(0.7 * np.log([shown, shown]) + 4 * np.eye(2, 11))
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor([1, 0]), reduction="sum")
    expected.backward()
    assert summed == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(grad[:11, :2], logits.grad.T, atol=1e-5)


def test_sampled_negatives_give_the_full_denominator_on_average():
    generator, sizes = np.random.default_rng(0), Sizes(200, 1)
    triples = np.column_stack(
        [generator.integers(200, size=4_000), [0] * 4_000, generator.zipf(1.5, 4_000) % 200]
    ).astype(np.int32)
    popular_first = 3 / np.arange(1, 201, dtype=np.float32) ** 0.5
    loss, ratios = softmax_loss(triples, sizes, 8, 20), []
    for start in range(0, len(triples), 8):
        batch = loss.batch(triples[start : start + 8], np.uint64(1), start)
        scores, grad = loss.block.cells(), loss.block.cells()
        scores[: len(batch.candidates)] = popular_first[batch.candidates, None]
        heads = np.searchsorted(batch.candidates, batch.queries[:, 0])
        scores[heads, range(16)] -= 4 * (heads != batch.answers)
        loss.differentiate(batch, scores, grad)
        exact = np.exp(popular_first[batch.queries[:, 2]]) / np.exp(popular_first).sum()
        ratios += list(exact / (1 + grad[batch.answers, range(16)]))
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)


def test_either_the_head_or_the_tail_is_replaced_by_any_entity():
    steps = corrupted(np.array([[98, 7, 99]] * 10_000, np.int32), 10, 2, np.uint64(1), 0)
    assert (steps[:, :3] == [98, 7, 99]).all()
    new_head, new_tail = steps[:, 3] != 98, steps[:, 4] != 99
    assert (new_head != new_tail).all()
    for drawn in (steps[new_head, 3], steps[new_tail, 4]):
        np.testing.assert_allclose(np.bincount(drawn), [1000] * 10, rtol=0.12)
