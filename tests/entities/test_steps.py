"""One step of each model under each loss, against autograd on the equations."""

import numpy as np
import pytest
import torch

from entitysteps import FORMULAS, VARIANTS, chunk, complex_of, leaf, random_tables
from wordknit.entities.interactions import INTERACTIONS
from wordknit.entities.lessons import Lesson
from wordknit.entities.margin import MarginLoss, corrupted
from wordknit.entities.softmax import SoftmaxLoss
from wordknit.entities.steps import Steps
from wordknit.entities.triples import NO_TRIPLES, Sizes, both_ways
from wordknit.entities.weights import Adagrad, Sgd, Weights
from wordknit.kernels.tables import zero_table

DIM, SIZES = 6, Sizes(entities=11, relations=2)
TRIPLES = np.array([[0, 0, 1], [2, 0, 1], [3, 1, 3], [1, 1, 4]], np.int32)

every_variant = pytest.mark.parametrize(("model", "norm"), VARIANTS)


def plain_weights(interaction, relations, unit_length=False):
    entities, links = random_tables(interaction, SIZES.entities, relations)
    weights = Weights(Sgd(entities, DIM, unit_length), Sgd(links, interaction.relation_dim))
    return weights, *(leaf(part.vectors) for part in weights)


def stepped(tensor, rate):
    return (tensor - rate * tensor.grad).detach().numpy().astype(np.float32)


def softmax_loss(triples, sizes, batch_size, negatives, old=NO_TRIPLES, source_log_weight=4.0):
    exposure, generator = Lesson(triples, old).exposure(sizes.entities), np.random.default_rng(0)
    return SoftmaxLoss(sizes, exposure, batch_size, negatives, source_log_weight, generator)


@every_variant
def test_with_every_entity_drawn_one_step_is_the_exact_softmax_s(model, norm):
    interaction = INTERACTIONS[model](DIM, norm)
    weights, e, r = plain_weights(interaction, 2 * SIZES.relations)
    heads, relations, tails = torch.tensor(both_ways(TRIPLES, SIZES.relations)).long().T
    scores = FORMULAS[model](e[heads, None], r[relations, None], e[None], norm)
    scores[range(8), heads] += (4 if model.startswith("trans") else 0) * (heads != tails)
    expected = torch.nn.functional.cross_entropy(scores, tails, reduction="sum")
    if model == "complex":
        penalty = (complex_of(torch.cat([e[heads], r[relations], e[tails]])).abs() ** 3).sum()
    else:
        penalty = (e[heads] ** 2 + e[tails] ** 2).sum()
    (expected + 0.05 * penalty).backward()

    loss = softmax_loss(TRIPLES, SIZES, 4, 99, source_log_weight=interaction.source_log_weight)
    steps = Steps(interaction, loss, weights, penalty=0.05)
    assert steps.train(TRIPLES, chunk(0.1)) == pytest.approx((expected.item(), 8), rel=1e-5)
    np.testing.assert_allclose(weights.entities.vectors, stepped(e, 0.1), atol=1e-5)
    constrained = interaction.constrained(stepped(r, 0.1))
    np.testing.assert_allclose(weights.relations.vectors, constrained, atol=1e-5)


def test_an_update_gives_a_bonus_to_the_entities_that_it_shows_too_often():
    old = np.tile(np.array([[1, 0, 5], [6, 0, 7]], np.int32), (1_280, 1))  # a tenth in each epoch
    loss = softmax_loss(TRIPLES[:1], SIZES, 1, 99, old)
    batch, slopes = loss.batch(TRIPLES[:1], np.uint64(1), 0), loss.block.cells()
    summed = loss.differentiate(batch, np.zeros_like(slopes), slopes)
    shown = np.array([1, 129 / 1_281, 1, 1, 1, 0.1, 0.1, 0.1, 1, 1, 1])
    logits = leaf(0.7 * np.log([shown, shown]) + 4 * np.eye(2, 11))
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor([1, 0]), reduction="sum")
    expected.backward()
    assert summed == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(slopes[:11, :2], logits.grad.T, atol=1e-5)


def test_sampled_rivals_give_the_full_denominator_on_average():
    generator, sizes = np.random.default_rng(0), Sizes(200, 1)
    triples = np.column_stack(
        [generator.integers(200, size=4_000), [0] * 4_000, generator.zipf(1.5, 4_000) % 200]
    ).astype(np.int32)
    popular_first = 3 / np.arange(1, 201, dtype=np.float32) ** 0.5
    loss, ratios = softmax_loss(triples, sizes, 8, 20), []
    for start in range(0, len(triples), 8):
        batch = loss.batch(triples[start : start + 8], np.uint64(1), start)
        scores, slopes = loss.block.cells(), loss.block.cells()
        scores[: len(batch.candidates)] = popular_first[batch.candidates, None]
        sources = np.searchsorted(batch.candidates, batch.queries[:, 0])
        scores[sources, range(16)] -= 4 * (sources != batch.answers)
        loss.differentiate(batch, scores, slopes)
        exact = np.exp(popular_first[batch.queries[:, 2]]) / np.exp(popular_first).sum()
        ratios += list(exact / (1 + slopes[batch.answers, range(16)]))
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)


@every_variant
def test_one_step_of_the_margin_loss_equals_autograd(model, norm):
    interaction = INTERACTIONS[model](DIM, norm)
    weights, e, r = plain_weights(interaction, SIZES.relations, unit_length=True)
    pairs = corrupted(TRIPLES, SIZES.entities, 5, np.uint64(1), 0)
    head, relation, tail, false_head, false_tail = torch.tensor(pairs).long().T
    true = FORMULAS[model](e[head], r[relation], e[tail], norm)
    losses = torch.relu(
        0.1 - true + FORMULAS[model](e[false_head], r[relation], e[false_tail], norm)
    )
    assert losses.min() == 0 < losses.max()
    losses.sum().backward()

    steps = Steps(interaction, MarginLoss(SIZES, 0.1, 5), weights, penalty=0)
    assert steps.train(TRIPLES, chunk(0.1)) == pytest.approx((losses.sum().item(), 20), rel=1e-4)
    moved, entities = np.unique(pairs[:, [0, 2, 3, 4]]), stepped(e, 0.1)
    entities[moved] /= np.linalg.norm(entities[moved], axis=1, keepdims=True)
    np.testing.assert_allclose(weights.entities.vectors, entities, atol=1e-5)
    constrained = interaction.constrained(stepped(r, 0.1))
    np.testing.assert_allclose(weights.relations.vectors, constrained, atol=1e-5)


@pytest.mark.parametrize("dim", [1, 7, 100])
def test_one_step_of_adagrad_after_another_equals_torch_s(dim):
    part, expected = Adagrad(zero_table(4, dim), dim), leaf(np.zeros((4, dim)))
    optimiser = torch.optim.Adagrad([expected], lr=0.3)
    for gradients in np.random.default_rng(0).normal(size=(3, 4, dim)):
        gradients[1] = 0
        part.descend(np.array([3, 2, 1, 0], np.int32), gradients[::-1].astype(np.float32), 0.3)
        expected.grad = torch.tensor(gradients)
        optimiser.step()
    np.testing.assert_allclose(part.vectors, expected.detach(), atol=1e-6)


def test_adagrad_sums_a_row_s_squares_before_any_of_its_gradients_counts():
    part = Adagrad(zero_table(1, 1), 1)
    part.descend(np.zeros(2, np.int32), np.array([[3], [4]], np.float32), 1)
    assert part.vectors[0, 0] == pytest.approx(-7 / 5)


@pytest.mark.parametrize(("new", "old", "reminders"), [(1, 0, 0), (60, 7, 7), (90, 999, 360)])
def test_an_epoch_has_each_new_triple_once_among_some_old_ones(new, old, reminders):
    triples = np.arange(3 * (new + old), dtype=np.int32).reshape(-1, 3)
    lesson, orders = Lesson(triples[:new], triples[new:]), set()
    for key in np.random.default_rng(0).integers(2**64, size=5, dtype=np.uint64):
        rows = lesson.triples(chunk(0, key=key)._replace(stop=len(lesson)))[:, 0] // 3
        assert len(set(rows)) == len(rows) == new + reminders
        assert set(rows) >= set(range(new))
        orders.add(tuple(rows))
    assert len(orders) == min(new, 5)
