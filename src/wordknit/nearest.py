"""Exact nearest neighbours by cosine, in blocks, so that the table can stay memory-mapped."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.intp]

_TABLE_BLOCK = 8_192
_QUERY_BLOCK = 256
_GROUP = 16


def unit_rows(matrix: Matrix) -> Matrix:
    scaled: Matrix = matrix / _lengths(matrix)
    return scaled


def row_dots(left: Matrix, right: Matrix) -> Matrix:
    """Return a column with the dot product of each pair of rows."""
    dots: Matrix = np.einsum("ij,ij->i", left, right)[:, None]
    return dots


def analogy_queries(table: Matrix, given: Rows) -> Matrix:
    """Return 3CosAdd's b - a + c, of unit vectors, for each row (a, b, c) of `given`."""
    a, b, c = (unit_rows(table[rows]) for rows in given.T)
    return b - a + c


def nearest(
    table: NDArray[np.floating], queries: Matrix, excluded: Rows, top: int
) -> tuple[Rows, Matrix]:
    """Return the rows nearest to each query, the nearest first, and their cosines.

    The rows in `excluded[i]` are no answer for query i: they come last, with a cosine of -inf.
    """
    queries, top = unit_rows(queries), min(top, len(table))
    rows = np.zeros((len(queries), top), np.intp)
    cosines = np.full((len(queries), top), -np.inf, np.float32)
    if len(queries) == 0:
        return rows, cosines
    step = max(_TABLE_BLOCK, top)
    for start in range(0, len(table), step):
        block = table[start : start + step].astype(np.float32, copy=False)
        lengths = _lengths(block)  # never cached, so they cannot go stale when the table changes
        for first in range(0, len(queries), _QUERY_BLOCK):
            batch = slice(first, first + _QUERY_BLOCK)
            scores = queries[batch] @ block.T
            scores /= lengths.T
            local = excluded[batch] - start
            query, column = np.nonzero((local >= 0) & (local < len(block)))
            scores[query, local[query, column]] = -np.inf
            best = _best_columns(scores, top)
            both_rows = np.hstack([rows[batch], start + best])
            both_cosines = np.hstack([cosines[batch], np.take_along_axis(scores, best, axis=1)])
            order = np.argsort(-both_cosines, axis=1, kind="stable")[:, :top]
            rows[batch] = np.take_along_axis(both_rows, order, axis=1)
            cosines[batch] = np.take_along_axis(both_cosines, order, axis=1)
    return rows, cosines


def _lengths(matrix: Matrix) -> Matrix:
    lengths: Matrix = np.maximum(np.sqrt(row_dots(matrix, matrix)), 1e-30)
    return lengths


def _best_columns(scores: Matrix, top: int) -> Rows:
    if top == 1:
        best: Rows = scores.argmax(axis=1, keepdims=True)
        return best
    if (groups := scores.shape[1] // _GROUP) <= top:
        return _largest(scores, top)
    # The best scores lie in the groups with the best maxima, which are far quicker to find.
    maxima = scores[:, : groups * _GROUP].reshape(len(scores), _GROUP, groups).max(axis=1)
    members = _largest(maxima, top)[:, None] + groups * np.arange(_GROUP)[:, None]
    rest = np.tile(np.arange(groups * _GROUP, scores.shape[1]), (len(scores), 1))
    columns = np.hstack([members.reshape(len(scores), -1), rest])
    return np.take_along_axis(columns, _largest(np.take_along_axis(scores, columns, 1), top), 1)


def _largest(scores: Matrix, top: int) -> Rows:
    count = min(top, scores.shape[1])
    return np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
