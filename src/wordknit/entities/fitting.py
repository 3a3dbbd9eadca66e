"""Running a model and a loss over a lesson."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wordknit.compute.epochs import Checkpoints, Chunk, run_epochs
from wordknit.entities.interactions import Interaction
from wordknit.entities.lessons import Lesson
from wordknit.entities.margin import MarginLoss
from wordknit.entities.original import OriginalSteps
from wordknit.entities.softmax import SoftmaxLoss
from wordknit.entities.steps import Steps
from wordknit.entities.stopping import EarlyStopping
from wordknit.entities.triples import Sizes, Triples
from wordknit.entities.weights import Weights
from wordknit.settings.entities import ChosenSettings


class Stepper(Protocol):
    chunk_size: int

    def train(self, triples: Triples, chunk: Chunk) -> tuple[float, int]: ...


@dataclass(frozen=True)
class Fitter:
    interaction: Interaction
    weights: Weights
    sizes: Sizes
    settings: ChosenSettings
    threads: int
    generator: np.random.Generator

    def fit(
        self,
        lesson: Lesson,
        epochs: int,
        stopping: EarlyStopping | None = None,
        checkpoints: Checkpoints | None = None,
        rate_share: float = 1,
    ) -> list[float]:
        """Train the weights in place, and return each epoch's mean loss for a query."""
        stepper = self._stepper(lesson)
        return run_epochs(
            lambda chunk: stepper.train(lesson.triples(chunk), chunk),
            self.weights.state() + (stopping.state() if stopping else []),
            section=self.settings.section,
            unit="triples",
            items=len(lesson),
            chunk_size=stepper.chunk_size,
            epochs=epochs,
            learning_rate=rate_share * self.settings.learning_rate,
            threads=self.threads,
            generator=self.generator,
            checkpoints=checkpoints,
            stops_after=stopping.stops_after if stopping else None,
        )

    def _stepper(self, lesson: Lesson) -> Stepper:
        settings, sizes = self.settings, self.sizes
        if settings.loss == "softmax":
            exposure, batch = lesson.exposure(sizes.entities), min(settings.batch_size, len(lesson))
            softmax = SoftmaxLoss(
                sizes,
                exposure,
                batch,
                settings.negatives,
                self.interaction.source_log_weight,
                self.generator,
            )
            return Steps(self.interaction, softmax, self.weights, settings.penalty)
        if settings.model == "transe":
            return OriginalSteps(self.weights, settings)
        margin = MarginLoss(sizes, settings.margin, settings.negatives)
        return Steps(self.interaction, margin, self.weights, 0)
