"""The entities' names and descriptions as TF-IDF vectors, which need no model and no download."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from wordknit import store
from wordknit.entities.rules.adjacency import Ids, Sparse
from wordknit.nearest import Matrix
from wordknit.text.characters import fold, well_formed
from wordknit.text.tokens import tokenize
from wordknit.vectors import Vectors

KINDS = NAMES, DESCRIPTIONS = "names", "descriptions"

_COLUMNS = 1 << 18
_COMMON_SHARE, _FEWEST_TO_BE_COMMON = 0.05, 50  # of the entities; a commoner term is left out
_STEM = 6  # letters
_LONGEST_TEXT = 1_000
_ARRAYS = ("data", "indices", "indptr")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class TextSpace:
    """A unit row for each entity."""

    texts: Sparse
    names: Sparse  # of its name alone

    def cosines(self, rows: Sparse) -> Matrix:
        """Compare some vectors with every entity's text."""
        return _dense(rows @ self._texts_by_term)

    def names_in_texts(self, entities: Ids) -> Matrix:
        """Return how much of every entity's name occurs in the text of each of these."""
        return _dense(self.texts[entities].sign() @ self._name_shares_by_term)

    def texts_with_names(self, entities: Ids) -> Matrix:
        """Return how much of the name of each of these occurs in every entity's text."""
        return _dense(self.names[entities].power(2) @ self._has_by_term)

    def save(self, folder: Path, stem: str) -> None:
        for name, matrix in (("texts", self.texts), ("names", self.names)):
            for array in _ARRAYS:
                store.write_array(folder / f"{stem}_{name}_{array}.npy", getattr(matrix, array))

    @classmethod
    def load(cls, folder: Path, stem: str) -> Self:
        def matrix(name: str) -> Sparse:
            data, indices, starts = map(
                np.array, store.read_fields(folder, f"{stem}_{name}", _ARRAYS)
            )
            loaded = csr_array((data, indices, starts), (len(starts) - 1, _COLUMNS))
            loaded.check_format()  # its products check no bounds
            return loaded

        return cls(matrix("texts"), matrix("names"))

    @cached_property
    def _texts_by_term(self) -> Sparse:
        return self.texts.T.tocsr()

    @cached_property
    def _has_by_term(self) -> Sparse:
        return self._texts_by_term.sign()

    @cached_property
    def _name_shares_by_term(self) -> Sparse:
        return self.names.power(2).T.tocsr()


def text_spaces(
    entities: Vectors, descriptions: Mapping[str, str], kinds: Collection[str] | None = None
) -> dict[str, TextSpace]:
    """Return the spaces of these `kinds`, or by default those for which there is text."""
    names = list(map(_wording, entities.keys, entities.names))
    spaces = {NAMES: _space(names, names, analyzer="char_wb", ngram_range=(2, 4))}
    if descriptions if kinds is None else DESCRIPTIONS in kinds:
        described = (descriptions.get(key, "") for key in entities)
        texts = list(map(" ".join, zip(names, described, strict=True)))
        spaces[DESCRIPTIONS] = _space(texts, names, analyzer=_stems)
    if kinds is None:
        return {kind: space for kind, space in spaces.items() if space.texts.nnz}
    return {kind: spaces[kind] for kind in kinds}


def _wording(key: str, name: str) -> str:
    """Of an id that has no name, keep only the words: near numbers would pass for alike names."""
    if name != key.replace("_", " "):
        return name
    return " ".join(
        word
        for word in _WORD.findall(name)
        if word.isalpha() and (len(word) > 1 or not word.isascii())
    )


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in tokenize(text)]


def _space(texts: Sequence[str], names: Sequence[str], **terms: Any) -> TextSpace:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    hashing = HashingVectorizer(
        n_features=_COLUMNS, binary=True, norm=None, dtype=np.float32, **terms
    )

    def hashed(some: Sequence[str]) -> Sparse:
        return csr_array(
            hashing.transform(fold(well_formed(text[:_LONGEST_TEXT])) for text in some)
        )

    def weighted(rows: Sparse) -> Sparse:
        rows.data = weights[rows.indices]
        rows.eliminate_zeros()
        return normalize(rows)

    rows = hashed(texts)
    frequencies = np.bincount(rows.indices, minlength=_COLUMNS)
    weights = (1 + np.log((1 + len(texts)) / (1 + frequencies))).astype(np.float32)
    weights[frequencies > max(_COMMON_SHARE * len(texts), _FEWEST_TO_BE_COMMON)] = 0
    rows = weighted(rows)
    return TextSpace(rows, rows if names is texts else weighted(hashed(names)))


def _dense(matrix: Sparse) -> Matrix:
    dense: Matrix = matrix.toarray()
    return dense
