"""The scorer's networks, whose weights `benchmarks/fit_scorer.py` fits on public data."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.nearest import Matrix, Rows

WEIGHTS = Path(__file__).with_name("weights.json")
#: Raise this when the features change, so that weights that were fine-tuned on others are not read.
SCORER_VERSION = 1
DECIMALS = 4  # of a weight

_SLOTS = 5  # the token before a span, its first, its last, the one after it, and the mean of all
_TOKENS_AT_ONCE = 2_048


class Layer(NamedTuple):
    weight: Matrix  # (inputs, outputs)
    bias: Matrix


#: A perceptron with ReLU, whose one output is in log odds.
Network: TypeAlias = list[Layer]
Scores: TypeAlias = NDArray[np.float32]


class Scorer(NamedTuple):
    proposer: Network  # whether a span that matches no name looks like a mention
    local: Network  # whether a span means an entity, by its own words and those beside it
    context: Network  # the same, given the text's other candidates

    @classmethod
    def load(cls, folder: Path, name: str = "scorer.json") -> Self:
        saved = store.read_json(folder / name)
        return cls._make(
            [Layer(*(np.array(part, np.float32) for part in layer)) for layer in saved[network]]
            for network in cls._fields
        )

    def save(self, folder: Path, name: str = "scorer.json") -> None:
        saved = {
            network: [
                [part.astype(float).round(DECIMALS).tolist() for part in one] for one in layers
            ]
            for network, layers in self._asdict().items()
        }
        store.write_json(folder / name, saved)


class SpanInputs(NamedTuple):
    """What a network reads of some spans, which are in the order of their first tokens."""

    tokens: Matrix  # the features of all the text's
    firsts: Rows
    lasts: Rows
    features: Matrix  # each span's own

    def rows(self) -> Matrix:
        """Return the inputs in full, as training needs them."""
        tokens, firsts, lasts, features = self
        sums = np.cumsum(tokens, axis=0, dtype=np.float64)
        means = (sums[lasts] - sums[firsts - 1]) / (lasts - firsts + 1)[:, None]
        edges = [tokens[at] for at in (firsts - 1, firsts, lasts, lasts + 1)]
        return np.hstack([*edges, means, features], dtype=np.float32)


@cache
def shipped_scorer() -> Scorer:
    return Scorer.load(WEIGHTS.parent, WEIGHTS.name)


def log_odds(network: Network, rows: Matrix) -> Scores:
    from wordknit.linking.scoring.kernels import affine  # imports Numba

    for layer in network[:-1]:
        rows = np.maximum(affine(rows, *layer), 0)
    return affine(rows, *network[-1])[:, 0]


def span_log_odds(network: Network, spans: SpanInputs) -> Scores:
    """Equal `log_odds` of `spans.rows()`, with each token multiplied once for all its spans."""
    from wordknit.linking.scoring.kernels import add_tokens, affine

    (weight, bias), width = network[0], spans.tokens.shape[1]
    of_tokens = np.concatenate(weight[: _SLOTS * width].reshape(_SLOTS, width, -1), axis=1)
    no_bias, scores = np.zeros(_SLOTS * len(bias), np.float32), np.empty(len(spans.firsts), "f")
    start = 0
    while start < len(scores):  # in blocks, so that a book does not fill the memory
        low = spans.firsts[start] - 1
        block = slice(start, start := int(spans.firsts.searchsorted(low + 1 + _TOKENS_AT_ONCE)))
        firsts, lasts = spans.firsts[block] - low, spans.lasts[block] - low
        projections = affine(spans.tokens[low : low + lasts.max() + 2], of_tokens, no_bias)
        hidden = affine(spans.features[block], weight[_SLOTS * width :], bias)
        add_tokens(projections.reshape(len(projections), _SLOTS, -1), firsts, lasts, hidden)
        scores[block] = log_odds(network[1:], np.maximum(hidden, 0, out=hidden))
    return scores


def sigmoid(scores: Scores) -> Scores:
    probabilities: Scores = (1 + np.tanh(scores / 2)) / 2
    return probabilities
