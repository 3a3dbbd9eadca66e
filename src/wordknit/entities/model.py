"""Trained entity and relation vectors, and their saved form."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wordknit.vectors import Vectors, load_vectors, save_vectors


@dataclass(frozen=True, eq=False)
class EntityModel:
    vectors: Vectors  # by entity id
    relations: Vectors
    settings: dict[str, Any]  # with the values chosen for this graph filled in
    losses: list[float] = field(repr=False)  # the mean of each epoch


def save_entities(model: EntityModel, folder: Path) -> None:
    save_vectors(model.vectors, folder, "entities")
    save_vectors(model.relations, folder, "relations")


def load_entities(folder: Path, manifest: dict[str, Any]) -> EntityModel:
    return EntityModel(
        load_vectors(folder, "entities"),
        load_vectors(folder, "relations"),
        manifest["settings"],
        manifest["losses"],
    )
