"""Carrying what a linker learned over to a graph that has changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from wordknit.corpus import LinkedDocument
from wordknit.graph import Graph
from wordknit.linking.disambiguation.coherence import Profiles
from wordknit.linking.disambiguation.joint import JointVectors
from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.gold import Gold, Wording
from wordknit.linking.learning import taught_dictionary
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.labels import labels_of
from wordknit.linking.overrides import BLOCKED, Override, Overrides
from wordknit.settings.linker import LinkerSettings

Value = TypeVar("Value")


def update_linker(
    earlier: Linker,
    graph: Graph,
    links: Sequence[LinkedDocument],
    overrides: list[Override] | None,
    settings: LinkerSettings,
) -> Linker:
    """Return a linker for `graph`, which is the whole graph: an entity that it lacks is retired.

    `overrides` take the place of the earlier ones, unless they are None.
    """
    known = earlier.rows
    moves = {known[entity]: row for row, entity in enumerate(graph.entities) if entity in known}
    if overrides is None:
        targets = moves | {BLOCKED: BLOCKED}
        rules = earlier.overrides.rules
        overrides = [Override(text, targets[row]) for text, row in rules if row in targets]
    labels, gold = labels_of(graph), _moved_gold(earlier.dictionary.gold or Gold(), moves)
    dictionary = taught_dictionary(graph, labels, links, gold)
    vectors = earlier.chooser.vectors
    return Linker(
        graph.entities,
        list(map(graph.name, graph.entities)),
        labels,
        dictionary.with_everyday(earlier.dictionary.everyday),
        Chooser(Profiles.build(graph), vectors and _moved_vectors(vectors, moves, graph)),
        Overrides(overrides),
        settings.threshold,
    )


def _moved_gold(gold: Gold, moves: dict[int, int]) -> Gold:
    return Gold(
        uses=[use._replace(entity=moves[use.entity]) for use in gold.uses if use.entity in moves],
        sightings=[
            sighting._replace(entity=moves[sighting.entity])
            for sighting in gold.sightings
            if sighting.entity in moves
        ],
        documents={
            digest: [(start, end, moves[row]) for start, end, row in mentions if row in moves]
            for digest, mentions in gold.documents.items()
        },
        document_counts=_moved_wordings(gold.document_counts, moves),
        contexts=_moved_wordings(gold.contexts, moves),
    )


def _moved_wordings(known: dict[Wording, Value], moves: dict[int, int]) -> dict[Wording, Value]:
    return {(text, moves[row]): value for (text, row), value in known.items() if row in moves}


def _moved_vectors(vectors: JointVectors, moves: dict[int, int], graph: Graph) -> JointVectors:
    rows = [row for row in moves if row < len(vectors.entities)]
    entities = np.zeros((len(graph.entities), vectors.words.dim), np.float32)
    entities[[moves[row] for row in rows]] = vectors.entities[rows]
    return replace(vectors, entities=entities)
