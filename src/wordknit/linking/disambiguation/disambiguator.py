"""Choosing among each mention's candidates: their features are gathered here, for the ranker."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordknit.graph import Graph
from wordknit.linking.candidates.alias_table import Candidates, Match
from wordknit.linking.disambiguation.coherence import Neighbourhoods
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.disambiguation.keywords import Keywords
from wordknit.linking.disambiguation.prominence import Prominence
from wordknit.linking.disambiguation.ranker import WITHOUT_KEYWORDS, Features, Ranker
from wordknit.linking.disambiguation.segments import argmax, cells_of
from wordknit.linking.disambiguation.windows import WindowReader

_SUBJECT_BELIEF = 3.0
_MENTIONS_AT_ONCE = 512


@dataclass(frozen=True)
class Disambiguator:
    neighbourhoods: Neighbourhoods | None = None
    keywords: Keywords | None = None
    prominence: Prominence | None = None
    vectors: JointVectors | None = None

    @classmethod
    def build(cls, graph: Graph) -> Self:
        return cls(Neighbourhoods.build(graph), Keywords.build(graph), Prominence.build(graph))

    @classmethod
    def load(cls, folder: Path, holds: Collection[str]) -> Self:
        return cls(
            Neighbourhoods.load(folder) if "profiles" in holds else None,
            Keywords.load(folder) if "keywords" in holds else None,
            Prominence.load(folder) if "prominence" in holds else None,
            JointVectors.load(folder) if "vectors" in holds else None,
        )

    def pieces(self) -> dict[str, Any]:
        """Return what is to be saved, by its name in a manifest's `holds`."""
        return {
            "profiles": self.neighbourhoods,
            "keywords": self.keywords,
            "prominence": self.prominence,
            "vectors": self.vectors,
        }

    def choose(
        self, text: str, matches: list[Match], subject: int | None
    ) -> list[tuple[int, float]]:
        """Return an entity for each match, with its probability among the match's candidates."""
        choices = [(found.entities[0], found.priors[0]) for _, _, found, _ in matches]
        ambiguous = [at for at, match in enumerate(matches) if len(match.candidates.entities) > 1]
        if not ambiguous:
            return choices
        features = self.features(text, matches, subject)
        probabilities = (Ranker() if self.keywords else WITHOUT_KEYWORDS).probabilities(features)
        best = argmax(probabilities, features.matches)
        chosen = zip(features.entities[best].tolist(), probabilities[best].tolist(), strict=True)
        for at, choice in zip(ambiguous, chosen, strict=True):
            choices[at] = choice
        return choices

    def features(self, text: str, matches: list[Match], subject: int | None) -> Features:
        numbers: dict[Candidates, int] = {}  # repeated words share one set of candidates
        set_of_match = [numbers.setdefault(match.candidates, len(numbers)) for match in matches]
        sizes = np.array([len(found.entities) for found in numbers])
        entities = np.fromiter(chain.from_iterable(found.entities for found in numbers), np.intp)
        priors = _joined(found.priors for found in numbers)
        sureness = {match.candidates: match.probability for match in matches}
        beliefs = priors * np.repeat(list(sureness.values()), sizes)
        coherence = self._coherence(numbers, sizes, entities, beliefs, subject)
        mentions = _joined(found.mentions or [0] * len(found.entities) for found in numbers)
        is_exact = _joined(found.is_exact or [0] * len(found.entities) for found in numbers)

        ambiguous, stops = np.array(set_of_match)[sizes[set_of_match] > 1], np.cumsum(sizes)
        owners, cells = cells_of((stops - sizes)[ambiguous], stops[ambiguous])
        entities, inward = entities[cells], np.zeros(len(cells))
        if self.prominence:
            inward += self.prominence.inward_shares[entities]
        spans = [match[:2] for match in matches if len(match.candidates.entities) > 1]
        return Features(
            owners,
            entities,
            mentions[cells],
            priors[cells],
            inward,
            is_exact[cells] * (not text.islower()),  # a text without capitals says nothing by that
            coherence[cells],
            *self._context(text, spans, owners, entities),
        )

    def _coherence(
        self,
        sets: Collection[Candidates],
        sizes: NDArray[np.intp],
        entities: NDArray[np.intp],
        beliefs: NDArray[np.float64],
        subject: int | None,
    ) -> NDArray[np.float64]:
        keys: dict[str, int] = {}  # a name gives itself no support, however it is written
        names = np.repeat([keys.setdefault(found.key, len(keys)) for found in sets], sizes)
        if not self.neighbourhoods or (len(keys) == 1 and subject is None):
            return np.zeros(len(entities))
        if subject is not None:  # it counts as one more mention
            entities, names = np.append(entities, subject), np.append(names, len(keys))
            beliefs = np.append(beliefs, _SUBJECT_BELIEF)
        return self.neighbourhoods.coherence(entities, names, beliefs)

    def _context(
        self,
        text: str,
        spans: list[tuple[int, int]],
        owners: NDArray[np.intp],
        entities: NDArray[np.intp],
    ) -> NDArray[np.float64]:
        """Return three rows: keyword overlap, context similarity and kind similarity."""
        result = np.zeros((3, len(entities)))
        keywords, rows = self._reader.read(text, spans)
        for first in range(0, len(spans), _MENTIONS_AT_ONCE):  # a book must not fill the memory
            block = slice(first, first + _MENTIONS_AT_ONCE)
            cells = slice(*np.searchsorted(owners, [block.start, block.stop]))
            candidates = owners[cells] - first, entities[cells]
            if self.keywords:
                result[0, cells] = self.keywords.overlap(keywords[block], *candidates)
            if self.vectors:
                result[1:, cells] = self.vectors.similarities(rows[block], *candidates)
        return result

    @cached_property
    def _reader(self) -> WindowReader:
        return WindowReader(self.vectors.words.keys if self.vectors else ())


def _joined(parts: Iterable[Iterable[float]]) -> NDArray[np.float64]:
    return np.fromiter(chain.from_iterable(parts), np.float64)
