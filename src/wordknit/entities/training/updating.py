"""Fitting new entities and relations among trained ones, which stay as they are.

Whatever has learned to read the old vectors, such as a fine-tuned task, can then read the new ones.
"""

from dataclasses import replace

import numpy as np

from wordknit.checkpoint import Resumable
from wordknit.entities.evaluation.splits import given_split, without_trained
from wordknit.entities.model import EntityModel, check_has_relations, validation_report
from wordknit.entities.training.dataset import TripleDataset
from wordknit.entities.training.defaults import settings_for_graph
from wordknit.entities.training.initialisation import start_among_peers
from wordknit.entities.training.trainer import EntityTrainer, report_validation
from wordknit.entities.triples import (
    NO_TRIPLES,
    Sizes,
    Triples,
    is_among,
    is_seen,
    mapped,
    positions,
    renumbered,
)
from wordknit.graph import Graph, graph_of_rows
from wordknit.progress import counted, note
from wordknit.runtime.context import Runtime
from wordknit.settings.entities import EntitySettings
from wordknit.vectors import Vectors


def update_entities(
    start: EntityModel,
    graph: Graph,
    valid: Graph | None,
    asked: EntitySettings,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> EntityModel:
    """Return a model of `graph` in which each id that `start` has keeps its vector, bit for bit.

    `graph` is the whole graph after the update, in any numbering. The fitting runs on the CPU, and
    a GPU only ranks `valid`.
    """
    check_has_relations(start)
    asked = asked.after(start.settings, start.asked)
    given = given_split(graph.rows, graph, valid).valid if valid else NO_TRIPLES
    entities = [key for key in graph.entities if key in start.vectors]
    relations = [key for key in graph.relations if key in start.relations]
    model = _selected(start, entities, relations, graph)
    if (entities, relations) == (graph.entities, graph.relations):
        note("entities: the graph has no new entity or relation, so the vectors stay as they are")
    else:
        grown = _grown(model, graph, asked, seed, runtime.on_cpu(), resumable)
        model = _selected(grown, graph.entities, graph.relations, graph)

    entity_rows = positions(start.vectors.keys, graph.entities)
    relation_rows = positions(start.relations.keys, graph.relations)
    trained = mapped(np.vstack([start.triples, start.retired_triples]), entity_rows, relation_rows)
    also_true = np.vstack([mapped(start.valid_triples, entity_rows, relation_rows), given])
    model = replace(
        model,
        triples=graph.rows,
        valid_triples=_outside(also_true, graph),
        retired_triples=_outside(trained, graph),
        validation=start.validation and start.validation | {"is_earlier": True},
        asked=asked.model_dump(exclude_defaults=True),
        blend=start.blend,
        calibration=start.calibration,
    ).with_texts_of(graph)
    if not valid:
        return model
    clean = without_trained(given, model.triples, model.retired_triples, "validation")
    validation = validation_report(model, clean, runtime)
    validation |= {"source": "given", "epoch": len(model.losses), "checks": []}
    report_validation(validation)
    return replace(model, validation=validation)


def _outside(triples: Triples, graph: Graph) -> Triples:
    """Return those that are made of the graph's ids, and are not in it."""
    triples = triples[is_seen(triples)]
    return np.unique(triples[~is_among(triples, graph.rows)], axis=0)


def _selected(
    model: EntityModel, entities: list[str], relations: list[str], graph: Graph
) -> EntityModel:
    """Return the model's rows for these keys, with `graph`'s names. Its triples are left stale."""
    entity_rows = positions(entities, model.vectors.keys)
    relation_rows = positions(relations, model.relations.keys)
    inverses, squares = model.inverse_relations, model.squares
    if inverses is not None and squares is not None:
        forward = len(model.vectors) + relation_rows
        squares = squares[np.concatenate([entity_rows, forward, forward + len(inverses)])]
        inverses = inverses[relation_rows]
    return replace(
        model,
        vectors=Vectors(entities, model.vectors.matrix[entity_rows], [*map(graph.name, entities)]),
        relations=Vectors(
            relations, model.relations.matrix[relation_rows], [*map(graph.name, relations)]
        ),
        inverse_relations=inverses,
        squares=squares,
    )


def _grown(
    kept: EntityModel,
    graph: Graph,
    asked: EntitySettings,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None,
) -> EntityModel:
    """Return `kept`, followed by fitted rows for the other ids of `graph`."""
    entities = list(dict.fromkeys(kept.vectors.keys + graph.entities))
    relations = list(dict.fromkeys(kept.relations.keys + graph.relations))
    frozen = Sizes(len(kept.vectors), len(kept.relations))
    sizes, generator = Sizes(len(entities), len(relations)), np.random.default_rng(seed)
    triples = generator.permutation(renumbered(graph, entities, relations))
    is_new = (triples >= [frozen.entities, frozen.relations, frozen.entities]).any(axis=1)
    dataset = TripleDataset(triples[is_new], triples[~is_new])
    settings = settings_for_graph(asked.with_loss_of(kept.settings), len(graph), sizes.entities)
    note(
        f"entities: fitting {counted(sizes.entities - frozen.entities, 'entity', 'entities')} and "
        f"{counted(sizes.relations - frozen.relations, 'relation')} to "
        f"{counted(int(is_new.sum()), 'triple')}; the other vectors stay as they are"
    )

    trainer = EntityTrainer(sizes, settings, kept, runtime, generator, settings.batch_size)
    weights = trainer.weights
    start_among_peers(weights.entities.vectors, triples, sizes, frozen.entities)
    weights.entities.is_frozen = np.arange(sizes.entities) < frozen.entities
    forward_rows = np.arange(len(weights.relations.table)) % sizes.relations
    weights.relations.is_frozen = forward_rows < frozen.relations
    checkpoint = resumable.checkpoint(settings, seed) if resumable else None
    losses = trainer.fit(dataset, settings.epochs, checkpoint=checkpoint) if is_new.any() else []
    trainer.constrain()

    grown = trainer.trained_model(graph_of_rows(entities, relations, triples, {}, []))
    if grown.squares is not None and kept.squares is not None:  # a mean of equal sums may round
        is_frozen = np.concatenate([weights.entities.is_frozen, weights.relations.is_frozen])
        grown.squares[is_frozen] = kept.squares
    return replace(grown, settings=kept.settings, losses=losses)
