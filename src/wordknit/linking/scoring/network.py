"""The scorer's network, whose weights `benchmarks/fit_scorer.py` fits on public data."""

from functools import cache
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.nearest import Matrix

WEIGHTS = Path(__file__).with_name("weights.json")


class Layer(NamedTuple):
    weight: Matrix  # (inputs, outputs)
    bias: Matrix


@cache
def shipped_layers() -> list[Layer]:
    layers = store.read_json(WEIGHTS)["layers"]
    return list(starmap(Layer, ([np.array(part, np.float32) for part in one] for one in layers)))


def probabilities(layers: list[Layer], features: Matrix) -> NDArray[np.float32]:
    """Run a perceptron with ReLU and a logistic output on each row."""
    *hidden, last = layers
    for layer in hidden:
        features = np.maximum(features @ layer.weight + layer.bias, 0)
    scores: NDArray[np.float32] = (1 + np.tanh((features @ last.weight + last.bias)[:, 0] / 2)) / 2
    return scores
