"""One step of each model under each loss, against autograd on the equations."""

import numpy as np
import pytest
import torch

from entitysteps import (
    FORMULAS,
    PAPERS,
    VARIANTS,
    chunk,
    complex_of,
    leaf,
    random_tables,
    softmax_loss,
)
from wordknit.entities.losses import MarginRankingLoss, corrupted
from wordknit.entities.models import make_interaction
from wordknit.entities.training.optimisers import Sgd, Weights
from wordknit.entities.training.steps import KernelSteps, transe_sgd
from wordknit.entities.triples import Sizes, with_inverses
from wordknit.kernels.tables import uniform_table

DIM, SIZES = 6, Sizes(entities=11, relations=2)
TRIPLES = np.array([[0, 0, 1], [2, 0, 1], [3, 1, 3], [1, 1, 4]], np.int32)
HEAD_LOG_WEIGHTS = {"transe": 4, "transh": 4, "rotate": 0, "complex": 0}

every_variant = pytest.mark.parametrize(("model", "norm"), VARIANTS)


def plain_weights(interaction, relations, unit_length=False):
    entities, links = random_tables(interaction, SIZES.entities, relations)
    weights = Weights(Sgd(entities, DIM, unit_length), Sgd(links, interaction.relation_dim))
    return weights, *(leaf(part.vectors) for part in weights)


def stepped(tensor, rate):
    return (tensor - rate * tensor.grad).detach().numpy().astype(np.float32)


@every_variant
def test_with_every_entity_drawn_one_step_is_the_exact_softmax_s(model, norm):
    interaction = make_interaction(model, DIM, norm)
    weights, e, r = plain_weights(interaction, 2 * SIZES.relations)
    heads, relations, tails = torch.tensor(with_inverses(TRIPLES, SIZES.relations)).long().T
    scores = FORMULAS[model](e[heads, None], r[relations, None], e[None], norm)
    log_weight = HEAD_LOG_WEIGHTS.get(model, interaction.head_log_weight)
    scores[range(8), heads] += log_weight * (heads != tails)
    expected = torch.nn.functional.cross_entropy(scores, tails, reduction="sum")
    if model == "complex":
        penalty = (complex_of(torch.cat([e[heads], r[relations], e[tails]])).abs() ** 3).sum()
    elif model in PAPERS:
        penalty = (e[heads] ** 2 + e[tails] ** 2).sum()
    else:
        penalty = sum(interaction.penalties(torch.cat([e[heads], e[tails]]), r[relations]))
    (expected + 0.05 * penalty).backward()

    loss = softmax_loss(TRIPLES, SIZES, 4, 99, head_log_weight=interaction.head_log_weight)
    steps = KernelSteps(interaction, loss, weights, penalty=0.05)
    assert steps.train(TRIPLES, chunk(0.1)) == pytest.approx((expected.item(), 8), rel=1e-5)
    np.testing.assert_allclose(weights.entities.vectors, stepped(e, 0.1), atol=1e-5)
    constrained = interaction.constrained(stepped(r, 0.1))
    np.testing.assert_allclose(weights.relations.vectors, constrained, atol=1e-5)


@every_variant
def test_one_step_of_the_margin_loss_equals_autograd(model, norm):
    interaction = make_interaction(model, DIM, norm)
    weights, e, r = plain_weights(interaction, SIZES.relations, unit_length=True)
    pairs = corrupted(TRIPLES, SIZES.entities, 5, np.uint64(1), 0)
    head, relation, tail, false_head, false_tail = torch.tensor(pairs).long().T
    true = FORMULAS[model](e[head], r[relation], e[tail], norm)
    losses = torch.relu(
        0.1 - true + FORMULAS[model](e[false_head], r[relation], e[false_tail], norm)
    )
    assert losses.min() == 0 < losses.max()
    losses.sum().backward()

    steps = KernelSteps(interaction, MarginRankingLoss(SIZES, 0.1, 5), weights, penalty=0)
    assert steps.train(TRIPLES, chunk(0.1)) == pytest.approx((losses.sum().item(), 20), rel=1e-4)
    moved, entities = np.unique(pairs[:, [0, 2, 3, 4]]), stepped(e, 0.1)
    entities[moved] /= np.linalg.norm(entities[moved], axis=1, keepdims=True)
    np.testing.assert_allclose(weights.entities.vectors, entities, atol=1e-5)
    constrained = interaction.constrained(stepped(r, 0.1))
    np.testing.assert_allclose(weights.relations.vectors, constrained, atol=1e-5)


def plain_transe_step(entities, relations, step, norm, margin, rate):
    e, r = (
        torch.tensor(table, dtype=torch.float64, requires_grad=True)
        for table in (entities, relations)
    )
    head, relation, tail, false_head, false_tail = step
    true_distance = torch.linalg.vector_norm(e[head] + r[relation] - e[tail], norm)
    false_distance = torch.linalg.vector_norm(e[false_head] + r[relation] - e[false_tail], norm)
    loss = torch.relu(margin + true_distance - false_distance)
    loss.backward()
    moved = torch.nn.functional.normalize(e - rate * e.grad)
    return loss.item(), moved.detach().numpy(), (r - rate * r.grad).detach().numpy()


def tables(dim):
    generator = np.random.default_rng(dim)
    entities, relations = uniform_table(6, dim, 1, generator), uniform_table(2, dim, 0.3, generator)
    entities /= np.linalg.norm(entities, axis=1, keepdims=True)
    return entities, relations


@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(
    "step",
    [(0, 1, 2, 3, 2), (0, 1, 2, 0, 3), (0, 1, 0, 0, 3), (0, 1, 2, 2, 2), (0, 1, 2, 0, 2)],
    ids=["false head", "false tail", "self-link", "tail as head", "drew itself"],
)
def test_one_step_of_the_tuned_transe_equals_autograd(dim, norm, step):
    entities, relations = tables(dim)
    loss, new_entities, new_relations = plain_transe_step(
        entities, relations, step, norm, 30.0, 0.1
    )
    assert loss > 0
    steps = np.array([step], np.int32)
    result = transe_sgd(entities, relations, dim, steps, norm, 30.0, 0.1, 0.1)
    assert result == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(entities, new_entities, atol=1e-5)
    np.testing.assert_allclose(relations, new_relations, atol=1e-5)


@pytest.mark.parametrize("norm", [1, 2])
def test_a_tuned_run_equals_plain_transe_steps_in_turn_and_skips_those_past_the_margin(norm):
    triples = np.random.default_rng(0).integers(0, [6, 2, 6], (20, 3), dtype=np.int32)
    steps = corrupted(triples, 6, 2, np.uint64(1), 0)
    entities, relations = expected = tables(10)
    losses = []
    for at, step in enumerate(steps):
        loss, *expected = plain_transe_step(*expected, step, norm, 0.2, 0.05 - 0.001 * at)
        losses.append(loss)
    assert min(losses) == 0 < max(losses)
    result = transe_sgd(entities, relations, 10, steps, norm, 0.2, 0.05, 0.01)
    assert result == pytest.approx(sum(losses), rel=1e-4)
    np.testing.assert_allclose(np.vstack([entities, relations]), np.vstack(expected), atol=1e-4)
