"""A small network scores a term's shortlist. A softmax over it and "none of these" gives chances.

Its weights ship in reranker.json, which benchmarks/lookup_fit.py writes.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.lookup.features import CAPITALS, EXACT, FEATURES
from wordknit.linking.lookup.rows import Floats
from wordknit.linking.scoring.kernels import affine
from wordknit.store import read_json

WEIGHTS = Path(__file__).with_name("reranker.json")
RELATIVE = [FEATURES.index(name) for name in ("similarity", "cosine", "covered", "prior")]


def inputs(features: Floats) -> Floats:
    """Add how far some features fall short of the best on the shortlist."""
    relative = features[..., RELATIVE]
    return np.concatenate([features, relative - relative.max(axis=1, keepdims=True)], axis=2)


def probabilities(features: Floats, present: NDArray[np.bool_]) -> Floats:
    hidden, hidden_bias, output, output_bias = _weights()
    values = inputs(features).reshape(present.size, -1)
    logits = affine(
        np.maximum(affine(values, hidden, hidden_bias), 0), output[:, None], output_bias
    )
    odds: Floats = np.exp(logits.reshape(present.shape).clip(-30, 30)) * present
    if (exact := features[..., EXACT] > 0).any():  # no other entity may pass an exact match
        for first in (exact & (features[..., CAPITALS] > 0), exact):
            least = odds.min(axis=1, keepdims=True, where=first, initial=np.inf)
            np.minimum(odds, least / 2, out=odds, where=~first)
    odds /= 1 + odds.sum(axis=1, keepdims=True)
    return odds


@cache
def _weights() -> list[Floats]:
    return [np.array(weights, np.float32) for weights in read_json(WEIGHTS).values()]
