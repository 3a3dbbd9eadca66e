"""The lookup: an encoder, and a list of aliases indexed by it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from wordknit.errors import ProjectError
from wordknit.linking.candidates.aliases import Alias, Aliases
from wordknit.linking.lookup.encoder import Encoder, Texts, Words, encode, reordered
from wordknit.linking.lookup.features import EXACT, SIMILARITY, Entries, describe
from wordknit.linking.lookup.reranker import probabilities
from wordknit.linking.lookup.retrieval import Cells, cluster, shortlist
from wordknit.linking.lookup.rows import Floats
from wordknit.linking.lookup.spelling import Deletions, corrected, deletions_of
from wordknit.store import read_fields, write_fields

_SHORTLIST = 16  # entities
_SCANNED = 8000  # aliases
_CANDIDATES_AT_ONCE = 4096
_LEAST_CHANCE = 0.1  # that a term means any entity at all
_LEAST_SIMILARITY = 0.25
_PARTS: dict[str, Any] = {
    "encoder": Encoder,
    "texts": Texts,
    "words": Words,
    "entries": Entries,
    "cells": Cells,
    "deletions": Deletions,
}


class Hit(NamedTuple):
    entity: int  # a position among the graph's entities
    score: float  # the probability that the term means this entity
    alias: int  # the position of the entity's best alias
    similarity: float  # of the term and that alias, up to 1


class Candidates(NamedTuple):
    """A shortlist for each term, before reranking."""

    entities: NDArray[np.int32]  # padded with -1
    aliases: NDArray[np.int32]
    features: Floats


class Ranked(NamedTuple):
    """The best of each term's `Candidates`, in order."""

    entities: NDArray[np.int32]
    aliases: NDArray[np.int32]
    features: Floats
    scores: Floats  # 0 where there is no match


class Lookup:
    """It never changes, so threads may share it."""

    def __init__(
        self,
        encoder: Encoder,
        texts: Texts,
        words: Words,
        entries: Entries,
        cells: Cells,
        deletions: Deletions,
    ) -> None:
        self.encoder, self.texts, self.words = encoder, texts, words
        self.entries, self.cells, self.deletions = entries, cells, deletions
        # Like arrays mapped from disk, so that the kernels are compiled once for both.
        for array in (*encoder, *texts, *words, *entries, *cells, *deletions):
            array.flags.writeable = False

    @classmethod
    def train(
        cls, aliases: Sequence[Alias], seed: int, threads: int, indexed: Sequence[Alias] = ()
    ) -> Self:
        """Learn which words and parts of words stand for each other in an entity's aliases.

        Then index those, or else the ones in `indexed`.
        """
        from wordknit.linking.lookup.training import train_encoder  # imports SciPy

        with threadpool_limits(threads):
            encoder = train_encoder(aliases, seed, learn=True)
        return cls._index(encoder, indexed or aliases, threads)

    @classmethod
    def untrained(cls, aliases: Sequence[Alias]) -> Self:
        """Compare spellings alone."""
        from wordknit.linking.lookup.training import train_encoder

        return cls._index(train_encoder(aliases, seed=0, learn=False), aliases)

    def indexing(self, aliases: Sequence[Alias], threads: int = 1) -> Self:
        """Return a lookup of other aliases, with the same encoder."""
        return self._index(self.encoder, aliases, threads)

    @classmethod
    def _index(cls, encoder: Encoder, aliases: Sequence[Alias], threads: int = 1) -> Self:
        for array in encoder:
            array.flags.writeable = False
        aliases = Aliases.of(aliases)
        texts, words = encode(encoder, aliases.texts)
        deletions = deletions_of(texts, words)
        entities = np.asarray(aliases.entities)
        priors, mentions = np.array([aliases.priors, aliases.mentions], np.float32)
        codes, scales, cells = cluster(texts, threads)
        # Of more namesakes than a shortlist holds, the first in their cell get on it.
        order = np.lexsort((-priors, -mentions, cells))
        entities, priors, mentions = entities[order], priors[order], mentions[order]
        by_entity = np.lexsort((order, -priors, entities)).astype(np.int32)
        return cls(
            encoder,
            reordered(texts, words, order),
            words,
            Entries(
                order.astype(np.int32), entities, priors, mentions, by_entity, _starts(entities)
            ),
            Cells(codes, scales, _starts(cells, len(codes)), _bonuses(entities, priors + mentions)),
            deletions,
        )

    def search(
        self,
        terms: Sequence[str],
        top: int,
        allowed: NDArray[np.bool_] | None = None,
        effort: float = 1,
    ) -> list[list[Hit]]:
        """Return up to `top` entities for each term, best first, or none if nothing matches.

        `allowed` is a mask over the entities. `effort` trades speed for recall:
        0.1 suits running text.
        """
        answers = []
        for entities, aliases, features, scores in self.ranked(terms, top, allowed, effort):
            columns = entities, scores, aliases, features[..., SIMILARITY].clip(max=1)
            answers += [
                [Hit(*fields) for fields in zip(*lists, strict=True) if fields[1]]
                for lists in zip(*(column.tolist() for column in columns), strict=True)
            ]
        return answers

    def ranked(
        self,
        terms: Sequence[str],
        top: int,
        allowed: NDArray[np.bool_] | None = None,
        effort: float = 1,
    ) -> Iterator[Ranked]:
        """Yield the answers for a block of terms at a time."""
        length = min(
            max(top, round(_SHORTLIST * effort ** (1 / 3))), max(len(self.entries.starts) - 1, 1)
        )
        step = max(_CANDIDATES_AT_ONCE // length, 1)
        for start in range(0, len(terms), step):
            yield _ranked(
                self.candidates(terms[start : start + step], length, allowed, effort), top
            )

    def candidates(
        self,
        terms: Sequence[str],
        length: int = _SHORTLIST,
        allowed: NDArray[np.bool_] | None = None,
        effort: float = 1,
    ) -> Candidates:
        """Retrieve `length` entities for each term, with what the reranker needs to know."""
        entries = self.entries
        if allowed is not None and len(allowed) < len(entries.starts) - 1:
            raise ValueError(
                f"The mask covers {len(allowed)} of {len(entries.starts) - 1} entities."
            )
        mask = np.array([] if allowed is None else allowed, bool)
        encoded = encode(self.encoder, terms)
        probes = corrected(*encoded, self.deletions, self.words)
        scanned = int(effort * _SCANNED)
        found = shortlist(self.cells, self.texts, entries.entities, mask, probes, length, scanned)
        features, rows = describe(encoded, (self.texts, self.words), entries, found)
        positions = entries.positions[rows] if len(entries.positions) else rows
        return Candidates(found, positions, features)

    def save(self, folder: Path) -> None:
        for part in _PARTS:
            write_fields(folder, f"lookup_{part}", getattr(self, part))

    @classmethod
    def load(cls, folder: Path, aliases: Sequence[Alias]) -> Self:
        """`aliases` are those that the saved lookup was indexing."""
        parts: dict[str, Any] = {
            part: kind(*read_fields(folder, f"lookup_{part}", kind._fields))
            for part, kind in _PARTS.items()
        }
        if (saved := len(parts["entries"].positions)) != len(aliases):
            raise ProjectError(
                f"The lookup in {folder} is of {saved} aliases, but the linker has {len(aliases)}. "
                "Train the linker again."
            )
        return cls(**parts)


def _starts(groups: NDArray[np.integer[Any]], count: int = 0) -> NDArray[np.int64]:
    return np.concatenate([[0], np.bincount(groups, minlength=count).cumsum()])


def _bonuses(entities: NDArray[np.int32], priors: Floats) -> Floats:
    highest = np.zeros(entities.max(initial=0) + 1, np.float32)
    np.maximum.at(highest, entities, priors)
    bonuses: Floats = 0.05 * np.log1p(highest.clip(max=100))
    return bonuses[entities]


def _ranked(candidates: Candidates, top: int) -> Ranked:
    entities, aliases, features = candidates
    scores, similarities = probabilities(features, entities >= 0), features[..., SIMILARITY]
    matches = (scores.sum(axis=1) >= _LEAST_CHANCE) | features[..., EXACT].any(axis=1)
    scores *= (similarities >= _LEAST_SIMILARITY) & matches[:, None]
    best = np.arange(len(scores))[:, None], np.argsort(-scores, kind="stable")[:, :top]
    return Ranked(entities[best], aliases[best], features[best], scores[best])
