"""The map of a table of vectors: t-SNE points, k-means clusters, and each row's neighbours."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale

from wordknit.nearest import Matrix, Rows, nearest, unit_rows
from wordknit.reporting.entries import Entry, distinct

# A page must open and be mailed whatever the table's size, and is written after every training.
_MOST_DRAWN = 2_000
_MOST_WITH_NEIGHBOURS = 50_000
_MULTIPLICATIONS = 200_000_000_000  # to find those: some seconds
_BYTES = 5_000_000  # of the entries, before they are compressed
_BYTES_BESIDE_TEXT = 25  # of one entry

_NEIGHBOURS = 10
_MOST_CLUSTERS = 10  # the stylesheet has a colour for each
_MEAN_CLUSTER_SIZE = 5  # at least
_GRID = 9_999
_PERPLEXITY = 8


def map_of(
    table: Matrix, wanted: Rows, entry_of: Callable[[int], Entry], effort: float = 1
) -> dict[str, Any]:
    """Describe as many rows as fit. `wanted` has all of them, those that matter most first.

    The first get `points`, and each of the others a host, the nearest of those, to stand beside.
    The neighbours are the nearest in the whole table; `effort` scales how many rows get theirs.
    """
    affordable = min(int(effort * _MULTIPLICATIONS / table.size), _MOST_WITH_NEIGHBOURS)
    asked = wanted[: max(affordable, _MOST_DRAWN)]
    near, cosines = nearest(table, table[asked], asked[:, None], min(_NEIGHBOURS, len(table) - 1))
    with_near = np.column_stack([asked, near])
    order = distinct(wanted[:_MOST_DRAWN], with_near, wanted)
    entries = _entries_that_fit(order, entry_of)
    places = np.argsort(order)  # of each row, among the entries
    is_whole = (places[with_near] < len(entries)).all(axis=1)  # a list with gaps would be untrue
    lists = np.hstack([places[near], np.rint(100 * cosines).astype(int)])[is_whole]

    vectors = unit_rows(table[order[: len(entries)]])
    drawn, others = vectors[:_MOST_DRAWN], vectors[_MOST_DRAWN:]
    clusters = kmeans_clusters(drawn, min(len(drawn) // _MEAN_CLUSTER_SIZE, _MOST_CLUSTERS) or 1)
    points = np.rint(tsne_layout(drawn) * _GRID).astype(int)
    hosts, _ = nearest(drawn, others, np.empty((len(others), 0), np.intp), 1)
    return {
        "total": len(table),
        "entries": dict(zip(Entry._fields, zip(*entries, strict=True), strict=True)),
        # The places of an entry's neighbours, and then their cosines in hundredths.
        "neighbours": dict(zip(places[asked[is_whole]].tolist(), lists.tolist(), strict=True)),
        "grid": _GRID,
        "points": np.column_stack([points, clusters]).tolist(),
        "hosts": hosts.ravel().tolist(),
        "typical": _typical_members(drawn, clusters),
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


def _entries_that_fit(rows: Rows, entry_of: Callable[[int], Entry]) -> list[Entry]:
    entries, room = [], _BYTES
    for entry in map(entry_of, rows.tolist()):
        entries.append(entry)
        text = "".join([entry.name, entry.key, entry.note, *entry.aliases])
        if (room := room - len(text.encode()) - _BYTES_BESIDE_TEXT) <= 0:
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
