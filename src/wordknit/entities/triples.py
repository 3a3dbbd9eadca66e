"""Triples as rows of numbers: renumbering, comparing and inverting them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.graph import Graph

Triples: TypeAlias = NDArray[np.int32]  # rows of head, relation and tail

UNSEEN = -1
NO_TRIPLES: Triples = np.empty((0, 3), np.int32)


class Sizes(NamedTuple):
    entities: int
    relations: int


def with_inverses(triples: Triples, relations: int) -> Triples:
    """Return each (h, r, t), and then each (t, r⁻¹, h). The number of r⁻¹ is r + `relations`."""
    return np.vstack([triples, triples[:, ::-1] + np.array([0, relations, 0], np.int32)])


def renumbered(graph: Graph, entities: Sequence[str], relations: Sequence[str]) -> Triples:
    """Return a graph's triples in a model's numbers, with UNSEEN for an id that the model lacks."""
    numbers = positions(graph.entities, entities), positions(graph.relations, relations)
    return mapped(graph.rows, *numbers)


def mapped(triples: Triples, entities: NDArray[np.int32], relations: NDArray[np.int32]) -> Triples:
    """Replace each number by the one at that index in `entities` or `relations`."""
    result = np.empty_like(triples)
    result[:, ::2], result[:, 1] = entities[triples[:, ::2]], relations[triples[:, 1]]
    return result


def positions(keys: Sequence[str], among: Sequence[str]) -> NDArray[np.int32]:
    rows = {key: row for row, key in enumerate(among)}
    return np.array([rows.get(key, UNSEEN) for key in keys], np.int32)


def is_seen(triples: Triples) -> NDArray[np.bool]:
    seen: NDArray[np.bool] = (triples != UNSEEN).all(axis=1)
    return seen


def is_among(rows: Triples, others: Triples) -> NDArray[np.bool]:
    """Tell for each row, of any width, whether `others` has it too."""
    others = others[np.isin(others[:, 0], rows[:, 0])]  # quick, and often leaves little to sort
    keys = _sortable(np.vstack([rows, others]))
    return np.isin(keys[: len(rows)], keys[len(rows) :])


def grouped_by_relation(triples: Triples, relations: int) -> list[NDArray[np.intp]]:
    """Return the indices of each relation's triples."""
    edges = np.cumsum(np.bincount(triples[:, 1], minlength=relations))
    return np.split(np.argsort(triples[:, 1]), edges[:-1])


def _sortable(rows: Triples) -> NDArray[np.intp | np.void]:
    """Pack each row into one value. Integers sort many times faster than bytes, where they fit."""
    spans = (rows.max(axis=0, initial=0).astype(np.int64) + 1 - UNSEEN).tolist()
    if math.prod(spans) <= np.iinfo(np.intp).max:
        return np.asarray(np.ravel_multi_index(tuple(rows.T), spans, mode="wrap"))
    return np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
