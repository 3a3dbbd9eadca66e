"""Choosing among the entities of one name, by prior, closeness and fit."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.disambiguation.coherence import Profiles
from wordknit.linking.disambiguation.joint import JointVectors
from wordknit.linking.mentions.dictionary import Match, Reading

_CLOSENESS_SCALE = 0.04
_CLOSENESS_WEIGHT = 1.2
_FIT_WEIGHT = 9.0
_SUBJECT_BELIEF = 3.0


class Evidence(NamedTuple):
    """An entry for each candidate of each ambiguous match."""

    matches: NDArray[np.intp]  # counted among the ambiguous ones
    entities: NDArray[np.intp]
    log_priors: NDArray[np.float64]
    closeness: NDArray[np.float64]
    fits: NDArray[np.float32]


class Chooser(NamedTuple):
    profiles: Profiles | None
    vectors: JointVectors | None

    def choose(
        self, text: str, matches: list[Match], subject: int | None
    ) -> list[tuple[int, float]]:
        """Return an entity for each match, with its probability among the match's candidates."""
        readings = [match.reading for match in matches]
        choices = [(reading.entities[0], reading.shares[0]) for reading in readings]
        ambiguous = [at for at, reading in enumerate(readings) if len(reading.entities) > 1]
        if not ambiguous or (self.profiles is None and self.vectors is None):
            return choices
        owners, entities, log_priors, closeness, fits = self.evidence(text, matches, subject)
        logits = log_priors + _FIT_WEIGHT * fits
        odds = np.exp(logits + _CLOSENESS_WEIGHT * np.log1p(closeness / _CLOSENESS_SCALE))
        best = np.lexsort([-odds, owners])[np.flatnonzero(np.diff(owners, prepend=-1))]
        shares = odds[best] / np.bincount(owners, odds)
        for at, *choice in zip(ambiguous, entities[best].tolist(), shares.tolist(), strict=True):
            choices[at] = choice[0], choice[1]
        return choices

    def evidence(self, text: str, matches: list[Match], subject: int | None) -> Evidence:
        numbers: dict[Reading, int] = {}
        own = [numbers.setdefault(match.reading, len(numbers)) for match in matches]
        readings = list(numbers)
        sizes = np.array([len(reading.entities) for reading in readings])
        entities = np.fromiter(chain.from_iterable(own.entities for own in readings), np.intp)
        shares = np.fromiter(chain.from_iterable(own.shares for own in readings), np.float64)
        closeness = self._closeness(readings, sizes, entities, shares, subject)

        ambiguous = np.array(own)[sizes[own] > 1]
        counts = sizes[ambiguous]
        owners = np.repeat(np.arange(len(ambiguous)), counts)
        cells = np.arange(len(owners)) + (np.cumsum(sizes)[ambiguous] - np.cumsum(counts))[owners]
        fits = np.zeros(len(cells), np.float32)
        if self.vectors:
            spans = [match[:2] for match in matches if len(match.reading.entities) > 1]
            fits = self.vectors.fits(text, spans, owners, entities[cells])
        return Evidence(owners, entities[cells], np.log(shares[cells]), closeness[cells], fits)

    def _closeness(
        self,
        readings: list[Reading],
        sizes: NDArray[np.intp],
        entities: NDArray[np.intp],
        shares: NDArray[np.float64],
        subject: int | None,
    ) -> NDArray[np.float64]:
        keys: dict[str, int] = {}  # a name gives itself no support, however it is written
        names = np.repeat([keys.setdefault(own.key, len(keys)) for own in readings], sizes)
        if self.profiles is None or (len(keys) == 1 and subject is None):
            return np.zeros(len(entities))
        beliefs = shares * np.repeat([reading.chance for reading in readings], sizes)
        if subject is None:
            return self.profiles.closeness(entities, names, beliefs)
        return self.profiles.closeness(
            np.append(entities, subject),
            np.append(names, len(keys)),
            np.append(beliefs, _SUBJECT_BELIEF),
        )[:-1]
