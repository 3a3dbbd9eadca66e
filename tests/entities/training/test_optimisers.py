import numpy as np
import pytest
import torch

from entitysteps import leaf
from wordknit.entities.training.optimisers import Adagrad
from wordknit.kernels.tables import zero_table


@pytest.mark.parametrize("dim", [1, 7, 100])
def test_one_step_of_adagrad_after_another_equals_torch_s(dim):
    part, expected = Adagrad(zero_table(4, dim), dim), leaf(np.zeros((4, dim)))
    optimiser = torch.optim.Adagrad([expected], lr=0.3)
    for gradients in np.random.default_rng(0).normal(size=(3, 4, dim)):
        gradients[1] = 0
        part.step(np.array([3, 2, 1, 0], np.int32), gradients[::-1].astype(np.float32), 0.3)
        expected.grad = torch.tensor(gradients)
        optimiser.step()
    np.testing.assert_allclose(part.vectors, expected.detach(), atol=1e-6)


def test_adagrad_sums_a_row_s_squares_before_any_of_its_gradients_counts():
    part = Adagrad(zero_table(1, 1), 1)
    part.step(np.zeros(2, np.int32), np.array([[3], [4]], np.float32), 1)
    assert part.vectors[0, 0] == pytest.approx(-7 / 5)
