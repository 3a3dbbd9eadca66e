"""The binary tree of hierarchical softmax, whose leaves are the words.

A tree over V words is an array of 2V - 1 branches: one for each word, then one for each inner
node. A branch is twice the number of the inner node above, plus 1 on that node's "no" side. The
root's is -1. Inner nodes are numbered from the heaviest to the lightest, and grafted ones follow.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Tree: TypeAlias = NDArray[np.int32]

_ROOT = -1


def huffman_tree(counts: NDArray[np.int64]) -> Tree:
    """Join the two lightest nodes until one is left. Inner nodes arise in order of weight."""
    words, leaves = len(counts), np.argsort(-counts, kind="stable").tolist()
    weights, branches = counts.tolist(), [_ROOT] * (2 * len(counts) - 1)
    lightest_inner = words
    for inner in range(words - 1):
        weights.append(0)
        for side in (0, 1):
            has_inner = lightest_inner < words + inner
            if leaves and not (has_inner and weights[lightest_inner] < weights[leaves[-1]]):
                child = leaves.pop()
            else:
                child, lightest_inner = lightest_inner, lightest_inner + 1
            branches[child] = 2 * (words - 2 - inner) + side
            weights[-1] += weights[child]
    return np.array(branches[:words] + branches[words:][::-1], np.int32)


def grafted(tree: Tree, old_counts: NDArray[np.int64], new_counts: NDArray[np.int64]) -> Tree:
    """Add words, so that every old inner node keeps its number and its meaning.

    They fork off from the old node nearest to them in weight. The fork starts undecided, so they
    get half of that node's probability: about their due, and taken from few other words.
    """
    old_words, new_words = len(old_counts), len(new_counts)
    if new_words == 0:
        return tree.copy()
    weights = np.append(old_counts, inner_weights(tree, old_counts.astype(np.float64)))
    host = np.argmin(np.abs(np.log(weights / new_counts.sum())))
    old, own = tree.copy(), huffman_tree(new_counts)
    fork = old_words + new_words - 2
    old[host], new = 2 * fork, np.where(own == _ROOT, 2 * fork + 1, own + 2 * (old_words - 1))
    parts = [old[:old_words], new[:new_words], old[old_words:], new[new_words:]]
    return np.append(np.concatenate(parts), tree[host])


def climb(tree: Tree) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.int32]]]:
    """Go from all the leaves to the root, a level at a time.

    Yield the words still on their way, the inner node that each meets, and its answer, 1 or -1.
    """
    above = tree[words_in(tree) :]
    words, branches = np.arange(words_in(tree)), tree[: words_in(tree)]
    while len(words):
        nodes = branches >> 1
        yield words, nodes, 1 - 2 * (branches & 1)
        climbing = above[nodes] != _ROOT
        words, branches = words[climbing], above[nodes[climbing]]


def inner_weights(tree: Tree, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sum the weights of the words under each inner node."""
    sums = np.zeros(len(weights) - 1)
    for words, nodes, _ in climb(tree):
        np.add.at(sums, nodes, weights[words])
    return sums


def leaf_probabilities(tree: Tree, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Multiply σ(answer · score) over the inner nodes above each word."""
    logarithms = np.zeros(words_in(tree))
    for words, nodes, answers in climb(tree):
        logarithms[words] -= np.logaddexp(0, -answers * scores[nodes])
    return np.exp(logarithms)


def words_in(tree: Tree) -> int:
    return (len(tree) + 1) // 2
