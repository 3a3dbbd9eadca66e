"""Training under the eye of held-out triples, and the figure that a run ends with."""

import math
from typing import Any, NamedTuple

import numpy as np

from wordknit.checkpoint import Checkpoint
from wordknit.entities.evaluation import headline
from wordknit.entities.fitting import Fitter
from wordknit.entities.lessons import Lesson
from wordknit.entities.model import described
from wordknit.entities.ranking import Exam, Ranks
from wordknit.entities.scoring import Scorer, with_mirrored
from wordknit.entities.splitting import Split
from wordknit.entities.stopping import EarlyStopping
from wordknit.entities.triples import Triples
from wordknit.progress import note, warn
from wordknit.runtime.budget import allowance
from wordknit.settings.entities import ChosenSettings

_MOST_CHECKED = 2_000  # triples; the closing figure takes them all
_FEWEST_OWN_TO_STOP_ON = 200  # fewer would stop a run on noise
_FEWEST_CHECKS, _MOST_CHECKS = 4, 20
_COOLING_SHARE = 0.5  # of the epochs up to the best
_CHECKING_SHARE = 0.3  # of the scores that training computes, each at thrice the cost


class Outcome(NamedTuple):
    losses: list[float]
    kept_epoch: int
    validation: dict[str, Any] | None


def can_stop_early(settings: ChosenSettings, split: Split) -> bool:
    fewest = _FEWEST_OWN_TO_STOP_ON if split.is_own else 1
    return settings.patience > 0 and len(split.valid) >= fewest


def fit_and_measure(
    fitter: Fitter, split: Split, old: Triples, also_true: Triples, checkpoint: Checkpoint | None
) -> Outcome:
    lesson, settings = Lesson(split.training, old), fitter.settings
    known = [split.training, old, also_true, split.valid]
    stopping = None
    if can_stop_early(settings, split):
        sample = Exam(
            fitter.generator.permutation(split.valid)[:_MOST_CHECKED], known, fitter.sizes
        )
        stopping = EarlyStopping(
            [part.table for part in fitter.weights],
            lambda: float(np.mean(1 / _ranks(fitter, sample))),
            settings.epochs,
            _affordable_checks(fitter, lesson, sample),
            settings.patience,
        )
    losses = fitter.fit(lesson, settings.epochs, stopping, checkpoint)
    kept_epoch = _settle(fitter, lesson, stopping, losses) if stopping else len(losses)
    if len(split.valid) == 0:
        return Outcome(losses, kept_epoch, None)
    exam = Exam(split.valid, known, fitter.sizes)
    validation = headline(exam, _ranks(fitter, exam), np.vstack([split.training, old])) | {
        "source": "held out" if split.is_own else "given",
        "epoch": kept_epoch,
        "checks": stopping.history() if stopping else [],
    }
    report_validation(validation)
    return Outcome(losses, kept_epoch, validation)


def report_validation(validation: dict[str, Any]) -> None:
    note(f"entities: {described(validation)}")
    if validation["mrr"] <= validation["popularity"]["mrr"]:
        warn("the entity vectors predict these triples no better than popularity does.")


def _settle(fitter: Fitter, lesson: Lesson, stopping: EarlyStopping, losses: list[float]) -> int:
    """Go back to the best weights, and return the epochs that went into those that are kept.

    A run that stopped early never saw its rate fall, which is worth more than its last epochs were.
    So it gets a short stretch down to zero, whose losses are added to `losses`.
    """
    if allowance().was_short and stopping.is_beaten():  # perhaps before the first check
        return len(losses)
    best, planned = stopping.restore_best(), fitter.settings.epochs
    if best < planned:
        note(f"entities: going back to epoch {best} of {len(losses)}, whose MRR was the best")
    if cooling := min(math.ceil(_COOLING_SHARE * best), planned - len(losses)):
        losses += fitter.fit(lesson, cooling, rate_share=1 - best / planned)
        if stopping.is_beaten():
            return best + cooling
        stopping.restore_best()
    return best


def _ranks(fitter: Fitter, exam: Exam) -> Ranks:
    (entities, relations), interaction = fitter.weights, fitter.interaction
    rows = relations.vectors
    every = rows if len(rows) > fitter.sizes.relations else with_mirrored(interaction, rows)
    return exam.ranks(Scorer(interaction, entities.vectors, every), fitter.runtime)


def _affordable_checks(fitter: Fitter, lesson: Lesson, sample: Exam) -> int:
    settings = fitter.settings
    in_training = settings.epochs * len(lesson) * (settings.negatives + 2 * settings.batch_size)
    in_a_check = len(sample.triples) * fitter.sizes.entities
    return int(np.clip(_CHECKING_SHARE * in_training / in_a_check, _FEWEST_CHECKS, _MOST_CHECKS))
