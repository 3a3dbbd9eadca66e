"""Training entity vectors on a graph: learn, measure on held-out triples, then learn those too."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from wordknit.checkpoint import Resumable
from wordknit.entities.fitting import Fitter
from wordknit.entities.interactions import INTERACTIONS
from wordknit.entities.lessons import Lesson
from wordknit.entities.model import EntityModel
from wordknit.entities.splitting import given_split, own_split
from wordknit.entities.starting import extended_graph, first_weights
from wordknit.entities.triples import NO_TRIPLES, Sizes, Triples, is_among, is_seen
from wordknit.entities.validation import can_stop_early, fit_and_measure
from wordknit.entities.weights import Adagrad
from wordknit.errors import InputError, SettingsError
from wordknit.graph import Graph
from wordknit.nearest import Matrix
from wordknit.progress import counted, note, warn
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, reporting_a_full_gpu
from wordknit.settings.entities import ChosenSettings, EntitySettings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.vectors import Vectors

_CLOSING_SHARE = 0.3  # of the epochs before
_FEWEST_NEW_FOR_A_FIGURE = 1_000  # in an update; with fewer, noise would replace the earlier figure


def train_entities(
    graph: Graph,
    *,
    valid_triples: Graph | None = None,
    start: EntityModel | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    **settings: Any,
) -> EntityModel:
    """Train entity vectors. Other keywords are the `entities.*` settings, such as `model="rotate"`.

    Training stops early on `valid_triples`, or else on a few of the graph's own. With `start`, it
    goes on from a copy of that model, with its settings, and learns what `graph` adds.
    """
    for given in (graph,) if valid_triples is None else (graph, valid_triples):
        if not isinstance(given, Graph):
            raise InputError(
                f"train_entities takes a graph, not a {type(given).__name__}. "
                "Pass wordknit.read_graph(path) or wordknit.Graph(triples)."
            )
    if not isinstance(start, EntityModel | None):
        raise SettingsError(
            "start must be what train_entities returned, or a project's .entities, "
            f"not a {type(start).__name__}."
        )
    asked, seed = EntitySettings.parse(settings), checked_seed(seed)
    runtime = Runtime.checked(threads, device)
    whole = extended_graph(start, graph) if start else graph
    return learn_entities(whole, valid_triples, asked, start, seed, runtime)


@reporting_a_full_gpu()
def learn_entities(
    graph: Graph,
    valid: Graph | None,
    asked: EntitySettings,
    start: EntityModel | None,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> EntityModel:
    """Do the work of `train_entities`. With `start`, `graph` is what `extended_graph` returns."""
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
        vectors = _named(graph, graph.entities, start.vectors.matrix)
        relations = _named(graph, graph.relations, start.relations.matrix)
        return replace(start, vectors=vectors, relations=relations)
    if valid:
        split = given_split(new, graph, valid)
    else:
        split = own_split(new, old, sizes, _to_hold_out(asked, start, len(new)))
    settings = asked.for_graph(len(graph), sizes.entities, has_valid_triples=valid is not None)
    for name, reason in asked.unused(has_valid_triples=valid is not None).items():
        warn(f"entities.{name} has no effect {reason}.")
    _announce(settings, graph, start, can_stop_early(settings, split), runtime.gpu)

    interaction = INTERACTIONS[settings.model](settings.dim, settings.norm)
    weights = first_weights(interaction, sizes, settings, start, generator)
    # Apart from the settings, so that a checkpoint serves on either device.
    batch = (
        asked.batch_on_gpu(len(graph), settings.batch_size) if runtime.gpu else settings.batch_size
    )
    fitter = Fitter(interaction, weights, sizes, settings, batch, runtime, generator)
    earlier_valid = start.valid_triples if start else NO_TRIPLES
    checkpoint = resumable.checkpoint(settings, seed) if resumable else None
    outcome = fit_and_measure(fitter, split, old, earlier_valid, checkpoint)
    if split.is_own and len(split.valid):
        note(f"entities: going on with the {counted(len(split.valid), 'held-out triple')} put back")
        # Among all the others: drilled more often than those, they would cost up to 0.02 of MRR.
        fitter.fit(Lesson(new, old), math.ceil(_CLOSING_SHARE * outcome.kept_epoch))
    if runtime.cluster.size > 1:
        fitter.constrain()

    also_true = np.vstack([earlier_valid, split.valid[is_seen(split.valid)]])
    model = model_of(fitter, graph, also_true[~is_among(also_true, graph.rows)])
    own, validation = asked.model_dump(exclude_defaults=True), outcome.validation
    if start and start.validation and not validation:
        validation = start.validation | {"is_earlier": True}
    retired = start.retired_triples if start else NO_TRIPLES
    return replace(
        model, losses=outcome.losses, validation=validation, retired_triples=retired, asked=own
    )


def _to_hold_out(asked: EntitySettings, start: EntityModel | None, new: int) -> int | None:
    """Return how many triples, or None for the usual share."""
    is_too_small = start is not None and new < _FEWEST_NEW_FOR_A_FIGURE
    return 0 if is_too_small and asked.held_out is None else asked.held_out


def _announce(
    settings: ChosenSettings,
    graph: Graph,
    start: EntityModel | None,
    may_stop: bool,
    place: str | None,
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
        f"entities: {INTERACTIONS[settings.model].title} with the {settings.loss} loss, "
        f"dim {settings.dim}, {counted(settings.negatives, 'negative')}, {epochs}, "
        f"learning_rate {settings.learning_rate:g}{', on the GPU' if place else ''}"
    )


def model_of(fitter: Fitter, graph: Graph, valid_triples: Triples) -> EntityModel:
    entities, relations = fitter.weights
    forward, inverse = np.split(relations.vectors, [len(graph.relations)])
    squares = [part.squares.mean(axis=1) for part in fitter.weights if isinstance(part, Adagrad)]
    return EntityModel(
        _named(graph, graph.entities, entities.vectors),
        _named(graph, graph.relations, forward),
        fitter.settings.model_dump() | {"batch_size": fitter.batch_size},
        losses=[],
        inverse_relations=inverse.copy() if len(inverse) else None,
        triples=graph.rows,
        valid_triples=valid_triples,
        squares=np.concatenate(squares) if squares else None,
    )


def _named(graph: Graph, keys: list[str], matrix: Matrix) -> Vectors:
    return Vectors(keys, matrix, [graph.name(key) for key in keys])
