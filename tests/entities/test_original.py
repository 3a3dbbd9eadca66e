"""The tuned kernel against autograd on the plain definition of TransE."""

import numpy as np
import pytest
import torch

from wordknit.entities.margin import corrupted
from wordknit.entities.original import train_steps
from wordknit.kernels.tables import uniform_table


def plain_step(entities, relations, step, norm, margin, rate):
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
def test_one_step_equals_autograd(dim, norm, step):
    entities, relations = tables(dim)
    loss, new_entities, new_relations = plain_step(entities, relations, step, norm, 30.0, 0.1)
    assert loss > 0
    steps = np.array([step], np.int32)
    result = train_steps(entities, relations, dim, steps, norm, 30.0, 0.1, 0.1)
    assert result == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(entities, new_entities, atol=1e-5)
    np.testing.assert_allclose(relations, new_relations, atol=1e-5)


@pytest.mark.parametrize("norm", [1, 2])
def test_a_run_equals_plain_steps_in_turn_and_skips_those_past_the_margin(norm):
    triples = np.random.default_rng(0).integers(0, [6, 2, 6], (20, 3), dtype=np.int32)
    steps = corrupted(triples, 6, 2, np.uint64(1), 0)
    entities, relations = expected = tables(10)
    losses = []
    for at, step in enumerate(steps):
        loss, *expected = plain_step(*expected, step, norm, 0.2, 0.05 - 0.001 * at)
        losses.append(loss)
    assert min(losses) == 0 < max(losses)
    result = train_steps(entities, relations, 10, steps, norm, 0.2, 0.05, 0.01)
    assert result == pytest.approx(sum(losses), rel=1e-4)
    np.testing.assert_allclose(np.vstack([entities, relations]), np.vstack(expected), atol=1e-4)


def test_either_the_head_or_the_tail_is_replaced_by_any_entity():
    steps = corrupted(np.array([[98, 7, 99]] * 10_000, np.int32), 10, 2, np.uint64(1), 0)
    assert (steps[:, :3] == [98, 7, 99]).all()
    new_head, new_tail = steps[:, 3] != 98, steps[:, 4] != 99
    assert (new_head != new_tail).all()
    for drawn in (steps[new_head, 3], steps[new_tail, 4]):
        np.testing.assert_allclose(np.bincount(drawn), [1000] * 10, rtol=0.12)
