"""The trainer: a model, a loss and an optimiser in the training loop, with validation."""

import math
from typing import Any

import numpy as np

from wordknit.checkpoint import Checkpoint
from wordknit.entities.evaluation.evaluator import RankBasedEvaluator
from wordknit.entities.evaluation.metrics import overall_metrics
from wordknit.entities.evaluation.splits import Split
from wordknit.entities.losses import Loss, MarginRankingLoss, SampledSoftmaxLoss
from wordknit.entities.model import EntityModel, described
from wordknit.entities.models import make_interaction
from wordknit.entities.models.base import Scorer
from wordknit.entities.training.dataset import TripleDataset
from wordknit.entities.training.early_stopping import EarlyStopping
from wordknit.entities.training.initialisation import initial_weights
from wordknit.entities.training.optimisers import Adagrad
from wordknit.entities.training.steps import KernelSteps, Steps, TransESteps
from wordknit.entities.triples import Sizes, Triples
from wordknit.graph import Graph, entity_names, relation_names
from wordknit.nearest import Matrix, row_dots
from wordknit.progress import note, warn
from wordknit.runtime.budget import allowance
from wordknit.runtime.context import Runtime
from wordknit.settings.entities import ChosenSettings
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Schedule
from wordknit.vectors import Vectors

_MARGIN_BATCHES = 32  # in an epoch on a GPU
_MOST_MARGIN_PAIRS = 65_536
_MOST_CHECKED = 2_000  # triples; the closing metrics take them all
_FEWEST_HELD_OUT_TO_STOP_ON = 200  # fewer would stop a run on noise
_FEWEST_CHECKS, _MOST_CHECKS = 4, 20
_COOLDOWN_SHARE = 0.5  # of the epochs up to the best
_CHECKING_SHARE = 0.3  # of the scores that training computes, each at thrice the cost


class EntityTrainer:
    def __init__(
        self,
        sizes: Sizes,
        settings: ChosenSettings,
        start: EntityModel | None,
        runtime: Runtime,
        generator: np.random.Generator,
        batch_size: int,
    ) -> None:
        """`batch_size` is apart from the settings, so that a checkpoint serves on either device."""
        self.sizes, self.settings, self.runtime = sizes, settings, runtime
        self.generator, self._batch_size = generator, batch_size
        self.interaction = make_interaction(settings.model, settings.dim, settings.norm)
        self.weights = initial_weights(self.interaction, sizes, settings, start, generator)

    def fit_and_validate(
        self, split: Split, old: Triples, also_true: Triples, checkpoint: Checkpoint | None
    ) -> tuple[list[float], int, dict[str, Any] | None]:
        """Return the losses, the epochs that went into the weights, and the validation metrics."""
        dataset, stopping = TripleDataset(split.training, old), None
        known = [split.training, old, also_true, split.valid]
        if can_stop_early(self.settings, split):
            stopping = self._stopping(len(dataset), split.valid, known)
        losses = self.fit(dataset, self.settings.epochs, stopping, checkpoint)
        epochs = self._cool_down(dataset, stopping, losses) if stopping else len(losses)
        if len(split.valid) == 0:
            return losses, epochs, None
        evaluator = RankBasedEvaluator(split.valid, known, self.sizes)
        ranks = evaluator.ranks(self._scorer(), self.runtime)
        validation = overall_metrics(evaluator, ranks, np.vstack([split.training, old])) | {
            "source": "held out" if split.is_held_out else "given",
            "epoch": epochs,
            "checks": stopping.history() if stopping else [],
        }
        report_validation(validation)
        return losses, epochs, validation

    def fit(
        self,
        dataset: TripleDataset,
        epochs: int,
        stopping: EarlyStopping | None = None,
        checkpoint: Checkpoint | None = None,
        rate_share: float = 1,
    ) -> list[float]:
        """Train the weights in place, and return each epoch's mean loss for a query."""
        tables, loss, on_device = self.weights.state(), self._loss(dataset), None
        steps: Steps
        if self.runtime.gpu:
            from wordknit.entities.training.batched import BatchedSteps
            from wordknit.sgd.gpu import DeviceTables

            on_device = DeviceTables(tables, self.runtime.gpu)
            steps = BatchedSteps(self.interaction, loss, on_device.tensors, self.settings.penalty)
        else:
            steps = self._steps_on_cpu(loss)
        schedule = Schedule(
            items=len(dataset),
            chunk_size=steps.chunk_size,
            least_chunk_size=loss.triples_per_batch,
            epochs=epochs,
            learning_rate=rate_share * self.settings.learning_rate,
            generator=self.generator,
        )
        return TrainingLoop(
            train_chunk=lambda chunk: steps.train(dataset.triples(chunk), chunk),
            tables=tables,
            schedule=schedule,
            runtime=self.runtime,
            section=self.settings.section,
            unit="triples",
            checkpoint=checkpoint,
            also_saved=stopping.state() if stopping else [],
            stops_after=stopping.stops_after if stopping else None,
            on_device=on_device,
            accumulators=self.weights.accumulators(),
        ).run()

    def constrain(self) -> None:
        """Merged from several processes, a row may lie a little off its sphere or its plane."""
        entities, relations = self.weights
        moved = relations.movable()
        relations.vectors[moved] = self.interaction.constrained(relations.vectors[moved])
        if self.settings.loss == "margin":
            moved = entities.movable()
            entities.table[moved] /= np.sqrt(row_dots(entities.table[moved], entities.table[moved]))

    def trained_model(self, graph: Graph) -> EntityModel:
        """Return the weights as they are now. `graph` has their numbering."""
        forward, inverse = self._relations()
        squares = [part.squares.mean(axis=1) for part in self.weights if isinstance(part, Adagrad)]
        return EntityModel(
            Vectors(graph.entities, self.weights.entities.vectors, entity_names(graph)),
            Vectors(graph.relations, forward, relation_names(graph)),
            {
                "preset": self.settings.preset,
                **self.settings.model_dump(),
                "batch_size": self._batch_size,
            },
            losses=[],
            inverse_relations=inverse,
            triples=graph.rows,
            squares=np.concatenate(squares) if squares else None,
        )

    def _stopping(self, per_epoch: int, valid: Triples, known: list[Triples]) -> EarlyStopping:
        """Check a sample of `valid`, as often as is cheap beside the training."""
        settings, sample = self.settings, self.generator.permutation(valid)[:_MOST_CHECKED]
        evaluator = RankBasedEvaluator(sample, known, self.sizes)
        in_training = settings.epochs * per_epoch * (settings.negatives + 2 * settings.batch_size)
        affordable = _CHECKING_SHARE * in_training / (len(sample) * self.sizes.entities)
        return EarlyStopping(
            [part.table for part in self.weights],
            lambda: float(np.mean(1 / evaluator.ranks(self._scorer(), self.runtime))),
            settings.epochs,
            int(np.clip(affordable, _FEWEST_CHECKS, _MOST_CHECKS)),
            settings.patience,
        )

    def _cool_down(self, data: TripleDataset, stopping: EarlyStopping, losses: list[float]) -> int:
        """Go back to the best weights, and return the epochs that went into those that are kept.

        A run that stopped early never saw its rate fall, which is worth more than its last epochs.
        So it gets a short stretch down to zero, whose losses are added to `losses`.
        """
        if allowance().was_short and stopping.is_beaten():  # perhaps before the first check
            return len(losses)
        best, planned = stopping.restore_best(), self.settings.epochs
        if best < planned:
            note(f"entities: going back to epoch {best} of {len(losses)}, whose MRR was the best")
        if cooldown := min(math.ceil(_COOLDOWN_SHARE * best), planned - len(losses)):
            losses += self.fit(data, cooldown, rate_share=1 - best / planned)
            if stopping.is_beaten():
                return best + cooldown
            stopping.restore_best()
        return best

    def _scorer(self) -> Scorer:
        return Scorer.of(self.interaction, self.weights.entities.vectors, *self._relations())

    def _relations(self) -> tuple[Matrix, Matrix | None]:
        forward, inverse = np.split(self.weights.relations.vectors, [self.sizes.relations])
        return forward, inverse.copy() if len(inverse) else None

    def _loss(self, dataset: TripleDataset) -> Loss:
        settings, sizes = self.settings, self.sizes
        if settings.loss == "softmax":
            return SampledSoftmaxLoss(
                sizes,
                dataset.answer_prior(sizes.entities),
                min(self._batch_size, len(dataset)),
                settings.negatives,
                self.interaction.head_log_weight,
                self.generator,
            )
        if not self.runtime.gpu:
            return MarginRankingLoss(sizes, settings.margin, settings.negatives)
        pairs = np.clip(len(dataset) * settings.negatives // _MARGIN_BATCHES, 1, _MOST_MARGIN_PAIRS)
        return MarginRankingLoss(sizes, settings.margin, settings.negatives, int(pairs))

    def _steps_on_cpu(self, loss: Loss) -> Steps:
        if isinstance(loss, SampledSoftmaxLoss):
            return KernelSteps(self.interaction, loss, self.weights, self.settings.penalty)
        # TransE's tuned kernel moves every row that it meets.
        if self.settings.model == "transe" and self.weights.entities.is_frozen is None:
            return TransESteps(self.weights, self.settings)
        return KernelSteps(self.interaction, loss, self.weights, 0)


def can_stop_early(settings: ChosenSettings, split: Split) -> bool:
    fewest = _FEWEST_HELD_OUT_TO_STOP_ON if split.is_held_out else 1
    return settings.patience > 0 and len(split.valid) >= fewest


def report_validation(validation: dict[str, Any]) -> None:
    note(f"entities: {described(validation)}")
    if validation["mrr"] <= validation["popularity"]["mrr"]:
        warn("the entity vectors predict these triples no better than popularity does.")
