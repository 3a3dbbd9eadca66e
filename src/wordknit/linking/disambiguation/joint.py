"""Words and entities in one space, and how well an entity fits the words around a mention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.nearest import unit_rows
from wordknit.text.memo import Memo
from wordknit.text.tokens import tokenize
from wordknit.vectors import Vectors, load_vectors, save_vectors

_REACH = 20  # words on each side of a mention
_REACH_IN_CHARACTERS = 160
_MENTIONS_AT_ONCE = 512


@dataclass(frozen=True)
class JointVectors:
    words: Vectors
    #: Of unit length. An entity that came with an update has zeros, or lies beyond the last row.
    entities: NDArray[np.float32]

    @classmethod
    def load(cls, folder: Path) -> Self:
        entities = store.read_array(folder / "joint_entities.npy")
        return cls(load_vectors(folder, "joint_words"), entities)

    def save(self, folder: Path) -> None:
        save_vectors(self.words, folder, "joint_words")
        store.write_array(folder / "joint_entities.npy", self.entities)

    def fits(
        self,
        text: str,
        spans: Sequence[tuple[int, int]],
        mentions: NDArray[np.intp],
        entities: NDArray[np.intp],
    ) -> NDArray[np.float32]:
        """Return each entity's cosine with the words around `spans[mention]`, or 0 without any."""
        is_known = entities < len(self.entities)
        vectors = self.entities[np.where(is_known, entities, 0)]
        fits: NDArray[np.float32] = np.vecdot(vectors, self._contexts(text, spans)[mentions])
        return fits * is_known

    def _contexts(self, text: str, spans: Sequence[tuple[int, int]]) -> NDArray[np.float32]:
        """Sum the words around each span. Its own would fit all its candidates."""
        rows, places, edges = [-1] * _REACH, [], [0, *(edge for span in spans for edge in span)]
        rows_of = self._rows.__getitem__
        for start, stop in zip(edges[::2], [*edges[1::2], len(text)], strict=True):
            between = text[start:stop]
            if len(between) > 2 * _REACH_IN_CHARACTERS:
                between = f"{between[:_REACH_IN_CHARACTERS]} {between[-_REACH_IN_CHARACTERS:]}"
            rows += chain.from_iterable(map(rows_of, between.split()))
            places.append(len(rows))
        words = np.array(rows + [-1] * _REACH)
        windows = words[np.array(places[:-1])[:, None] + np.arange(-_REACH, _REACH)]
        sums = np.concatenate(
            [
                ((some >= 0).astype(np.float32)[:, None] @ self.words.matrix[some])[:, 0]
                for some in np.split(
                    windows, range(_MENTIONS_AT_ONCE, len(spans), _MENTIONS_AT_ONCE)
                )
            ]
        )
        return unit_rows(sums)

    @cached_property
    def _rows(self) -> Memo[tuple[int, ...]]:
        """The rows of the words in a piece of text without spaces, with -1 for an unknown one."""
        rows = {word: row for row, word in enumerate(self.words.keys)}
        return Memo(lambda piece: tuple(rows.get(word, -1) for word in tokenize(piece)))
