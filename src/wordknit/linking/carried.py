"""The linker and the entity table that an exported model carries in a folder of its own."""

from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.errors import ProjectError, reporting_damage
from wordknit.linking.linker import Linker
from wordknit.linking.saving import load_linker, pieces_of, save_linker
from wordknit.vectors import Vectors, load_vectors, save_vectors

_FOLDER = "wordknit"
_STEMS = ("entities", "linker", "gold", "index", "index_*", "profile_*", "joint_*")

#: Paths within an export: one that it always has, and patterns of all that it may have.
CARRIED_MARKER = f"{_FOLDER}/{store.MANIFEST}"
CARRIED_FILES = (
    *(_FOLDER, CARRIED_MARKER),
    *(f"{_FOLDER}/{stem}.{ending}" for stem in _STEMS for ending in ("json", "npy")),
)


def save_carried(
    export: Path, linker: Linker | None, table: Vectors | None, reading: dict[str, Any]
) -> None:
    """`reading` says how the model's text is to be read."""
    (folder := export / _FOLDER).mkdir()
    manifest: dict[str, Any] = {"format": store.FORMAT_VERSION, "reading": reading}
    if linker and table:
        save_linker(linker, folder)
        save_vectors(table, folder, "entities")
        manifest["linker"] = {
            "holds": pieces_of(linker),
            "settings": {"threshold": linker.threshold},
        }
    store.write_json(folder / store.MANIFEST, manifest, indent=2)


def load_carried(export: Path) -> tuple[Linker | None, Vectors | None, dict[str, Any]]:
    if not (folder := export / _FOLDER).is_dir():
        raise ProjectError(f"{export} is no folder that `wordknit export DIR encoder OUT` wrote.")
    with reporting_damage(f"{folder} is damaged", "Export the model again."):
        manifest = store.read_versioned(folder / store.MANIFEST)
        if "linker" not in manifest:
            return None, None, manifest["reading"]
        linker = load_linker(folder, manifest["linker"])
        return linker, load_vectors(folder, "entities"), manifest["reading"]
