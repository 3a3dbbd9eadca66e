"""The full softmax against its equations in float64, and those against finite differences."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from wordknit.kernels.matmul import TILE_ROWS
from wordknit.kernels.tables import zero_table
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates
from wordknit.words.losses import SoftmaxLoss
from wordsteps import random_weights, windows_of

VOCABULARY = 101  # fills neither its last block nor its last tile
RATE = 0.1


def energy(v, v_out, sources, targets):
    """E = −Σ_c u_c + C · log Σ_j exp(u_j)"""
    u = v_out @ v[sources].mean(axis=0)
    return -u[targets].sum() + len(targets) * logsumexp(u)


def gradients(v, v_out, sources, targets):
    """Return the gradient that each table follows: EH for each source, and EI_j · h."""
    h = v[sources].mean(axis=0)
    ei = len(targets) * softmax(v_out @ h) - np.bincount(targets, minlength=len(v_out))
    eh = ei @ v_out
    return np.outer(np.bincount(sources, minlength=len(v)), eh), np.outer(ei, h)


def example(architecture, centre, context):
    return ([centre], context) if architecture is skipgram else (context, [centre])


def train(architecture, weights, centres, contexts, batch):
    windows = windows_of(centres, contexts)
    words = len(weights.inputs)
    with_spare = zero_table(words + TILE_ROWS, weights.dim)
    with_spare[:words] = weights.outputs
    objective = SoftmaxLoss(weights._replace(outputs=with_spare), batch)
    result = objective.train(architecture, windows, Rates(RATE, RATE), np.uint64(0))
    assert not with_spare[words:].any()
    weights.outputs[:] = with_spare[:words]
    return result


def in_float64(weights):
    return np.array(weights[:2], np.float64)


both_architectures = pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])


@both_architectures
@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize(("windows", "batch"), [(1, 1), (5, 1), (48, 48), (45, 19)])
def test_one_step_for_each_batch_follows_the_equations(architecture, dim, windows, batch):
    generator = np.random.default_rng(windows)
    centres = generator.integers(0, VOCABULARY, windows).tolist()
    contexts = [[100, *generator.integers(0, 9, generator.integers(0, 9))] for _ in centres]
    examples = [example(architecture, *window) for window in zip(centres, contexts, strict=True)]
    weights = random_weights(VOCABULARY, dim)
    tables, loss = in_float64(weights), 0
    for first in range(0, windows, batch):
        in_batch = examples[first : first + batch]
        loss += sum(energy(*tables, *pair) for pair in in_batch)
        tables = tables - RATE * np.sum([gradients(*tables, *pair) for pair in in_batch], axis=0)
    predicted = sum(len(targets) for _, targets in examples)
    result = train(architecture, weights, centres, contexts, batch)
    assert result == (pytest.approx(loss, rel=1e-5), predicted)
    np.testing.assert_allclose(weights[:2], tables, rtol=1e-4, atol=1e-4)


@both_architectures
def test_the_equations_and_the_kernel_agree_with_finite_differences(architecture):
    weights, centre, context = random_weights(9, 5), 2, [4, 7, 4, 2]
    sources, targets = example(architecture, centre, context)
    tables = in_float64(weights)
    slopes = np.zeros_like(tables)
    for place in np.ndindex(tables.shape):
        nudge = np.zeros_like(tables)
        nudge[place] = 1e-5
        above, below = (energy(*tables + sign * nudge, sources, targets) for sign in (1, -1))
        slopes[place] = (above - below) / 2e-5
    slopes[0] *= len(sources)  # CBOW gives each source the whole of EH
    np.testing.assert_allclose(gradients(*tables, sources, targets), slopes, atol=1e-8)
    train(architecture, weights, [centre], [context], batch=1)
    np.testing.assert_allclose((tables - weights[:2]) / RATE, slopes, atol=1e-5)


def test_scores_in_the_thousands_do_not_overflow():
    weights = random_weights(VOCABULARY, 7)
    weights.outputs[:] *= 1_000
    loss = energy(*in_float64(weights), [0], [1, 2])
    assert train(skipgram, weights, [0], [[1, 2]], batch=1)[0] == pytest.approx(loss, rel=1e-5)
    assert np.isfinite(weights[:2]).all()
