"""Joining the entities' vectors and triples with the linker's taxonomy, into ERNIE's table."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.entities.features.knowledge import Knowledge, Neighbourhoods
from wordknit.entities.features.table import FeatureTable
from wordknit.entities.model import EntityModel
from wordknit.linking.linker import Linker
from wordknit.vectors import Vectors, load_vectors, save_vectors

_FEATURES = "features.json"


def entity_table(model: EntityModel, linker: Linker, features: Sequence[str]) -> Vectors:
    if not features:
        return model.vectors
    # Digests tell the relations apart as well as their ids, which an export then need not hold.
    relations = [store.fingerprint([key])[:16] for key in model.relations.keys]
    return _joined(model.vectors, relations, model.neighbourhoods, linker, features)


def save_table(table: Vectors, folder: Path) -> None:
    """Write it beside its linker, for an export."""
    save_vectors(table, folder, "entities")
    if isinstance(table, FeatureTable):
        names = {"features": table.features, "relations": table.knowledge.relations}
        store.write_json(folder / _FEATURES, names)
        table.knowledge.neighbourhoods.save(folder)


def load_table(folder: Path, linker: Linker) -> Vectors:
    vectors = load_vectors(folder, "entities")
    if (neighbourhoods := Neighbourhoods.load(folder)) is None:
        if (folder / _FEATURES).exists():
            raise FileNotFoundError("the entities' neighbourhoods are gone")
        return vectors
    names = store.read_json(folder / _FEATURES)
    return _joined(vectors, names["relations"], neighbourhoods, linker, names["features"])


def _joined(
    vectors: Vectors,
    relations: Sequence[str],
    neighbourhoods: Neighbourhoods,
    linker: Linker,
    features: Sequence[str],
) -> FeatureTable:
    """Go by ids, since the two may number the entities differently."""

    @cache
    def edges_by_child() -> NDArray[np.int32]:
        edges = linker.taxonomy.edges
        return edges.take(np.argsort(edges[0]), axis=1)

    def types_of(key: str) -> Sequence[str]:
        return linker.taxonomy.types_of(linker.rows[key]) if key in linker.rows else ()

    def parents_of(key: str) -> list[str]:
        (children, parents), row = edges_by_child(), linker.rows.get(key, -1)
        start, stop = children.searchsorted(np.array([row, row + 1], children.dtype))
        return [linker.entities[parent] for parent in parents[start:stop].tolist()]

    def description_of(key: str) -> str:
        return linker.descriptions.of(linker.rows[key]) if key in linker.rows else ""

    from_linker = types_of, parents_of, description_of
    knowledge = Knowledge(vectors.keys, relations, neighbourhoods, *from_linker)
    return FeatureTable(vectors, knowledge, features)
