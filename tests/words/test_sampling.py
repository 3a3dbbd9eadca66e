import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.words.numbering import BOUNDARY
from wordknit.words.sampling import WindowSampler

KEY = np.uint64(7)
COUNTS = np.array([160_000, 32_000, 7_900, 100])


def centres(windows):
    return windows.words[windows.first : windows.first + len(windows.reaches)]


def test_draws_follow_their_distributions():
    stream = np.repeat(np.arange(4, dtype=np.int32), COUNTS)
    windows = WindowSampler(COUNTS, 0.01, 5, 5).sample(stream, 0, len(stream), KEY)
    ratio = 0.01 / (COUNTS / COUNTS.sum())
    kept = np.bincount(centres(windows)) / COUNTS
    np.testing.assert_allclose(kept, np.minimum(np.sqrt(ratio) + ratio, 1), atol=0.01)
    noise = np.bincount(windows.negatives.ravel()) / windows.negatives.size
    np.testing.assert_allclose(noise, COUNTS**0.75 / (COUNTS**0.75).sum(), atol=0.005)
    reaches = np.bincount(windows.reaches) / len(windows.reaches)
    np.testing.assert_allclose(reaches, [0] + [0.2] * 5, atol=0.01)


@given(
    st.lists(st.integers(BOUNDARY, 3), min_size=1, max_size=60),
    st.integers(1, 20),
    st.sampled_from([0, 0.05]),
)
def test_windows_do_not_depend_on_where_chunks_are_cut(numbers, size, sample):
    stream, sampler = np.array(numbers, np.int32), WindowSampler(COUNTS, sample, 3, 1)

    def neighbourhoods(start, stop):
        words, first, reaches, _ = sampler.sample(stream, start, min(stop, len(stream)), KEY)
        return [words[at - 3 : at + 4].tolist() for at in range(first, first + len(reaches))]

    in_chunks = [
        row for start in range(0, len(stream), size) for row in neighbourhoods(start, start + size)
    ]
    assert in_chunks == neighbourhoods(0, len(stream))
    if sample == 0:
        assert [row[3] for row in in_chunks] == numbers
