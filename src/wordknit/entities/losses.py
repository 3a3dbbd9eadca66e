"""What a loss offers. It picks the candidates and judges their scores, and knows no model."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.comparisons.base import Block
from wordknit.entities.triples import Triples
from wordknit.kernels.tables import Table


class Batch(NamedTuple):
    queries: Triples  # numbered as by `both_ways`: the tail is always the one asked for
    candidates: NDArray[np.int32]
    answers: NDArray[np.intp]  # where each query's tail stands among the candidates


class Loss(Protocol):
    triples_per_batch: int
    block: Block

    def batch(self, triples: Triples, key: np.uint64, start: int) -> Batch:
        """`key` and `start`, the first triple's place in its epoch, decide the random draws."""

    def differentiate(self, batch: Batch, scores: Table, slopes: Table) -> float:
        """Return the summed loss, and fill `slopes` with its derivatives by the scores."""
