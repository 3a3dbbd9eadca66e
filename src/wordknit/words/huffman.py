"""The Huffman tree of hierarchical softmax, whose leaves are the words.

A tree over V words is an array of 2V - 1 branches: one for each word, then one for each inner
node. A branch is twice the number of its parent, plus 1 on the side whose label is -1. The root's
is -1. Inner nodes are numbered from the heaviest to the lightest, and those of updates follow.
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


def extended_tree(tree: Tree, old_counts: NDArray[np.int64], new_counts: NDArray[np.int64]) -> Tree:
    """Add words, so that every old inner node keeps its number and its meaning.

    They fork off from the old node nearest to them in weight. The fork starts undecided, so they
    get half of that node's probability: about their due, and taken from few other words.
    """
    old_words, new_words = len(old_counts), len(new_counts)
    if new_words == 0:
        return tree.copy()
    weights = np.append(old_counts, node_weights(tree, old_counts.astype(np.float64)))
    host = np.argmin(np.abs(np.log(weights / new_counts.sum())))
    old, subtree = tree.copy(), huffman_tree(new_counts)
    fork = old_words + new_words - 2
    old[host] = 2 * fork
    new = np.where(subtree == _ROOT, 2 * fork + 1, subtree + 2 * (old_words - 1))
    parts = [old[:old_words], new[:new_words], old[old_words:], new[new_words:]]
    return np.append(np.concatenate(parts), tree[host])


def walk_paths(tree: Tree) -> Iterator[tuple[NDArray[np.integer], ...]]:
    """Go from all the leaves to the root, a level at a time.

    Yield the words still on their way, the inner node that each meets, and its label, 1 or -1.
    """
    parents = tree[leaf_count(tree) :]
    words, branches = np.arange(leaf_count(tree)), tree[: leaf_count(tree)]
    while len(words):
        nodes = branches >> 1
        yield words, nodes, 1 - 2 * (branches & 1)
        climbing = parents[nodes] != _ROOT
        words, branches = words[climbing], parents[nodes[climbing]]


def node_weights(tree: Tree, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sum the weights of the words under each inner node."""
    sums = np.zeros(len(weights) - 1)
    for words, nodes, _ in walk_paths(tree):
        np.add.at(sums, nodes, weights[words])
    return sums


def leaf_probabilities(tree: Tree, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Multiply σ(label · score) over the inner nodes above each word."""
    log_probabilities = np.zeros(leaf_count(tree))
    for words, nodes, labels in walk_paths(tree):
        log_probabilities[words] -= np.logaddexp(0, -labels * scores[nodes])
    return np.exp(log_probabilities)


def leaf_count(tree: Tree) -> int:
    return (len(tree) + 1) // 2
