"""Hierarchical softmax: left or right at each inner node between a word and the root."""

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import kernel
from wordknit.kernels.simd import LANES
from wordknit.words.decisions import Decisions
from wordknit.words.tree import Tree, climb, inner_weights, words_in


class HierarchicalSoftmax:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._depths = tree, np.zeros(words_in(tree), np.int64)
        for words, _, _ in climb(tree):
            self._depths[words] += 1
        self._paths = paths = _blank(self._depths)
        for level, (words, nodes, answers) in enumerate(climb(tree)):
            places = paths.edges[words] + level
            paths.rows[places], paths.answers[places] = nodes, answers

    def visits(self, centres: NDArray[np.float64]) -> NDArray[np.float64]:
        return inner_weights(self._tree, centres)

    def decisions(self, centres: NDArray[np.uint32], key: np.uint64) -> Decisions:
        decisions = _blank(self._depths[centres])
        _copy_paths(self._paths, centres, decisions)
        return decisions


def _blank(lengths: NDArray[np.int64]) -> Decisions:
    edges = np.append(0, np.cumsum(lengths))
    rows, answers = np.empty(edges[-1], np.uint32), np.empty(edges[-1] + LANES, np.float32)
    return Decisions(edges, rows, answers, int(lengths.max()))


@kernel
def _copy_paths(paths: Decisions, centres: NDArray[np.uint32], decisions: Decisions) -> None:
    for i, word in enumerate(centres):
        source, target = np.uint64(paths.edges[word]), np.uint64(decisions.edges[i])
        while target < np.uint64(decisions.edges[i + 1]):
            decisions.rows[target] = paths.rows[source]
            decisions.answers[target] = paths.answers[source]
            source, target = source + np.uint64(1), target + np.uint64(1)
