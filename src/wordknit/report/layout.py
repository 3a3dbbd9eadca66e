"""Placing vectors on a plane, by t-SNE (van der Maaten and Hinton, 2008), and grouping them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.nearest import Matrix, Rows, unit_rows

_Points: TypeAlias = NDArray[np.complex64]  # x + iy

_NEIGHBOURS = 15
_PERPLEXITY = 8
#: Steps, the exaggeration of the attraction, and the momentum. Groups form first, then spread out.
_PHASES = ((40, 6.0, 0.5), (110, 1.2, 0.8))
_BLOCK = 96  # rows of pairs, which then stay in the cache
_GROUPING_ROUNDS = 15


def plane_layout(vectors: Matrix) -> Matrix:
    """Return a point in the unit square for each unit vector, near those of its neighbours."""
    if len(vectors) < 2:
        return np.full((len(vectors), 2), 0.5, np.float32)
    sources, targets, affinities = _affinities(vectors)
    points = _principal_points(vectors)
    velocity, gains = np.zeros((len(points), 2), np.float32), np.ones((len(points), 2), np.float32)
    starts = np.searchsorted(sources, np.arange(len(points)))
    for steps, exaggeration, momentum in _PHASES:
        rate = len(points) / exaggeration
        for _ in range(steps):
            gaps = points[sources] - points[targets]
            pulls = gaps * (affinities / (1 + gaps.real**2 + gaps.imag**2))
            attraction = _as_rows(np.add.reduceat(pulls, starts))
            gradient = exaggeration * attraction - _repulsion(_as_rows(points))
            gains = np.where(gradient * velocity < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = momentum * velocity - rate * gains * gradient
            _as_rows(points)[:] += velocity
            points -= points.mean()
    rows = _as_rows(points)
    low, high = rows.min(axis=0), rows.max(axis=0)
    placed: Matrix = 0.5 + (rows - (low + high) / 2) / np.maximum(high - low, 1e-12)
    return placed


def groups_of(vectors: Matrix, count: int) -> Rows:
    """Number each unit vector's group, by spherical k-means. The largest group is 0."""
    spread = vectors - vectors.mean(axis=0)
    centres = spread[np.random.default_rng(0).choice(len(spread), count, replace=False)]
    for _ in range(_GROUPING_ROUNDS):
        groups = (spread @ unit_rows(centres).T).argmax(axis=1)
        centres = np.eye(count, dtype=np.float32)[groups].T @ spread
    by_size = np.argsort(-np.bincount(groups, minlength=count), kind="stable")
    numbers: Rows = np.argsort(by_size)[groups]
    return numbers


def _affinities(vectors: Matrix) -> tuple[Rows, Rows, Matrix]:
    """Return the pairs of neighbours, both ways and sorted by source, and weights that sum to 1."""
    size, count = len(vectors), min(_NEIGHBOURS, max(len(vectors) // 3, 1))
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    weights = _of_equal_perplexity(near, min(_PERPLEXITY, (count + 1) / 2)).ravel()
    own, others = np.repeat(np.arange(size), count), nearest.ravel()
    pairs, which = np.unique([own * size + others, others * size + own], return_inverse=True)
    summed = np.bincount(which.ravel(), np.tile(weights, 2)) / (2 * size)
    return pairs // size, pairs % size, summed.astype(np.float32)


def _of_equal_perplexity(distances: NDArray[np.float64], perplexity: float) -> NDArray[np.float64]:
    """Bisect each row's temperature, so that dense and sparse regions hold together alike."""
    beyond_nearest = distances - distances.min(axis=1, keepdims=True)
    log_sharpness = np.full((len(distances), 1), 4.0)
    for step in 4 / 2 ** np.arange(12):
        weights: NDArray[np.float64] = np.exp(-beyond_nearest * np.exp(log_sharpness))
        weights /= weights.sum(axis=1, keepdims=True)
        entropy = -(weights * np.log(weights + 1e-30)).sum(axis=1, keepdims=True)
        log_sharpness += np.where(entropy > np.log(perplexity), step, -step)
    return weights


def _principal_points(vectors: Matrix) -> _Points:
    """Starting from the first two principal components keeps far groups in their places."""
    generator, centred = np.random.default_rng(0), vectors - vectors.mean(axis=0)
    scores = generator.standard_normal((len(vectors), 2), np.float32)
    for _ in range(8):
        scores = np.linalg.qr(centred @ (centred.T @ scores)).Q
    scores += 1e-4 * generator.standard_normal(scores.shape, np.float32)  # parts equal vectors
    points: _Points = (scores[:, 0] + 1j * scores[:, 1]).astype(np.complex64)
    return points


def _repulsion(points: Matrix) -> Matrix:
    """Return Σⱼ qᵢⱼ² (yᵢ − yⱼ) / Σ q, where qᵢⱼ = 1 / (1 + |yᵢ − yⱼ|²). Each pair comes once."""
    squares, ones = (points**2).sum(axis=1, keepdims=True), np.ones((len(points), 1), np.float32)
    left, right = np.hstack([-2 * points, squares + 1, ones]), np.hstack([points, ones, squares])
    sums = np.zeros_like(right)
    for start in range(0, len(points), _BLOCK):
        stop = start + _BLOCK
        weights = left[start:stop] @ right[start:].T
        weights *= weights
        np.reciprocal(weights, out=weights)
        np.fill_diagonal(weights, 0)
        sums[start:stop] += weights @ right[start:]
        sums[stop:] += weights[:, _BLOCK:].T @ right[start:stop]
    total = (left * sums).sum()  # as q = q² (1 + d²)
    forces: Matrix = (points * sums[:, 2:3] - sums[:, :2]) / total
    return forces


def _as_rows(points: _Points) -> Matrix:
    return points.view(np.float32).reshape(-1, 2)
