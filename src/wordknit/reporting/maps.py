"""The map of a table of vectors: t-SNE points, k-means clusters, and what searching it needs."""

import base64
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from wordknit.nearest import Matrix, Rows, unit_rows
from wordknit.reporting.rendering import clipped, script_json
from wordknit.vectors import Vectors

_BYTES = 2_200_000  # for each of the two tables
_MOST_SEARCHABLE = 20_000
_MOST_DRAWN = 2_000
_MOST_CLUSTERS = 10  # the stylesheet has a colour for each
_MEAN_CLUSTER_SIZE = 5  # at least
_LONGEST_NAME = 120
_GRID = 9_999
_PERPLEXITY = 8


def by_count(counts: NDArray[np.int64]) -> Rows:
    return np.argsort(-counts, kind="stable")[:_MOST_SEARCHABLE]


def by_count_and_sample(counts: NDArray[np.int64]) -> Rows:
    """Alternate the commonest with a random sample: a graph's hubs are often of one kind."""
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
    with threadpool_limits(1):  # threads add up in any order, and the map would vary
        clusters = kmeans_clusters(
            drawn, min(len(drawn) // _MEAN_CLUSTER_SIZE, _MOST_CLUSTERS) or 1
        )
        points = np.rint(tsne_layout(drawn) * _GRID).astype(int)
    return {
        **{"total": len(table), "dim": table.dim, "entries": entries, "grid": _GRID},
        "points": np.column_stack([points, clusters]).tolist(),
        "typical": _typical_members(drawn, clusters),
        "vectors": base64.b64encode(_as_bytes(vectors)).decode(),
    }


def tsne_layout(vectors: Matrix) -> Matrix:
    """Place unit vectors in the unit square, by t-SNE (van der Maaten and Hinton, 2008)."""
    if len(vectors) < 2:
        return np.full((len(vectors), 2), 0.5, np.float32)
    # t-SNE starts from two principal components, which equal or one-dimensional vectors lack.
    padded = np.pad(vectors, ((0, 0), (0, 1)))
    padded += 1e-4 * np.random.default_rng(0).standard_normal(padded.shape, np.float32)
    # The report ends every training. With little exaggeration, few coarse steps are enough.
    tsne = TSNE(
        perplexity=np.clip(len(vectors) / 6, 1, _PERPLEXITY),
        learning_rate=len(vectors) / 4,  # "auto" is at least 50, which scatters a small table
        early_exaggeration=2,
        max_iter=300,
        angle=1,
        random_state=0,
    )
    points: Matrix = minmax_scale(tsne.fit_transform(padded))
    return points


def kmeans_clusters(vectors: Matrix, count: int) -> Rows:
    """Cluster vectors by their direction from the mean. The largest cluster is number 0."""
    directions = unit_rows(vectors - vectors.mean(axis=0))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal vectors
        clusters = KMeans(count, random_state=0).fit_predict(directions)
    by_size = np.argsort(-np.bincount(clusters, minlength=count), kind="stable")
    numbers: Rows = np.argsort(by_size)[clusters]
    return numbers


def _entries_that_fit(table: Vectors, counts: NDArray[np.int64], wanted: Rows) -> list[list[Any]]:
    """Each is a name, a count, and the key if that differs."""
    entries, room = [], float(_BYTES)
    for row in wanted.tolist():
        name, key = (clipped(column[row], _LONGEST_NAME) for column in (table.names, table.keys))
        entries.append([name, int(counts[row]), *([] if key == name else [key])])
        room -= len(script_json(entries[-1]).encode()) + 1 + table.dim * 4 / 3
        if room <= 0:
            break
    return entries


def _typical_members(vectors: Matrix, clusters: Rows) -> list[list[int]]:
    """Return, for each cluster, the few members that are nearest its centre."""
    centred = unit_rows(vectors - vectors.mean(axis=0))
    typical = []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster)
        cosines = centred[members] @ centred[members].mean(axis=0)
        typical.append(members[np.argsort(-cosines, kind="stable")[:3]].tolist())
    return typical


def _as_bytes(vectors: Matrix) -> bytes:
    """A cosine ignores each row's scale, so each can use the whole range."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    return bytes(np.rint(vectors / largest * 127).astype(np.int8).tobytes())
