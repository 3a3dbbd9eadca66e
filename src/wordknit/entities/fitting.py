"""Running a model and a loss over a lesson."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wordknit.checkpoint import Checkpoint
from wordknit.entities.interactions import Interaction
from wordknit.entities.lessons import Lesson
from wordknit.entities.margin import MarginLoss
from wordknit.entities.original import OriginalSteps
from wordknit.entities.softmax import SoftmaxLoss
from wordknit.entities.steps import Steps
from wordknit.entities.stopping import EarlyStopping
from wordknit.entities.triples import Sizes, Triples
from wordknit.entities.weights import Weights
from wordknit.nearest import row_dots
from wordknit.runtime.context import Runtime
from wordknit.settings.entities import ChosenSettings
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Chunk, Schedule

_MARGIN_BATCHES = 32  # in an epoch on a GPU
_MOST_MARGIN_STEPS = 65_536


class Stepper(Protocol):
    chunk_size: int

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]: ...


@dataclass(frozen=True)
class Fitter:
    interaction: Interaction
    weights: Weights
    sizes: Sizes
    settings: ChosenSettings
    batch_size: int
    runtime: Runtime
    generator: np.random.Generator

    def fit(
        self,
        lesson: Lesson,
        epochs: int,
        stopping: EarlyStopping | None = None,
        checkpoint: Checkpoint | None = None,
        rate_share: float = 1,
    ) -> list[float]:
        """Train the weights in place, and return each epoch's mean loss for a query."""
        tables, loss, on_device = self.weights.state(), self._loss(lesson), None
        stepper: Stepper
        if self.runtime.gpu:
            from wordknit.entities.batched import BatchedSteps
            from wordknit.sgd.gpu import DeviceTables

            on_device = DeviceTables(tables, self.runtime.gpu)
            stepper = BatchedSteps(self.interaction, loss, on_device.tensors, self.settings.penalty)
        else:
            stepper = self._kernel_steps(loss)
        schedule = Schedule(
            items=len(lesson),
            chunk_size=stepper.chunk_size,
            least_chunk_size=loss.triples_per_batch,
            epochs=epochs,
            learning_rate=rate_share * self.settings.learning_rate,
            generator=self.generator,
        )
        return TrainingLoop(
            train_chunk=lambda chunk: stepper.train(lesson.triples(chunk), chunk),
            tables=tables,
            schedule=schedule,
            runtime=self.runtime,
            section=self.settings.section,
            unit="triples",
            checkpoint=checkpoint,
            also_saved=stopping.state() if stopping else [],
            stops_after=stopping.stops_after if stopping else None,
            on_device=on_device,
            accumulators=self.weights.tallies(),
        ).run()

    def constrain(self) -> None:
        """Merged from several processes, a row may lie a little off its sphere or its plane."""
        entities, relations = self.weights
        moved = relations.movable()
        relations.vectors[moved] = self.interaction.constrained(relations.vectors[moved])
        if self.settings.loss == "margin":
            moved = entities.movable()
            entities.table[moved] /= np.sqrt(row_dots(entities.table[moved], entities.table[moved]))

    def _loss(self, lesson: Lesson) -> SoftmaxLoss | MarginLoss:
        settings, sizes = self.settings, self.sizes
        if settings.loss == "softmax":
            return SoftmaxLoss(
                sizes,
                lesson.exposure(sizes.entities),
                min(self.batch_size, len(lesson)),
                settings.negatives,
                self.interaction.source_log_weight,
                self.generator,
            )
        if not self.runtime.gpu:
            return MarginLoss(sizes, settings.margin, settings.negatives)
        steps = np.clip(len(lesson) * settings.negatives // _MARGIN_BATCHES, 1, _MOST_MARGIN_STEPS)
        return MarginLoss(sizes, settings.margin, settings.negatives, int(steps))

    def _kernel_steps(self, loss: SoftmaxLoss | MarginLoss) -> Stepper:
        if isinstance(loss, SoftmaxLoss):
            return Steps(self.interaction, loss, self.weights, self.settings.penalty)
        # TransE's own kernel moves every row that it meets.
        if self.settings.model == "transe" and self.weights.entities.is_frozen is None:
            return OriginalSteps(self.weights, self.settings)
        return Steps(self.interaction, loss, self.weights, 0)
