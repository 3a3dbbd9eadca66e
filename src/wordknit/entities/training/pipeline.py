"""A whole run: split the graph, train, validate, and then train on the held-out triples too."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wordknit.checkpoint import Resumable
from wordknit.entities.changes import graph_of, joined
from wordknit.entities.evaluation.splits import given_split, held_out_split
from wordknit.entities.labels import in_model_ids
from wordknit.entities.model import EntityModel, check_has_relations
from wordknit.entities.training.dataset import TripleDataset
from wordknit.entities.training.defaults import batch_on_gpu, settings_for_graph, warn_of_unused
from wordknit.entities.training.held_out import Fitted, fit_on_held_out
from wordknit.entities.training.milestone import Milestone
from wordknit.entities.training.trainer import EntityTrainer, can_stop_early
from wordknit.entities.triples import NO_TRIPLES, Sizes, is_among, is_seen
from wordknit.errors import SettingsError
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.graphs import as_graph
from wordknit.formats.tables.columns import Columns
from wordknit.formats.tables.memory import Rows
from wordknit.graph import Graph, entity_names, relation_names
from wordknit.progress import counted, note, warn
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, reporting_a_full_gpu
from wordknit.settings.entities import MODELS, ChosenSettings, EntitySettings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.vectors import Vectors

_CLOSING_SHARE = 0.3  # of the epochs so far, with the held-out triples put back
_FEWEST_TO_REFIT = 50  # held-out triples, before they replace an earlier calibration and blend
_FEWEST_NEW_TO_VALIDATE = 1_000  # in an update; with fewer, noise would replace the earlier MRR


def train_entities(
    graph: Graph | Rows,
    *,
    valid_triples: Graph | Rows | None = None,
    start: EntityModel | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    columns: Columns = None,
    **settings: Any,
) -> EntityModel:
    """Train entity vectors. Other keywords are the `entities.*` settings, such as `model="rotate"`.

    Training stops early on `valid_triples`, or else on a few of the graph's own. With `start`, it
    goes on from a copy of that model, with its settings, and learns what `graph` adds.
    """
    if not isinstance(start, EntityModel | None):
        raise SettingsError(
            "start must be what train_entities returned, or a project's .entities, "
            f"not a {type(start).__name__}."
        )
    asked, seed = EntitySettings.parse(settings), checked_seed(seed)
    runtime = Runtime.checked(threads, device)
    own = columns_by_input(columns, {"graph": graph, "valid-triples": valid_triples}, "utf-8")
    graph = as_graph(graph, "utf-8", own["graph"])
    if valid_triples is not None:
        valid_triples = as_graph(valid_triples, "utf-8", own["valid-triples"])
    if start:
        check_has_relations(start)
        graph = joined(graph_of(start, []), in_model_ids(graph, start.vectors, start.relations))
    return fit_entity_model(graph, valid_triples, asked, start, seed, runtime)


@reporting_a_full_gpu()
def fit_entity_model(
    graph: Graph,
    valid: Graph | None,
    asked: EntitySettings,
    start: EntityModel | None,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> EntityModel:
    """Do the work of `train_entities`. With `start`, `graph` begins with that model's graph."""
    asked = asked.after(start.settings, start.asked) if start else asked
    sizes, generator = Sizes(len(graph.entities), len(graph.relations)), np.random.default_rng(seed)
    old, new = (
        rows[generator.permutation(len(rows))]
        for rows in np.split(graph.rows, [len(start.triples) if start else 0])
    )
    if start and len(new) == 0:
        note("entities: the graph has no new triples, so the vectors stay as they are")
        if valid:
            warn("--valid-triples has no effect here. `wordknit evaluate --triples` scores them.")
        vectors = Vectors(graph.entities, start.vectors.matrix, entity_names(graph))
        relations = Vectors(graph.relations, start.relations.matrix, relation_names(graph))
        return replace(start, vectors=vectors, relations=relations).with_texts_of(graph)
    if valid:
        split = given_split(new, graph, valid)
    else:
        is_too_small = start and len(new) < _FEWEST_NEW_TO_VALIDATE and asked.held_out is None
        split = held_out_split(new, old, sizes, 0 if is_too_small else asked.held_out)
    settings = settings_for_graph(asked, len(graph), sizes.entities, valid is not None)
    warn_of_unused(asked, has_valid_triples=valid is not None)
    _announce(settings, graph, start, can_stop_early(settings, split), runtime.gpu)

    batch_size = settings.batch_size
    if runtime.gpu and not asked.batch_size:
        batch_size = batch_on_gpu(settings, len(graph))
    trainer = EntityTrainer(sizes, settings, start, runtime, generator, batch_size)
    earlier_valid = start.valid_triples if start else NO_TRIPLES
    checkpoint = resumable.checkpoint(settings, seed) if resumable else None
    milestone = Milestone(trainer, checkpoint if asked.preset == "best" else None)
    losses, epochs, validation = milestone.reach(
        partial(trainer.fit_and_validate, split, old, earlier_valid, checkpoint)
    )
    also_true = np.vstack([earlier_valid, split.valid[is_seen(split.valid)]])
    fitted = Fitted(validation)
    if start and len(split.valid) < _FEWEST_TO_REFIT:
        earlier = start.validation and start.validation | {"is_earlier": True}
        fitted = Fitted(validation or earlier, start.calibration, start.blend)
    elif runtime.cluster.is_leader:
        unaware = replace(
            trainer.trained_model(graph),
            triples=np.vstack([split.training, old]),
            valid_triples=also_true,
            validation=validation,
        )
        with threadpool_limits(1):  # the matrices are small
            fitted = fit_on_held_out(
                unaware, split.valid, graph.descriptions, seed, runtime.threads, milestone
            )
        del unaware  # with its copy of the vectors
    runtime.cluster.barrier()
    if split.is_held_out and len(split.valid):
        note(f"entities: going on with the {counted(len(split.valid), 'held-out triple')} put back")
        # Among all the others: drilled more often than those, they would cost up to 0.02 of MRR.
        trainer.fit(TripleDataset(new, old), math.ceil(_CLOSING_SHARE * epochs))
    if runtime.cluster.size > 1:
        trainer.constrain()

    model = replace(
        trainer.trained_model(graph),
        **fitted._asdict(),
        losses=losses,
        valid_triples=also_true[~is_among(also_true, graph.rows)],
        retired_triples=start.retired_triples if start else NO_TRIPLES,
        asked=asked.model_dump(exclude_defaults=True),
    )
    return model.with_texts_of(graph) if start else model


def _announce(
    settings: ChosenSettings,
    graph: Graph,
    start: EntityModel | None,
    may_stop: bool,
    gpu: str | None,
) -> None:
    if start:
        added = [
            counted(len(graph) - len(start.triples), "triple"),
            counted(len(graph.entities) - len(start.vectors), "entity", "entities"),
            counted(len(graph.relations) - len(start.relations), "relation"),
        ]
        note(f"entities: adding {added[0]}, {added[1]} and {added[2]} to the trained model")
    epochs = "up to " * may_stop + counted(settings.epochs, "epoch")
    note(
        f"entities: {MODELS[settings.model].class_name} with the {settings.loss} loss, "
        f"dim {settings.dim}, {counted(settings.negatives, 'negative')}, {epochs}, "
        f"learning_rate {settings.learning_rate:g}{', on the GPU' if gpu else ''}"
    )
