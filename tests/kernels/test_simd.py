from pathlib import Path

import numpy as np
import pytest

from forking import Forked
from wordknit.kernels.jit import kernel
from wordknit.kernels.logistic import logistic_loss
from wordknit.kernels.simd import LANES, load, store
from wordknit.kernels.tables import zero_table

TESTS = Path(__file__).parent.parent


@kernel
def apply_logistic(margins, losses, slopes):
    for at in range(0, len(margins), LANES):
        loss, slope = logistic_loss(load(margins, at))
        store(losses, at, loss)
        store(slopes, at, slope)


def test_logistic_loss_and_slope_match_numpy_far_into_both_tails():
    margins = np.concatenate([np.linspace(-40, 40, 4000), [-1e30, -500, 500, 1e30] * 4])
    margins = margins.astype(np.float32)
    losses, slopes = np.empty_like(margins), np.empty_like(margins)
    apply_logistic(margins, losses, slopes)
    exact = margins.astype(np.float64)
    np.testing.assert_allclose(losses, np.logaddexp(0, -exact), rtol=2e-6, atol=1e-12)
    np.testing.assert_allclose(slopes, np.exp(-np.logaddexp(0, exact)), rtol=2e-6, atol=1e-12)


@pytest.mark.parametrize("dim", [1, 7, 16, 100])
def test_every_row_starts_on_a_cache_line(dim):
    table = zero_table(3, dim)
    assert [row.ctypes.data % 64 for row in table] == [0, 0, 0]


@pytest.mark.parametrize(("lanes", "cpu"), [(4, "generic"), (8, None), (16, None)])
@pytest.mark.slow
def test_kernels_equal_autograd_at_other_vector_widths(lanes, cpu):
    if lanes == LANES:
        pytest.skip("this is the host's own width, which the other tests use")
    # LLVM splits a vector that is wider than the host's, so every width runs anywhere.
    choose = "" if cpu else f"jit.vector_lanes = lambda: {lanes}"
    script = f"""
import sys, pytest
from wordknit.kernels import jit
{choose}
from wordknit.kernels.simd import LANES
assert LANES == {lanes}
sys.exit(pytest.main(["-q", "--noconftest", "-p", "no:cacheprovider", "-k", "one_step",
                      "words/kernels",
                      "entities/training/test_optimisers.py", "entities/training/test_steps.py"]))
"""
    job = Forked("-c", script, cwd=TESTS, **({"NUMBA_CPU_NAME": cpu} if cpu else {}))
    output, notes = job.communicate()
    assert job.returncode == 0, output + notes
    assert " passed" in output
