import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import wordknit as wk
from wordknit.nearest import unit_rows
from wordknit.reporting.maps import kmeans_clusters, map_of, tsne_layout


def test_the_layout_keeps_apart_more_clusters_than_two_components_could():
    generator, clusters = np.random.default_rng(0), np.arange(300) % 30
    vectors = np.eye(30)[clusters] + generator.normal(0, 0.1, (300, 30))
    points = tsne_layout(unit_rows(vectors.astype(np.float32)))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (clusters[distances.argsort(axis=1)[:, 1:6]] == clusters[:, None]).mean() > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("kind", ["zero", "equal", "one-dimensional", "random"])
def test_any_table_lands_in_the_unit_square(count, kind):
    random = np.random.default_rng(0).normal(size=(count, 5)).astype(np.float32)
    matrix = {"zero": 0 * random, "equal": 0 * random + 1, "one-dimensional": random[:, :1]}
    vectors = unit_rows(matrix.get(kind, random))
    assert np.abs(tsne_layout(vectors) - 0.5).max() <= 0.5 + 1e-6
    assert kmeans_clusters(vectors, min(count, 3)).min() == 0


def test_a_map_is_repeatable_and_numbers_its_clusters_by_size():
    clusters = np.repeat([0, 1, 2], [3, 7, 5])
    matrix = np.eye(3)[clusters] + np.random.default_rng(0).normal(0, 0.05, (15, 3))
    table = wk.Vectors(list(map(str, range(15))), matrix)
    first, again = (map_of(table, np.ones(15, int), np.arange(15)) for _ in range(2))
    assert first == again
    points = np.array(first["points"])
    assert adjusted_rand_score(clusters, points[:, 2]) == 1
    assert np.bincount(points[:, 2]).tolist() == [7, 5, 3]
    distances = np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2)
    assert (clusters[distances.argsort(axis=1)[:, 1]] == clusters).all()
