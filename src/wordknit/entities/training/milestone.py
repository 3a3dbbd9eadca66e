"""The checkpoint of a run whose vectors are trained, while their blend is being fitted."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit.checkpoint import Checkpoint
from wordknit.entities.training.trainer import EntityTrainer
from wordknit.progress import note
from wordknit.runtime.budget import allowance

Outcome = TypeVar("Outcome")


class Milestone:
    """It takes the place of the training loop's checkpoint, once that loop has ended."""

    def __init__(self, trainer: EntityTrainer, checkpoint: Checkpoint | None) -> None:
        self._trainer, self._checkpoint = trainer, checkpoint
        self._tables = {f"table {at}": table for at, table in enumerate(trainer.weights.state())}
        self._position: dict[str, Any] = {}
        self.work: dict[str, NDArray[Any]] = {}  # what the blend had saved

    def reach(self, train: Callable[[], Outcome]) -> Outcome:
        """Call `train`, or put the trainer where that had left it. It returns JSON's types."""
        checkpoint, random = self._checkpoint, self._trainer.generator.bit_generator
        if checkpoint and "outcome" in (position := checkpoint.position() or {}):
            note("entities: resuming a cut-off run, whose vectors are trained")
            with checkpoint.arrays() as saved:
                for name, table in self._tables.items():
                    np.copyto(table, saved.get_tensor(name))
                self.work = {name: saved.get_tensor(name) for name in position["work"]}
                self._position, random.state = position, position["generator"]
        else:
            self._position = {"outcome": train(), "generator": random.state}
            self.save({})
        outcome: Outcome = self._position["outcome"]
        return outcome

    def is_due(self) -> bool:
        return bool(self._checkpoint and self._checkpoint.is_due())

    def save(self, work: Mapping[str, NDArray[Any]]) -> None:
        if not self._trainer.runtime.cluster.is_leader or allowance().was_short:
            self._checkpoint = None  # a later run would take hurried vectors for finished ones
        if self._checkpoint:
            self._checkpoint.save(self._position | {"work": list(work)}, {**self._tables, **work})
