"""Training entity vectors on a graph."""

from typing import Any

import numpy as np

from wordknit.compute.epochs import Chunk, run_epochs
from wordknit.compute.tables import Table, uniform_table, vector_width
from wordknit.compute.threads import thread_count
from wordknit.entities.kernel import corrupt, train_steps
from wordknit.entities.model import EntityModel
from wordknit.errors import InputError
from wordknit.graph import Graph
from wordknit.progress import counted, note
from wordknit.settings.entities import EntitySettings, default_epochs
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.vectors import Vectors

_CHUNK_VALUES = 3_000_000  # steps times dimension: a few milliseconds of training


def train_entities(
    graph: Graph, *, seed: int = DEFAULT_SEED, threads: int | None = None, **settings: Any
) -> EntityModel:
    """Train TransE vectors. Other keywords are the `entities.*` settings, such as `norm=1`."""
    if not isinstance(graph, Graph):
        raise InputError(
            f"train_entities takes a graph, not a {type(graph).__name__}. "
            "Pass wordknit.read_graph(path) or wordknit.Graph(triples)."
        )
    asked = EntitySettings.parse(settings)
    generator, threads = np.random.default_rng(checked_seed(seed)), thread_count(threads)
    epochs = asked.epochs or default_epochs(len(graph))
    note(f"entities: TransE with the L{asked.norm} distance, {counted(epochs, 'epoch')}")

    entities = _unit_table(len(graph.entities), asked.dim, generator)
    relations = _unit_table(len(graph.relations), asked.dim, generator)
    shuffled = graph.rows[generator.permutation(len(graph))]  # once; each epoch reorders the chunks
    width = vector_width(asked.dim)

    def train_chunk(chunk: Chunk) -> tuple[float, int]:
        triples = shuffled[chunk.start : chunk.stop]
        steps = np.empty((len(triples) * asked.negatives, 5), np.int32)
        corrupt(triples, len(entities), chunk.key, chunk.start, steps)
        rates = chunk.first_rate, chunk.last_rate
        loss = train_steps(entities, relations, width, steps, asked.norm, asked.margin, *rates)
        return loss, len(steps)

    losses = run_epochs(
        train_chunk,
        [entities, relations],
        section=asked.section,
        unit="triples",
        items=len(graph),
        chunk_size=max(_CHUNK_VALUES // (max(asked.dim, 64) * asked.negatives), 1),
        epochs=epochs,
        learning_rate=asked.learning_rate,
        threads=threads,
        generator=generator,
    )

    def named(keys: list[str], table: Table) -> Vectors:
        return Vectors(keys, table[:, : asked.dim], [graph.name(key) for key in keys])

    chosen = asked.model_dump() | {"epochs": epochs}
    return EntityModel(
        named(graph.entities, entities), named(graph.relations, relations), chosen, losses
    )


def _unit_table(rows: int, dim: int, generator: np.random.Generator) -> Table:
    table = uniform_table(rows, dim, 1.0, generator)
    table /= np.maximum(np.sqrt(np.einsum("ij,ij->i", table, table)), 1e-12)[:, None]
    return table
