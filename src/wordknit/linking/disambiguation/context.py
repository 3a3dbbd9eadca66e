"""Context similarity: an entity's cosine with the words around a mention, in a joint space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.nearest import Rows, unit_rows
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

    def renumbered(self, new_rows: dict[int, int], size: int) -> Self:
        rows = [row for row in new_rows if row < len(self.entities)]
        entities = np.zeros((size, self.words.dim), np.float32)
        entities[[new_rows[row] for row in rows]] = self.entities[rows]
        return replace(self, entities=entities)

    def context_similarity(
        self, text: str, spans: Sequence[tuple[int, int]], mentions: Rows, entities: Rows
    ) -> NDArray[np.float32]:
        """Return each entity's cosine with the words around `spans[mention]`, or 0 without any."""
        is_known = entities < len(self.entities)
        vectors = self.entities[np.where(is_known, entities, 0)]
        cosines: NDArray[np.float32] = np.vecdot(vectors, self._contexts(text, spans)[mentions])
        return cosines * is_known

    def _contexts(self, text: str, spans: Sequence[tuple[int, int]]) -> NDArray[np.float32]:
        """Sum the words around each span, but not those in it, which fit all its candidates."""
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
        blocks = np.split(windows, range(_MENTIONS_AT_ONCE, len(spans), _MENTIONS_AT_ONCE))
        matrix = self.words.matrix
        sums = [((some >= 0).astype(np.float32)[:, None] @ matrix[some])[:, 0] for some in blocks]
        return unit_rows(np.concatenate(sums))

    @cached_property
    def _rows(self) -> Memo[tuple[int, ...]]:
        """The rows of the words in a piece of text without spaces, with -1 for an unknown one."""
        rows = {word: row for row, word in enumerate(self.words.keys)}
        return Memo(lambda piece: tuple(rows.get(word, -1) for word in tokenize(piece)))
