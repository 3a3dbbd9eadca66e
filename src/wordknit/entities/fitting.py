"""Running a model and a loss over a lesson."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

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
from wordknit.settings.entities import ChosenSettings
from wordknit.sgd.loop import run_epochs
from wordknit.sgd.schedule import Checkpoints, Chunk, Course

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
    threads: int
    generator: np.random.Generator
    place: str | None = None  # PyTorch's device, or None for the CPU's kernels

    def fit(
        self,
        lesson: Lesson,
        epochs: int,
        stopping: EarlyStopping | None = None,
        checkpoints: Checkpoints | None = None,
        rate_share: float = 1,
    ) -> list[float]:
        """Train the weights in place, and return each epoch's mean loss for a query."""
        tables, loss, mirror = self.weights.state(), self._loss(lesson), None
        stepper: Stepper
        if self.place:
            from wordknit.entities.batched import BatchedSteps
            from wordknit.sgd.gpu import Mirror

            mirror = Mirror(tables, self.place)
            stepper = BatchedSteps(self.interaction, loss, mirror.tensors, self.settings.penalty)
        else:
            stepper = self._kernel_steps(loss)
        course = Course(
            train_chunk=lambda chunk: stepper.train(lesson.triples(chunk), chunk),
            tables=tables,
            section=self.settings.section,
            unit="triples",
            items=len(lesson),
            chunk_size=stepper.chunk_size,
            epochs=epochs,
            learning_rate=rate_share * self.settings.learning_rate,
            threads=1 if mirror else self.threads,
            generator=self.generator,
            checkpoints=checkpoints,
            stops_after=stopping.stops_after if stopping else None,
            also_saved=stopping.state() if stopping else [],
            mirror=mirror,
            least_chunk_size=loss.triples_per_batch,
            tallies=self.weights.tallies(),
        )
        return run_epochs(course)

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
        if not self.place:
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
