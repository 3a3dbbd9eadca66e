"""An unfinished run on disk, from which training goes on as if it had never stopped."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordknit import store
from wordknit.errors import WriteError, first_line, reporting_damage
from wordknit.kernels.tables import Table
from wordknit.progress import note, warn
from wordknit.runtime.cluster import cluster
from wordknit.settings.section import Section
from wordknit.sgd.schedule import Position

_SHORTEST_WAIT = 2.0  # seconds
_WAIT_PER_SAVING_TIME = 50  # so saving takes 2% of a run, whatever the disk and the tables


class Checkpoint:
    """Holds the run that `recipe`, in JSON's types, describes. That of another run is ignored."""

    def __init__(self, folder: Path, section: str, recipe: dict[str, Any]) -> None:
        self._folder, self._section, self._recipe = folder, section, recipe
        self._due, self._has_failed = 0.0, False

    def position(self) -> dict[str, Any] | None:
        """Return how far a cut-off run had come, if there is one."""
        self._due = time.monotonic() + _SHORTEST_WAIT
        if store.find_folder(self._folder) is None:
            return None
        with self.reading() as (_, manifest):
            if manifest["recipe"] != self._recipe:
                note(f"{self._section}: the cut-off run differs from this one; starting anew")
                return None
            return dict(manifest["position"])

    @contextmanager
    def reading(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        folder = store.find_folder(self._folder) or self._folder
        advice = "Delete that folder to train from the start."
        with reporting_damage(f"The checkpoint {folder} is damaged", advice):
            yield folder, store.read_versioned(folder / store.MANIFEST)

    def is_due(self) -> bool:
        return cluster().is_leader and time.monotonic() >= self._due

    def write(self, position: dict[str, Any], fill: Callable[[Path], None]) -> None:
        """A checkpoint that finds no room is no reason to end the run that it should protect."""
        began, manifest = time.monotonic(), {"recipe": self._recipe, "position": position}
        try:
            with store.replacing_folder(self._folder, manifest) as folder:
                fill(folder)
        except WriteError as error:
            if not self._has_failed:
                warn(f"training goes on without a new checkpoint. {first_line(error)}")
            self._has_failed = True
        ended = time.monotonic()
        self._due = ended + max(_WAIT_PER_SAVING_TIME * (ended - began), _SHORTEST_WAIT)

    def restore(self, tables: Sequence[Table]) -> Position | None:
        if (position := self.position()) is None:
            return None
        with self.reading() as (folder, _):
            for number, table in enumerate(tables):
                np.copyto(table, store.read_array(folder / f"{number}.npy"))
            return Position(**position)

    def save(self, tables: Sequence[Table], position: Position) -> None:
        def fill(folder: Path) -> None:
            for number, table in enumerate(tables):
                store.write_array(folder / f"{number}.npy", table)

        if cluster().is_leader:
            self.write(asdict(position), fill)


def save_in_place_of(checkpoint: Path | None, save: Callable[[], None]) -> None:
    """Save a run's result, and remove its checkpoint.

    If the disk lacks room for both, the checkpoint waits in memory, and returns if that is no help.
    """
    place = checkpoint and store.find_folder(checkpoint)
    try:
        save()
    except WriteError as error:
        if not (error.lacks_room and place):
            raise
        files = sorted(place.iterdir(), key=lambda path: path.name == store.MANIFEST)
        held = {path: path.read_bytes() for path in files}
        store.remove_folder(place)
        try:
            save()
        except BaseException:
            with suppress(OSError):
                place.mkdir(parents=True, exist_ok=True)
                for path, contents in held.items():
                    path.write_bytes(contents)
            raise
    if checkpoint:
        store.remove_folder(checkpoint)


class Resumable(NamedTuple):
    """Where a run keeps its checkpoint, and fingerprints of what it starts from."""

    folder: Path
    inputs: dict[str, str]

    def checkpoint(self, settings: Section, seed: int, **more_inputs: str) -> Checkpoint:
        recipe = {
            "inputs": self.inputs | more_inputs,
            "settings": settings.model_dump(),
            "seed": seed,
        }
        return Checkpoint(self.folder, settings.section, recipe)
