"""Fine-tuning one arm of a comparison: a search for its learning rate, then a run for each seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from transformers import PreTrainedModel

from wordknit import store
from wordknit.checkpoint import Checkpoint
from wordknit.errors import reporting_damage
from wordknit.tasks.comparison.bootstrap import Counts, scores_by_seed
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.finetuning import Hyperparameters, answers_to, fine_tune
from wordknit.tasks.linear_model import LinearModel
from wordknit.tasks.metrics import Labels
from wordknit.tasks.relevance import GraphUse, graph_use
from wordknit.vectors import Vectors

#: For each seed and test example, the predicted labels.
Answers: TypeAlias = Sequence[Sequence[Labels]]

_FIRST_RATES = (1, 2)  # times the default
_MOST_RATES = 4


class Arm(NamedTuple):
    name: str
    encoder: Callable[[], PreTrainedModel]  # called only if a run is missing
    table: Vectors | None


class ArmResult(NamedTuple):
    summary: dict[str, Any]  # as --json shows it
    answers: Answers


@dataclass(frozen=True)
class ArmTrainer:
    """Gives every arm the same data, hyperparameters and seeds, and keeps each finished run."""

    folder: Path
    dataset: TaskDataset
    test: Split
    hyperparameters: Hyperparameters
    seeds: Sequence[int]
    tunes_rate: bool
    device: torch.device
    _uses: dict[str, GraphUse] = field(default_factory=dict, init=False)

    def graph_use(self, arm: Arm) -> GraphUse:
        if arm.name not in self._uses:
            self._uses[arm.name] = graph_use(arm.encoder(), arm.table, self.dataset)
        return self._uses[arm.name]

    def runs_left(self, arm: Arm) -> int:
        """Count the fewest runs that an arm still needs."""
        kept = [len(list(self.folder.glob(f"{arm.name}-*-{seed}.json"))) for seed in self.seeds]
        return max(len(self._first_rates()) - kept[0], 0) + kept[1:].count(0)

    def train(self, arm: Arm) -> ArmResult:
        self.folder.mkdir(parents=True, exist_ok=True)
        arm = arm._replace(encoder=cache(arm.encoder))
        tried = self._search_rates(arm)
        best = max(tried, key=tried.__getitem__)
        answers = [self._run(arm, best, seed)["answers"] for seed in self.seeds]
        scores = scores_by_seed(self.counts(answers))
        summary = {
            "mean": float(scores.mean()),
            "std": float(scores.std(ddof=1)) if len(scores) > 1 else None,
            "scores": scores.tolist(),
            "learning_rate": best,
            "tried": [{"learning_rate": rate, "validation": tried[rate]} for rate in sorted(tried)],
        }
        return ArmResult(summary, answers)

    def graph_alone(self, arm: Arm, table: Vectors) -> Answers:
        """That baseline has no seed, so its answers stand for all."""
        if not (path := self.folder / "graph-alone.json").exists():
            ernie, (reads_facts, model) = arm.encoder(), self.graph_use(arm)
            if not (reads_facts and model):
                model = LinearModel.fit(ernie, table, self.dataset)
            answers = model.answers(ernie, table, self.dataset, self.test)
            store.replace_versioned(path, {"answers": answers})
        return [_read_run(path)["answers"]] * len(self.seeds)

    def counts(self, answers: Answers, words: list[list[bool]] | None = None) -> Counts:
        count = self.dataset.evaluator.counts
        return np.stack([count(self.test.examples, of_seed, words) for of_seed in answers])

    def _first_rates(self) -> list[float]:
        factors = _FIRST_RATES if self.tunes_rate else _FIRST_RATES[:1]
        return [self.hyperparameters.learning_rate * factor for factor in factors]

    def _search_rates(self, arm: Arm) -> dict[float, float]:
        """Halve or double the rate while the last step gained a standard error in validation."""

        def score(rate: float) -> float:
            return float(max(self._run(arm, rate, self.seeds[0])["validation"]))

        tried = {rate: score(rate) for rate in self._first_rates()}
        while self.tunes_rate and len(tried) < _MOST_RATES:
            rates, best = sorted(tried), max(tried, key=tried.__getitem__)
            inner, further = (rates[1], best / 2) if best == rates[0] else (rates[-2], best * 2)
            error = np.sqrt(tried[best] * (1 - tried[best]) / len(self.dataset.valid.examples))
            if best not in (rates[0], rates[-1]) or tried[best] - tried[inner] <= error:
                break
            tried[further] = score(further)
        return tried

    def _run(self, arm: Arm, rate: float, seed: int) -> dict[str, Any]:
        """Return a run's validation scores and test predictions, training it unless it is kept."""
        path = self.folder / f"{arm.name}-{rate:g}-{seed}.json"
        unfinished = path.with_suffix(".unfinished")
        if not path.exists():
            title = f"{arm.name}, rate {rate:g}, seed {seed}"
            hyperparameters = self.hyperparameters._replace(learning_rate=rate)
            tuned = fine_tune(
                arm.encoder(),
                arm.table,
                self.graph_use(arm),
                self.dataset,
                hyperparameters,
                seed=seed,
                device=self.device,
                title=title,
                checkpoint=Checkpoint(unfinished, title, {}),
            )
            predictions = answers_to(self.test, tuned.predictor, hyperparameters)
            store.replace_versioned(path, {"validation": tuned.scores, "answers": predictions})
        store.remove_folder(unfinished)
        return _read_run(path)


def _read_run(path: Path) -> dict[str, Any]:
    with reporting_damage(f"{path} is damaged", "Delete it to train that run again."):
        return store.read_versioned(path)
