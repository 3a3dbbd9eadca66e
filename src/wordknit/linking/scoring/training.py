"""Training one of the scorer's networks: Adam on the weighted cross-entropy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.scoring.network import DECIMALS, Layer, Network, Scores, sigmoid
from wordknit.nearest import Matrix

_LEAST_SPREAD = 0.25  # so that a rare feature is not blown up
_DROPOUT = 0.1
_WARM_UP = 0.1  # of the steps


class Examples(NamedTuple):
    rows: Matrix
    labels: Scores
    weights: Scores


class Schedule(NamedTuple):
    epochs: int
    batch: int
    rate: float  # at its peak
    decay: float  # towards the weights that training began with
    noise: float = 0  # on the standardised inputs, so that they can't give away a word


def trained(
    network: Network, examples: Examples, schedule: Schedule, generator: np.random.Generator
) -> Network:
    """The inputs are standardised while it learns, and the first layer then takes that in."""
    rows, labels, weights = examples
    sample = rows[:: len(rows) // 100_000 + 1]
    mean, spread = sample.mean(0), np.maximum(sample.std(0), _LEAST_SPREAD)
    (weight, bias), *others = network
    start = [
        weight * spread[:, None],
        bias + mean @ weight,
        *(part for one in others for part in one),
    ]
    parts = [part.copy() for part in start]
    means, squares = ([np.zeros_like(part) for part in parts] for _ in range(2))
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in np.array_split(
            generator.permutation(len(rows)), len(rows) // schedule.batch + 1
        )
    ]
    noise = schedule.noise * generator.standard_normal(2 * schedule.batch * len(mean), np.float32)
    for step, batch in enumerate(batches, 1):
        progress = step / (len(batches) + 1)
        rate = schedule.rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        inputs = rows[batch]
        inputs -= mean
        inputs /= spread
        inputs += noise[(at := generator.integers(inputs.size)) : at + inputs.size].reshape(
            inputs.shape
        )
        kept = generator.random((len(batch), len(bias)), np.float32) >= _DROPOUT
        dropout = kept.astype(np.float32) / (1 - _DROPOUT)
        found = gradients(parts, Examples(inputs, labels[batch], weights[batch]), dropout)
        for part, first, moving, square, gradient in zip(
            parts, start, means, squares, found, strict=True
        ):
            moving += 0.1 * (gradient - moving)
            square += 0.01 * (gradient * gradient + 1e-16 - square)
            change = moving / np.sqrt(square) * ((1 - 0.99**step) ** 0.5 / (1 - 0.9**step))
            part -= rate * (change + schedule.decay * (part - first))
    parts[0] /= spread[:, None]
    parts[1] -= mean @ parts[0]
    parts = [part.astype(float).round(DECIMALS).astype(np.float32) for part in parts]  # as saved
    return list(map(Layer, parts[::2], parts[1::2]))


def gradients(parts: list[Matrix], examples: Examples, dropout: Matrix) -> list[Matrix]:
    """Of the mean loss, by each layer's weight and bias. `dropout` scales the first's output."""
    inputs = [examples.rows]
    for at in range(0, len(parts) - 2, 2):
        hidden = np.maximum(inputs[-1] @ parts[at] + parts[at + 1], 0)
        inputs.append(hidden if at else hidden * dropout)
    chances = sigmoid((inputs[-1] @ parts[-2] + parts[-1])[:, 0])
    errors: NDArray[Any] = ((chances - examples.labels) * examples.weights / len(chances))[:, None]
    found: list[Matrix] = []
    for at in reversed(range(len(inputs))):
        found[:0] = inputs[at].T @ errors, errors.sum(0)
        if at:
            errors = (
                np.dot(errors, parts[2 * at].T) * (inputs[at] > 0) * (dropout if at == 1 else 1)
            )
    return found
