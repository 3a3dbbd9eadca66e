"""The vectors that a run starts from: random ones, an earlier run's, or the mean of their peers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.model import EntityModel
from wordknit.entities.models.base import Interaction
from wordknit.entities.training.optimisers import Adagrad, Sgd, Weights
from wordknit.entities.triples import Sizes, Triples, with_inverses
from wordknit.kernels.tables import uniform_table
from wordknit.nearest import Matrix, row_dots
from wordknit.runtime.memory import check_memory
from wordknit.settings.entities import ChosenSettings

_INITIAL_BOUND = 0.03
_MOST_PEERS = 32  # for each fact


def initial_weights(
    interaction: Interaction,
    sizes: Sizes,
    settings: ChosenSettings,
    start: EntityModel | None,
    generator: np.random.Generator,
) -> Weights:
    dim, relation_dim = interaction.dim, interaction.relation_dim
    copies = 1 if settings.loss == "margin" else 2  # Adagrad has a sum for each value
    check_memory(
        4 * copies * (sizes.entities * dim + copies * sizes.relations * relation_dim),
        f"Training {sizes.entities:,} entity vectors of dim {dim:,}",
        "Lower entities.dim.",
    )
    if settings.loss == "margin":
        weights = Weights(
            Sgd(uniform_table(sizes.entities, dim, 1, generator), dim, unit_length=True),
            Sgd(uniform_table(sizes.relations, relation_dim, 1, generator), relation_dim),
        )
        for part in weights:
            part.table /= np.maximum(np.sqrt(row_dots(part.table, part.table)), 1e-12)
    else:
        entities = uniform_table(sizes.entities, dim, _INITIAL_BOUND, generator)
        relations = uniform_table(2 * sizes.relations, relation_dim, _INITIAL_BOUND, generator)
        weights = Weights(Adagrad(entities, dim), Adagrad(relations, relation_dim))
    weights.relations.vectors[:] = interaction.constrained(weights.relations.vectors)
    if start:
        _copy_in(start, weights, sizes)
    return weights


def _copy_in(start: EntityModel, weights: Weights, sizes: Sizes) -> None:
    entities, relations = weights
    known, forward = len(start.vectors), np.arange(len(start.relations))
    entities.vectors[:known] = start.vectors.matrix
    relations.vectors[forward] = start.relations.matrix
    if isinstance(entities, Adagrad) and isinstance(relations, Adagrad):
        assert start.squares is not None, "saved whenever Adagrad is used"
        inverse = forward + sizes.relations
        relations.vectors[inverse] = start.inverse_relations
        entities.squares[:known] = start.squares[:known, None]
        relations.squares[np.append(forward, inverse)] = start.squares[known:, None]


def start_among_peers(vectors: Matrix, triples: Triples, sizes: Sizes, trained: int) -> None:
    """Set each row after the first `trained` to the mean of its peers, if it has any.

    They share a relation and its other end with it, or failing that only the relation.
    Its triples do not fix all of a vector, least of all in a chain of new entities: from a random
    start, the rest would be unlike any trained entity's. The triples should come shuffled.
    """
    entities, relations, others = with_inverses(triples, sizes.relations).T
    for facts in (relations, relations.astype(np.int64) * sizes.entities + others):
        weights = _peer_weights(entities, facts, trained, sizes.entities)
        totals = weights.sum(axis=1)
        rows = np.flatnonzero(totals)
        peers = np.unique(weights.indices)  # the product would copy the whole table
        vectors[trained + rows] = weights[rows][:, peers] @ vectors[peers] / totals[rows, None]


def _peer_weights(
    entities: NDArray[np.int32], facts: NDArray[np.integer], trained: int, size: int
) -> Any:
    """Return a sparse row for each new entity. Each of its facts splits 1 among its peers."""
    from scipy.sparse import csr_array

    is_new = entities >= trained
    wanted, numbers = np.unique(facts[is_new], return_inverse=True)
    shared = np.flatnonzero(~is_new & np.isin(facts, wanted))
    shared = shared[np.argsort(facts[shared], kind="stable")]
    groups = np.searchsorted(wanted, facts[shared])
    is_taken = np.arange(len(groups)) - np.searchsorted(groups, groups) < _MOST_PEERS
    groups, peers = groups[is_taken], entities[shared[is_taken]]
    peers_of_facts = csr_array(
        (1 / np.bincount(groups)[groups], (groups, peers)), shape=(len(wanted), size)
    )
    facts_of_new = csr_array(
        (np.ones(len(numbers)), (entities[is_new] - trained, numbers)),
        shape=(size - trained, len(wanted)),
    )
    return facts_of_new @ peers_of_facts
