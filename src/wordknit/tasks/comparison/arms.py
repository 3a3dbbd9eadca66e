"""Training one arm: at a learning rate that suits it, with each seed, and keeping every run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import BertPreTrainedModel

from wordknit import store
from wordknit.checkpoint import Checkpoint
from wordknit.errors import reporting_damage
from wordknit.tasks.comparison.bootstrap import Tallies, scores_of
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.finetuning import Hyperparameters, answers_to, fine_tune
from wordknit.vectors import Vectors

FIRST_RATES = (1, 2)  # times the default

_MOST_RATES = 4


class Arm(NamedTuple):
    name: str
    encoder: Callable[[], BertPreTrainedModel]  # called only if a run is missing
    table: Vectors | None


@dataclass(frozen=True)
class Trial:
    """What all the arms share."""

    folder: Path  # of the finished runs
    dataset: TaskDataset
    test: Split
    plan: Hyperparameters
    seeds: Sequence[int]
    tunes_rate: bool
    place: torch.device

    def runs_left(self, name: str) -> int:
        """Count the least that an arm still needs."""
        first, *others = (len(list(self.folder.glob(f"{name}-*-{own}.json"))) for own in self.seeds)
        return max((len(FIRST_RATES) if self.tunes_rate else 1) - first, 0) + others.count(0)

    def results(self, arm: Arm) -> tuple[dict[str, Any], Tallies]:
        self.folder.mkdir(parents=True, exist_ok=True)
        arm = arm._replace(encoder=cache(arm.encoder))
        tried = self._tried_rates(arm)
        rate = max(tried, key=tried.__getitem__)
        answers = [self._run(arm, rate, seed)["answers"] for seed in self.seeds]
        tallies = np.stack(
            [self.dataset.scorer.tallies(self.test.examples, own) for own in answers]
        )
        scores = scores_of(tallies)
        return {
            "mean": float(scores.mean()),
            "std": float(scores.std(ddof=1)) if len(scores) > 1 else None,
            "scores": scores.tolist(),
            "learning_rate": rate,
            "tried": [{"learning_rate": own, "validation": tried[own]} for own in sorted(tried)],
        }, tallies

    def _tried_rates(self, arm: Arm) -> dict[float, float]:
        """Go on halving or doubling while the last step gained more than a standard error."""

        def score(rate: float) -> float:
            return float(max(self._run(arm, rate, self.seeds[0])["validation"]))

        factors = FIRST_RATES if self.tunes_rate else FIRST_RATES[:1]
        tried = {rate: score(rate) for rate in (self.plan.learning_rate * own for own in factors)}
        while self.tunes_rate and len(tried) < _MOST_RATES:
            rates, best = sorted(tried), max(tried, key=tried.__getitem__)
            inner, further = (rates[1], best / 2) if best == rates[0] else (rates[-2], best * 2)
            error = np.sqrt(tried[best] * (1 - tried[best]) / len(self.dataset.valid.examples))
            if best not in (rates[0], rates[-1]) or tried[best] - tried[inner] <= error:
                break
            tried[further] = score(further)
        return tried

    def _run(self, arm: Arm, rate: float, seed: int) -> dict[str, Any]:
        path = self.folder / f"{arm.name}-{rate:g}-{seed}.json"
        unfinished = path.with_suffix(".unfinished")
        if not path.exists():
            plan, title = (
                self.plan._replace(learning_rate=rate),
                f"{arm.name}, rate {rate:g}, seed {seed}",
            )
            tuned = fine_tune(
                arm.encoder(),
                arm.table,
                self.dataset,
                plan,
                seed=seed,
                place=self.place,
                title=title,
                checkpoint=Checkpoint(unfinished, title, {}),
            )
            answers = answers_to(self.test, tuned.runner, plan)
            store.replace_versioned(path, {"validation": tuned.scores, "answers": answers})
        store.remove_folder(unfinished)
        with reporting_damage(f"{path} is damaged", "Delete it to train that run again."):
            return store.read_versioned(path)
