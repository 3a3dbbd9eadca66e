"""What a run starts from: random vectors, or those of an earlier run and its graph."""

import numpy as np

from wordknit.entities.changes import graph_of, joined
from wordknit.entities.interactions import Interaction
from wordknit.entities.model import EntityModel, check_has_relations
from wordknit.entities.naming import in_model_ids
from wordknit.entities.triples import Sizes
from wordknit.entities.weights import Adagrad, Sgd, Weights
from wordknit.graph import Graph
from wordknit.kernels.tables import uniform_table
from wordknit.nearest import row_dots
from wordknit.runtime.memory import check_memory
from wordknit.settings.entities import ChosenSettings

_FIRST_BOUND = 0.03


def extended_graph(start: EntityModel, graph: Graph) -> Graph:
    """Return the model's graph, with its numbering, followed by whatever `graph` adds."""
    check_has_relations(start)
    return joined(graph_of(start, []), in_model_ids(graph, start.vectors, start.relations))


def first_weights(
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
        entities = uniform_table(sizes.entities, dim, _FIRST_BOUND, generator)
        relations = uniform_table(2 * sizes.relations, relation_dim, _FIRST_BOUND, generator)
        weights = Weights(Adagrad(entities, dim), Adagrad(relations, relation_dim))
    weights.relations.vectors[:] = interaction.constrained(weights.relations.vectors)
    if start:
        _copy_in(start, weights, sizes)
    return weights


def _copy_in(start: EntityModel, weights: Weights, sizes: Sizes) -> None:
    entities, relations = weights
    known, forward = len(start.vectors), np.arange(len(start.relations))
    entities.vectors[:known], relations.vectors[forward] = (
        start.vectors.matrix,
        start.relations.matrix,
    )
    if isinstance(entities, Adagrad) and isinstance(relations, Adagrad):
        assert start.squares is not None, "saved whenever Adagrad is used"
        relations.vectors[forward + sizes.relations] = start.inverse_relations
        entities.squares[:known] = start.squares[:known, None]
        relations.squares[np.append(forward, forward + sizes.relations)] = start.squares[
            known:, None
        ]
