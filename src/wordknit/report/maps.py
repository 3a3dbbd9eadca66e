"""What the page needs to draw and search a table of vectors, within a fixed number of bytes."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit.nearest import Matrix, Rows, unit_rows
from wordknit.report.layout import groups_of, plane_layout
from wordknit.report.rendering import clipped, script_json
from wordknit.vectors import Vectors

_BYTES = 2_200_000  # for each of the two tables
_MOST_SEARCHABLE = 20_000
_MOST_DRAWN = 2_000
_MOST_GROUPS = 10  # the stylesheet has a colour for each
_FEWEST_IN_A_GROUP = 5  # on average
_LONGEST_NAME = 120
_GRID = 9_999


def by_count(counts: NDArray[np.int64]) -> Rows:
    return np.argsort(-counts, kind="stable")[:_MOST_SEARCHABLE]


def by_count_and_chance(counts: NDArray[np.int64]) -> Rows:
    """Take turns between the commonest and a sample: a graph's hubs are often of one kind."""
    sample = np.random.default_rng(0).choice(
        len(counts), min(len(counts), _MOST_SEARCHABLE), replace=False
    )
    turns = np.column_stack([by_count(counts), sample]).ravel()
    return np.array(list(dict.fromkeys(turns.tolist()))[:_MOST_SEARCHABLE], np.intp)


def map_of(table: Vectors, counts: NDArray[np.int64], wanted: Rows) -> dict[str, Any]:
    """Describe as many of the `wanted` rows as fit. The first of them get `points`.

    The page finds neighbours itself, from a byte for each value. Lists of them would be smaller,
    but would take seconds to compute.
    """
    entries = _entries_that_fit(table, counts, wanted)
    vectors = unit_rows(table.matrix[wanted[: len(entries)]])
    drawn = vectors[:_MOST_DRAWN]
    groups = groups_of(drawn, min(max(len(drawn) // _FEWEST_IN_A_GROUP, 1), _MOST_GROUPS))
    points = np.rint(plane_layout(drawn) * _GRID).astype(int)
    return {
        **{"total": len(table), "dim": table.dim, "entries": entries, "grid": _GRID},
        "points": np.column_stack([points, groups]).tolist(),
        "typical": _typical_members(drawn, groups),
        "vectors": base64.b64encode(_as_bytes(vectors)).decode(),
    }


def _entries_that_fit(table: Vectors, counts: NDArray[np.int64], wanted: Rows) -> list[list[Any]]:
    """Each is a name, a count, and the key if that differs."""
    entries, room = [], float(_BYTES)
    for row in wanted.tolist():
        name, key = (clipped(own[row], _LONGEST_NAME) for own in (table.names, table.keys))
        entries.append([name, int(counts[row]), *([] if key == name else [key])])
        room -= len(script_json(entries[-1]).encode()) + 1 + table.dim * 4 / 3
        if room <= 0:
            break
    return entries


def _typical_members(vectors: Matrix, groups: Rows) -> list[list[int]]:
    """Return, for each group, the few members that are nearest its centre."""
    centred = unit_rows(vectors - vectors.mean(axis=0))
    typical = []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        likeness = centred[members] @ centred[members].mean(axis=0)
        typical.append(members[np.argsort(-likeness, kind="stable")[:3]].tolist())
    return typical


def _as_bytes(vectors: Matrix) -> bytes:
    """A cosine ignores each row's scale, so each can use the whole range."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    return bytes(np.rint(vectors / largest * 127).astype(np.int8).tobytes())
