"""The tuned kernel against autograd on the plain definition of negative sampling."""

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from wordknit.compute.tables import uniform_table, vector_width
from wordknit.words.kernel import new_scratch, train_windows
from wordknit.words.numbering import BOUNDARY

VOCABULARY = 40


def plain_step(inputs, outputs, sources, target, negatives, rate):
    """One step down Σ −log σ(v'_target·h) − Σ_k log σ(−v'_k·h), h being each source's vector."""
    v, v_out = (
        torch.tensor(table, dtype=torch.float64, requires_grad=True) for table in (inputs, outputs)
    )
    noise = [word for word in negatives if word != target]
    loss = sum(
        -logsigmoid(v_out[target] @ v[word]) - logsigmoid(-v_out[noise] @ v[word]).sum()
        for word in sources
    )
    loss.backward()
    return (
        loss.item(),
        (v - rate * v.grad).detach().numpy(),
        (v_out - rate * v_out.grad).detach().numpy(),
    )


def tables(dim):
    generator = np.random.default_rng(dim)
    return [uniform_table(VOCABULARY, dim, 2 / dim**0.25, generator) for _ in range(2)]


def kernel_steps(inputs, outputs, dim, words, first, reaches, negatives, rates):
    return train_windows(
        inputs,
        outputs,
        vector_width(dim),
        np.array([BOUNDARY, *words, BOUNDARY], np.int32),
        first + 1,
        np.array(reaches, np.int32),
        np.array(negatives, np.int32),
        *rates,
        new_scratch(dim, max(reaches), len(negatives[0])),
    )


@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize(
    ("left", "right", "negatives"),
    [
        ([1, 2], [3, 4], [10, 11, 12, 13, 14]),
        ([], [3], [10]),
        ([1, 2, 3, 4, 5], [6, 7, 8, 9], [10, 11, 12, 13, 14]),
        ([1], [2, 3], [10, 0, 10, 1, 0]),
        ([1, 1, 0], [2, 1, 0], [10, 11, 12, 13, 14]),
        ([1, 2], [3], list(range(10, 25))),
        ([1, 2], [2], [10, 11, 12, 13, 14, 10, 0, 11]),
    ],
    ids=[
        "usual",
        "one pair",
        "odd window",
        "noise repeats",
        "words repeat",
        "many tiles",
        "tiles overlap",
    ],
)
def test_one_step_equals_autograd(dim, left, right, negatives):
    inputs, outputs = tables(dim)
    loss, new_inputs, new_outputs = plain_step(inputs, outputs, left + right, 0, negatives, 0.1)
    result = kernel_steps(
        inputs, outputs, dim, [*left, 0, *right], len(left), [5], [negatives], (0.1, 0.1)
    )
    assert result == (pytest.approx(loss, rel=1e-5), len(left + right))
    np.testing.assert_allclose(inputs, new_inputs, atol=1e-5)
    np.testing.assert_allclose(outputs, new_outputs, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_a_run_of_windows_equals_plain_steps_in_turn(seed):
    generator = np.random.default_rng(seed)
    words = generator.integers(BOUNDARY, 8, 20).tolist()
    reaches = generator.integers(1, 5, 20).tolist()
    negatives = generator.integers(0, 12, (20, generator.integers(1, 14))).tolist()
    inputs, outputs = tables(10)
    expected = inputs.copy(), outputs.copy()
    for at, target in enumerate(words):
        sources = [
            words[other]
            for other in range(20)
            if 0 < abs(other - at) <= reaches[at]
            and BOUNDARY not in words[min(at, other) : max(at, other) + 1]
        ]
        if sources:
            _, *expected = plain_step(*expected, sources, target, negatives[at], 0.05 - 0.002 * at)
    kernel_steps(inputs, outputs, 10, words, 0, reaches, negatives, (0.05, 0.01))
    np.testing.assert_allclose([inputs, outputs], expected, atol=1e-4)
