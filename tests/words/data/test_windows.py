from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.kernels.random import as_thresholds
from wordknit.words.data.indexer import BOUNDARY
from wordknit.words.data.windows import WindowSampler, _subsample

KEY = np.uint64(7)
COUNTS = np.array([160_000, 32_000, 7_900, 100])


def listed(sampler, stream, size):
    """Return each centre with its context, sampling `size` words at a time."""
    pairs = []
    for start in range(0, len(stream), size):
        stop = min(start + size, len(stream))
        centres, (words, offsets) = sampler.sample(np.array(stream, np.int32), start, stop, KEY)
        pairs += zip(centres, (words[a:b].tolist() for a, b in pairwise(offsets)), strict=True)
    return pairs


def test_draws_follow_their_distributions():
    stream = np.repeat(np.arange(4, dtype=np.int32), COUNTS)
    windows = WindowSampler(COUNTS, 0.01, 5).sample(stream, 0, len(stream), KEY)
    ratio = 0.01 / (COUNTS / COUNTS.sum())
    kept = np.bincount(windows.centres) / COUNTS
    np.testing.assert_allclose(kept, np.minimum(np.sqrt(ratio) + ratio, 1), atol=0.01)
    reaches = np.bincount(np.diff(windows.contexts.offsets) // 2) / len(windows.centres)
    np.testing.assert_allclose(reaches, [0] + [0.2] * 5, atol=0.01)


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 20), st.integers(1, 6))
def test_a_window_reaches_equally_far_both_ways_unless_its_line_ends(ends, size, window):
    stream = [BOUNDARY if end and at % 3 else at for at, end in enumerate(ends)]

    def around(centre, reach):
        near = range(max(centre - reach, 0), min(centre + reach + 1, len(stream)))
        return [
            other
            for other in near
            if other != centre
            and BOUNDARY not in stream[min(centre, other) : max(centre, other) + 1]
        ]

    windows = listed(WindowSampler(np.ones(60, np.int64), 0, window), stream, size)
    assert [centre for centre, _ in windows] == [at for at in range(len(stream)) if around(at, 1)]
    for centre, context in windows:
        assert context in [around(int(centre), reach) for reach in range(1, window + 1)]


@given(st.lists(st.integers(BOUNDARY, 3), min_size=1, max_size=60), st.integers(1, 20))
def test_thinned_windows_do_not_depend_on_where_chunks_are_cut(stream, size):
    sampler = WindowSampler(COUNTS, 0.05, 1)
    assert listed(sampler, stream, size) == listed(sampler, stream, len(stream))


@given(st.lists(st.integers(BOUNDARY, 3), min_size=1, max_size=60), st.integers(1, 20))
def test_a_thinned_chunk_sees_a_whole_window_past_each_end(stream, size):
    stream, keep = np.array(stream, np.int32), as_thresholds(np.array([0.3, 0.6, 1]))

    def neighbourhoods(start, stop):
        words = np.full(len(stream) + 7, BOUNDARY, np.int32)
        kept = _subsample(stream, start, min(stop, len(stream)), keep, KEY, 3, words)
        return [words[at : at + 7].tolist() for at in range(kept)]

    starts = range(0, len(stream), size)
    in_chunks = [row for start in starts for row in neighbourhoods(start, start + size)]
    assert in_chunks == neighbourhoods(0, len(stream))
