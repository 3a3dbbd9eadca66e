import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.words.huffman import extended_tree, huffman_tree, leaf_probabilities, walk_paths

counts = st.lists(st.integers(1, 1000), min_size=2, max_size=40).map(np.array)


def scores(nodes):
    return np.random.default_rng(nodes).normal(0, 3, nodes)


@given(counts)
def test_the_leaves_sum_to_one(counts):
    leaves = leaf_probabilities(huffman_tree(counts), scores(len(counts) - 1))
    assert leaves.sum() == pytest.approx(1, abs=1e-12)


@given(counts)
def test_no_tree_has_shorter_paths(counts):
    heap, shortest = sorted(counts), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        shortest += joined
    assert sum(counts[words].sum() for words, _, _ in walk_paths(huffman_tree(counts))) == shortest


@given(counts, st.lists(st.integers(1, 9), min_size=1, max_size=9).map(np.array))
def test_adding_words_only_halves_the_words_under_one_node(old, new):
    tree, old_scores = huffman_tree(old), scores(len(old) - 1)
    before = leaf_probabilities(tree, old_scores)
    after = leaf_probabilities(extended_tree(tree, old, new), np.append(old_scores, 0 * new))
    assert after.sum() == pytest.approx(1, abs=1e-12)
    kept = (after[: len(old)] / before).round(9)
    assert {0.5} <= set(kept) <= {0.5, 1}
    assert abs(np.log(old[kept < 1].sum() / new.sum())) <= np.abs(np.log(old / new.sum())).min()
