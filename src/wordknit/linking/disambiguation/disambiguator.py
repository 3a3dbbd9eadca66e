"""Choosing among each mention's candidates: their features are gathered here, for the ranker."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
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
from wordknit.linking.mentions.word_counts import Marked

_SUBJECT_BELIEF = 3.0
_MENTIONS_AT_ONCE = 512


@dataclass(frozen=True)
class Disambiguator:
    neighbourhoods: Neighbourhoods | None = None
    keywords: Keywords | None = None
    prominence: Prominence | None = None
    vectors: JointVectors | None = None

    @classmethod
    def build(cls, graph: Graph, threads: int = 1) -> Self:
        keywords = Keywords.build(graph, threads)
        return cls(Neighbourhoods.build(graph), keywords, Prominence.build(graph))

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
        self, texts: Sequence[str], found: Sequence[list[Match]], subjects: dict[int, int]
    ) -> Iterator[tuple[int, float]]:
        """Yield an entity for each match of each text, with its probability among the candidates.

        `subjects` has the entity that a text is about, by the text's position.
        """
        chosen: Iterator[tuple[int, float]] = iter(())
        if features := self.features(texts, found, subjects):
            probabilities = (Ranker() if self.keywords else WITHOUT_KEYWORDS).probabilities(
                features
            )
            best = argmax(probabilities, features.matches)
            shares = probabilities[best].astype(np.float32)  # the last bits depend on the batch
            chosen = zip(features.entities[best].tolist(), shares.tolist(), strict=True)
        for _, _, candidates, _ in chain.from_iterable(found):
            yield next(chosen) if len(candidates.entities) > 1 else (candidates.entities[0], 1.0)

    def features(
        self, texts: Sequence[str], found: Sequence[list[Match]], subjects: dict[int, int]
    ) -> Features | None:
        """Describe the candidates of the ambiguous matches, if there are any."""
        spans = {
            at: some
            for at, matches in enumerate(found)
            if (some := [match[:2] for match in matches if len(match.candidates.entities) > 1])
        }
        if not spans:
            return None
        # Within a text, repeated words share one set of candidates.
        sureness = {(at, one.candidates): one.probability for at in spans for one in found[at]}
        numbers = dict(zip(sureness, count()))
        set_of_match = [numbers[at, match.candidates] for at in spans for match in found[at]]
        sets = [candidates for _, candidates in numbers]
        sizes = np.array([len(one.entities) for one in sets])
        entities = np.fromiter(chain.from_iterable(one.entities for one in sets), np.intp)
        priors = _joined(one.priors for one in sets)
        beliefs = priors * np.repeat(list(sureness.values()), sizes)
        coherence = self._coherence(numbers, sizes, entities, beliefs, subjects)
        mentions = _joined(one.mentions or [0] * len(one.entities) for one in sets)
        has_capitals = {at: not texts[at].islower() for at in spans}  # or they would say nothing
        is_exact = _joined(
            (has_capitals[at] and one.is_exact) or [0] * len(one.entities) for at, one in numbers
        )

        ambiguous, stops = np.array(set_of_match)[sizes[set_of_match] > 1], np.cumsum(sizes)
        owners, cells = cells_of((stops - sizes)[ambiguous], stops[ambiguous])
        entities, inward = entities[cells], np.zeros(len(cells))
        if self.prominence:
            inward += self.prominence.inward_shares[entities]
        return Features(
            owners,
            entities,
            mentions[cells],
            priors[cells],
            inward,
            is_exact[cells],
            coherence[cells],
            *self._context([(texts[at], some) for at, some in spans.items()], owners, entities),
        )

    def _coherence(
        self,
        sets: Collection[tuple[int, Candidates]],
        sizes: NDArray[np.intp],
        entities: NDArray[np.intp],
        beliefs: NDArray[np.float64],
        subjects: dict[int, int],
    ) -> NDArray[np.float64]:
        if not self.neighbourhoods:
            return np.zeros(len(entities))
        keys: dict[tuple[int, str], int] = {}  # a name gives itself no support, however written
        names = np.repeat([keys.setdefault((at, one.key), len(keys)) for at, one in sets], sizes)
        texts = np.repeat([at for at, _ in sets], sizes)
        if subjects:  # each counts as one more mention
            entities, texts = (
                np.append(entities, [*subjects.values()]),
                np.append(texts, [*subjects]),
            )
            names = np.append(names, [len(keys)] * len(subjects))
            beliefs = np.append(beliefs, [_SUBJECT_BELIEF] * len(subjects))
        return self.neighbourhoods.coherence(entities, names, beliefs, texts)

    def _context(
        self,
        marked: list[Marked],
        owners: NDArray[np.intp],
        entities: NDArray[np.intp],
    ) -> NDArray[np.float64]:
        """Return three rows: keyword overlap, context similarity and kind similarity."""
        result = np.zeros((3, len(entities)))
        keywords, rows = self._reader.read(marked)
        for first in range(0, len(rows), _MENTIONS_AT_ONCE):  # a book must not fill the memory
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
