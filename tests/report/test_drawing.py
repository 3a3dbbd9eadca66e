import numpy as np
import pytest

from wordknit.nearest import unit_rows
from wordknit.report.charts import curve
from wordknit.report.layout import _repulsion, groups_of, plane_layout


def test_the_layout_keeps_apart_more_clusters_than_two_components_could():
    generator, clusters = np.random.default_rng(0), np.arange(300) % 30
    vectors = np.eye(30)[clusters] + generator.normal(0, 0.1, (300, 30))
    points = plane_layout(unit_rows(vectors.astype(np.float32)))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (clusters[distances.argsort(axis=1)[:, 1:6]] == clusters[:, None]).mean() > 0.95


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("kind", ["zero", "equal", "one-dimensional", "random"])
def test_any_table_lands_in_the_unit_square(count, kind):
    random = np.random.default_rng(0).normal(size=(count, 5)).astype(np.float32)
    matrix = {"zero": 0 * random, "equal": 0 * random + 1, "one-dimensional": random[:, :1]}
    vectors = unit_rows(matrix.get(kind, random))
    assert np.abs(plane_layout(vectors) - 0.5).max() <= 0.5 + 1e-6
    assert groups_of(vectors, min(count, 3)).min() == 0


def test_the_repulsion_is_that_of_its_formula():
    points = np.random.default_rng(0).normal(0, 10, (250, 2))
    gaps = points[:, None] - points
    q = 1 / (1 + (gaps**2).sum(axis=2)) - np.eye(250)
    expected = (q[..., None] ** 2 * gaps).sum(axis=1) / q.sum()
    np.testing.assert_allclose(_repulsion(points.astype(np.float32)), expected, atol=1e-6)


@pytest.mark.parametrize("values", [[0.0], [2.5] * 3, [1e-9, 2e-9], list(range(100_001))], ids=len)
def test_a_curve_is_short_and_lies_within_its_axes(values):
    drawn = curve("Loss", "step", values)
    assert len(drawn.points) <= 120
    assert all(0 <= x <= 1 and 0 <= drawn.axis.share(y) <= 1 for x, y in drawn.points)
    assert np.mean([y for _, y in drawn.points]) == pytest.approx(np.mean(values), rel=0.01)
