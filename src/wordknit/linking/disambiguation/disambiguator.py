"""A log-linear ranker of each mention's candidates, by prior, coherence and context similarity."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.candidates.alias_table import Candidates, Match
from wordknit.linking.disambiguation.coherence import Neighbourhoods
from wordknit.linking.disambiguation.context import JointVectors

_COHERENCE_SCALE = 0.04
_COHERENCE_WEIGHT = 1.2
_CONTEXT_WEIGHT = 9.0
_SUBJECT_BELIEF = 3.0


class Features(NamedTuple):
    """An entry for each candidate of each ambiguous match."""

    matches: NDArray[np.intp]  # counted among the ambiguous ones
    entities: NDArray[np.intp]
    log_prior: NDArray[np.float64]
    coherence: NDArray[np.float64]
    context_similarity: NDArray[np.float32]


class Disambiguator(NamedTuple):
    neighbourhoods: Neighbourhoods | None = None
    vectors: JointVectors | None = None

    def choose(
        self, text: str, matches: list[Match], subject: int | None
    ) -> list[tuple[int, float]]:
        """Return an entity for each match, with its probability among the match's candidates."""
        choices = [(found.entities[0], found.priors[0]) for _, _, found in matches]
        ambiguous = [at for at, match in enumerate(matches) if len(match.candidates.entities) > 1]
        if not ambiguous or (self.neighbourhoods is None and self.vectors is None):
            return choices
        owners, entities, log_prior, coherence, similarity = self.features(text, matches, subject)
        logits = log_prior + _CONTEXT_WEIGHT * similarity
        odds = np.exp(logits + _COHERENCE_WEIGHT * np.log1p(coherence / _COHERENCE_SCALE))
        best = np.lexsort([-odds, owners])[np.flatnonzero(np.diff(owners, prepend=-1))]
        shares = odds[best] / np.bincount(owners, odds)
        for at, row, share in zip(ambiguous, entities[best].tolist(), shares.tolist(), strict=True):
            choices[at] = row, share
        return choices

    def features(self, text: str, matches: list[Match], subject: int | None) -> Features:
        numbers: dict[Candidates, int] = {}  # repeated words share one set of candidates
        set_of_match = [numbers.setdefault(match.candidates, len(numbers)) for match in matches]
        sizes = np.array([len(found.entities) for found in numbers])
        entities = np.fromiter(chain.from_iterable(found.entities for found in numbers), np.intp)
        priors = np.fromiter(chain.from_iterable(found.priors for found in numbers), np.float64)

        keys: dict[str, int] = {}  # a name gives itself no support, however it is written
        names = np.repeat([keys.setdefault(found.key, len(keys)) for found in numbers], sizes)
        coherence = np.zeros(len(entities))
        if self.neighbourhoods and (len(keys) > 1 or subject is not None):
            beliefs = priors * np.repeat([found.link_probability for found in numbers], sizes)
            if subject is not None:  # it counts as one more mention
                entities, names = np.append(entities, subject), np.append(names, len(keys))
                beliefs = np.append(beliefs, _SUBJECT_BELIEF)
            coherence = self.neighbourhoods.coherence(entities, names, beliefs)

        ambiguous = np.array(set_of_match)[sizes[set_of_match] > 1]
        counts = sizes[ambiguous]
        owners = np.repeat(np.arange(len(ambiguous)), counts)
        cells = np.arange(len(owners)) + (np.cumsum(sizes)[ambiguous] - np.cumsum(counts))[owners]
        entities, similarity = entities[cells], np.zeros(len(cells), np.float32)
        if self.vectors:
            spans = [match[:2] for match in matches if len(match.candidates.entities) > 1]
            similarity = self.vectors.context_similarity(text, spans, owners, entities)
        return Features(owners, entities, np.log(priors[cells]), coherence[cells], similarity)
