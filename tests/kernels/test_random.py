import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.kernels.jit import kernel
from wordknit.kernels.random import alias_table, random_bits


@kernel
def fill_with_bits(key, out):
    for i in range(len(out)):
        out[i] = random_bits(key, i + 1)


def test_bits_are_the_published_splitmix64_sequence():
    out = np.zeros(3, np.uint64)
    fill_with_bits(np.uint64(1234567), out)
    assert out.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@given(st.lists(st.floats(1e-3, 1e6), min_size=1, max_size=50))
def test_alias_table_holds_the_weights(weights):
    weights = np.array(weights)
    table = alias_table(weights)
    kept = table[:, 0] / (2**32 - 1)
    shares = kept + np.bincount(table[:, 1], weights=1 - kept, minlength=len(weights))
    np.testing.assert_allclose(shares / len(weights), weights / weights.sum(), atol=1e-8)
