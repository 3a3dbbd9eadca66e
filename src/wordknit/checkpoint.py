"""An unfinished run on disk, from which training goes on as if it had never stopped."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from wordknit import store
from wordknit.errors import WriteError, first_line, reporting_damage
from wordknit.progress import note, warn
from wordknit.settings.section import Section

ARRAYS = "state.safetensors"

_SHORTEST_WAIT = 2.0  # seconds
_WAIT_PER_SAVING_TIME = 50  # so saving takes 2% of a run, whatever the disk and the tables


class Checkpoint:
    """A position in JSON's types, and named arrays. Every kind of training resumes from one.

    It holds the run that `recipe` describes. That of another run is ignored.
    """

    def __init__(
        self, folder: Path, section: str, recipe: dict[str, Any], unset: Collection[str] = ()
    ) -> None:
        self._folder, self._section, self._recipe, self._unset = folder, section, recipe, unset
        self._due, self._has_failed = 0.0, False

    def position(self) -> dict[str, Any] | None:
        """Return how far a cut-off run had come, if there is one."""
        self._due = time.monotonic() + _SHORTEST_WAIT
        if store.find_folder(self._folder) is None:
            return None
        with self._reading() as folder:
            manifest = store.read_versioned(folder / store.MANIFEST)
            if not _is_same_run(manifest["recipe"], self._recipe, self._unset):
                note(f"{self._section}: the cut-off run differs from this one; starting anew")
                return None
            return dict(manifest["position"])

    @contextmanager
    def arrays(self) -> Iterator[Any]:
        """Open the saved arrays, to be read one at a time. A failure in the block is damage."""
        with self._reading() as folder, safe_open(folder / ARRAYS, "numpy") as saved:
            yield saved

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, position: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """A checkpoint that finds no room is no reason to end the run that it should protect."""
        began, manifest = time.monotonic(), {"recipe": self._recipe, "position": position}
        try:
            with store.replacing_folder(self._folder, manifest) as folder:
                write_arrays(folder, arrays)
        except WriteError as error:
            if not self._has_failed:
                warn(f"training goes on without a new checkpoint. {first_line(error)}")
            self._has_failed = True
        ended = time.monotonic()
        self._due = ended + max(_WAIT_PER_SAVING_TIME * (ended - began), _SHORTEST_WAIT)

    @contextmanager
    def _reading(self) -> Iterator[Path]:
        folder = store.find_folder(self._folder) or self._folder
        advice = "Delete that folder to train from the start."
        with reporting_damage(f"The checkpoint {folder} is damaged", advice):
            yield folder


def _is_same_run(saved: dict[str, Any], recipe: dict[str, Any], unset: Collection[str]) -> bool:
    """A setting that a later release added makes no difference while it is unset."""

    added = set(unset).difference(saved.get("settings", {}))

    def without_unset(one: dict[str, Any]) -> dict[str, Any]:
        settings = (pair for pair in one.get("settings", {}).items() if pair[0] not in added)
        return one | {"settings": {name: value for name, value in settings if value is not None}}

    return without_unset(saved) == without_unset(recipe)


def write_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    save_file(dense, folder / ARRAYS)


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
        unset = settings.model_dump().keys() - settings.model_dump(exclude_defaults=True).keys()
        return Checkpoint(self.folder, settings.section, recipe, unset)
