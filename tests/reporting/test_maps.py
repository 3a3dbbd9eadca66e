import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from wordknit.nearest import unit_rows
from wordknit.reporting import maps
from wordknit.reporting.entries import Entry
from wordknit.reporting.maps import kmeans_clusters, map_of, tsne_layout


def numbered(row):
    return Entry(str(row), 1)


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
    first, again = (map_of(matrix, np.arange(15), numbered) for _ in range(2))
    assert first == again
    points = np.array(first["points"])
    assert adjusted_rand_score(clusters, points[:, 2]) == 1
    assert np.bincount(points[:, 2]).tolist() == [7, 5, 3]
    distances = np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2)
    assert (clusters[distances.argsort(axis=1)[:, 1]] == clusters).all()


@pytest.mark.parametrize(
    ("limits", "entries", "lists"),
    [
        ({}, [700], [700]),
        ({"_MULTIPLICATIONS": 50 * 700 * 8}, [700], [50]),
        ({"_MULTIPLICATIONS": 0, "_BYTES": 300 * 28}, range(295, 310), [20]),
        ({"_BYTES": 300 * 28}, range(295, 310), range(25, 100)),
    ],
    ids=["all", "work", "both", "bytes"],
)
def test_whatever_is_left_out_the_neighbours_are_those_of_the_whole_table(
    monkeypatch, limits, entries, lists
):
    for name, value in (limits | {"_MOST_DRAWN": 20}).items():
        monkeypatch.setattr(maps, name, value)
    generator = np.random.default_rng(0)
    matrix, wanted = generator.normal(size=(700, 8)).astype(np.float32), generator.permutation(700)
    described = map_of(matrix, wanted, numbered)
    rows, cosines = np.array(described["entries"]["name"], int), cosine_similarity(matrix)
    assert len(rows) in entries
    assert len(described["neighbours"]) in lists
    assert rows[:20].tolist() == wanted[:20].tolist()
    for place, found in described["neighbours"].items():
        true = np.argsort(-cosines[rows[place]])[1:11]
        assert rows[found[:10]].tolist() == true.tolist()
        assert found[10:] == pytest.approx(100 * cosines[rows[place], true], abs=0.501)
    assert described["hosts"] == cosines[np.ix_(rows[20:], rows[:20])].argmax(axis=1).tolist()


def test_a_table_of_one_row_has_a_map():
    assert map_of(np.ones((1, 3), np.float32), np.arange(1), numbered)["neighbours"] == {0: []}
