"""Choosing the validation and test triples, so that none was trained on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.labels import in_graph_ids
from wordknit.entities.triples import NO_TRIPLES, Sizes, Triples, is_among, is_seen, renumbered
from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph
from wordknit.progress import counted, note, warn

_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 2_000  # enough to tell the MRR to about 0.007


class Split(NamedTuple):
    training: Triples
    valid: Triples
    is_held_out: bool  # whether `valid` came out of the graph, and is to be learned in the end


def held_out_split(new: Triples, old: Triples, sizes: Sizes, wanted: int | None) -> Split:
    """Hold out some of the `new` triples, which come shuffled."""
    most = min(math.ceil(_HELD_OUT_SHARE * len(new)), _MOST_HELD_OUT) if wanted is None else wanted
    if most == 0:
        return Split(new, NO_TRIPLES, is_held_out=True)
    is_held = _can_be_spared(new, old, sizes, min(most, len(new) - 1))
    if not is_held.any():
        note(
            "entities: no triple can be held out, as each has an entity or a relation that occurs "
            f"only once. Training on all {len(new):,}, with no figure; --valid-triples gives one"
            if len(new) > 1
            else "entities: a single triple cannot be held out, so there is no figure"
        )
    return Split(new[~is_held], new[is_held], is_held_out=True)


def given_split(new: Triples, graph: Graph, valid: Graph) -> Split:
    triples = numbered_for_ranking(
        in_graph_ids(valid, graph), graph.entities, graph.relations, "validation"
    )
    is_repeat = is_among(triples, graph.rows)
    if not is_seen(triples[~is_repeat]).any():
        raise InputError(
            "The validation triples are in the graph too, so they would only measure memory.\n"
            "Take them out of the graph, or leave out --valid-triples to hold some out of it."
        )
    if is_repeat.any():
        repeats = counted(int(is_repeat.sum()), "validation triple")
        warn(f"leaving out {repeats} that the graph has too.")
    return Split(new, triples[~is_repeat], is_held_out=False)


def numbered_for_ranking(
    graph: Graph, entities: list[str], relations: list[str], purpose: str
) -> Triples:
    triples = renumbered(graph, entities, relations)
    if not is_seen(triples).any():
        first, column = next(graph.triples()), int(triples[0].argmin())
        kind, example = ("relations", relations[0]) if column == 1 else ("entities", entities[0])
        raise InputError(
            f"None of the {purpose} triples can be ranked. In the first, {excerpt(first[column])} "
            f"is not among the graph's {kind}, whose ids look like {excerpt(example)}.\n"
            "Write them with the graph's ids or names, in the order head, relation, tail."
        )
    return triples


def without_trained(triples: Triples, trained: Triples, retired: Triples, purpose: str) -> Triples:
    """Leave out the triples that a model may remember, the `retired` ones too."""
    is_trained = is_among(triples, trained) | is_among(triples, retired)
    clean, repeats = triples[~is_trained], int(is_trained.sum())
    if not is_seen(clean).any():
        rest = ", and the others have an id that the graph lacks" if len(clean) else ""
        raise InputError(
            f"The vectors were trained on {repeats:,} of the {len(triples):,} {purpose} triples"
            f"{rest}, so ranking them would only measure memory.\n"
            "Give other triples, or take these out of the graph and train again without --update."
        )
    if repeats:
        warn(
            f"leaving out {repeats:,} of the {len(triples):,} {purpose} triples, "
            "which the vectors were trained on."
        )
    return clean


def _can_be_spared(new: Triples, old: Triples, sizes: Sizes, most: int) -> NDArray[np.bool]:
    """Mark the first `most` triples whose entities and relation all stay in some other triple."""
    every = np.vstack([new, old])
    entity_uses = np.bincount(every[:, ::2].ravel(), minlength=sizes.entities)
    relation_uses = np.bincount(every[:, 1], minlength=sizes.relations)
    is_held, held = np.zeros(len(new), bool), 0
    for index in np.flatnonzero((entity_uses[new[:, ::2]] > 1).all(axis=1)):
        if held == most:
            break
        head, relation, tail = new[index]
        its_uses = 2 if head == tail else 1
        if min(entity_uses[head], entity_uses[tail]) > its_uses and relation_uses[relation] > 1:
            entity_uses[head] -= 1
            entity_uses[tail] -= 1
            relation_uses[relation] -= 1
            is_held[index], held = True, held + 1
    return is_held
