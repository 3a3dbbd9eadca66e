"""Hand-made arguments for the word kernels."""

from itertools import chain

import numpy as np

from wordknit.kernels.tables import uniform_table
from wordknit.words.data.windows import Bags, Windows
from wordknit.words.kernels.types import Weights


def random_weights(words, dim):
    generator = np.random.default_rng(dim)
    return Weights(*(uniform_table(words, dim, 2 / dim**0.25, generator) for _ in range(2)), dim)


def windows_of(centres, contexts):
    offsets = np.cumsum([0, *map(len, contexts)], dtype=np.uint32)
    return Windows(np.array(centres, np.uint32), Bags(np.fromiter(chain(*contexts), "u4"), offsets))
