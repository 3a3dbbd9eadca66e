"""One project's encoder against its controls."""

import json
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import torch

from wordknit import store
from wordknit.examples import Examples, examples_fingerprint
from wordknit.project.tasks import current_encoder, encoder_version
from wordknit.tasks.comparison.arms import Arm, Trial
from wordknit.tasks.comparison.bootstrap import Tallies, gains_over_controls, verdict
from wordknit.tasks.comparison.cautions import cautions
from wordknit.tasks.dataset import check_fits, linked_examples, split_of
from wordknit.tasks.finetuning import seconds_per_run
from wordknit.vectors import Vectors
from wordknit.workflows.controls import Controls, shuffled
from wordknit.workflows.finetune import Request

_COMPARISONS = "comparisons"


class Comparison:
    def __init__(self, request: Request, test: Examples, seeds: range, place: torch.device) -> None:
        folder = request.folder
        self._encoder = encoder = current_encoder(folder)
        self._version = encoder_version(folder)
        dataset, plan = request.prepared(encoder, place)
        check_fits(test, dataset.scorer, dataset.labels, "test")
        inputs = request.recipe()["inputs"] | {"test": examples_fingerprint(test)}
        split = split_of(test, encoder.maker, plan.max_length, dataset.has_foreign_ids)
        if any(
            window.overflow
            for each in (dataset.train, dataset.valid, split)
            for window in each.windows
        ):
            inputs["long texts"] = "whole"  # runs kept in format 1 had cut them
        name = store.fingerprint([json.dumps([inputs, plan, dataset.scorer])])[:12]
        tunes_rate = request.settings.learning_rate is None
        self.trial = Trial(
            folder.path / _COMPARISONS / name, dataset, split, plan, seeds, tunes_rate, place
        )
        self.controls = Controls(folder, encoder, place)
        has_entities = encoder.maker.table is not None
        self._is_linked = linked_examples(split) if has_entities else None
        seen = [dataset.train.examples, dataset.valid.examples]
        triples = (
            folder.entities(folder.pointer("encoder").entities).triples if has_entities else None
        )
        self.warnings = list(cautions(seen, split, self._is_linked, triples))

    def arms(self, has_pretrained_arm: bool) -> list[Arm]:
        """With no table to shuffle, the control that matters is equal pretraining."""
        table, settings = self._encoder.maker.table, self.controls.settings
        arms = [
            Arm("plain", self.controls.plain, None),
            Arm("knowledge", lambda: self._encoder.network, table),
        ]
        if table is not None:
            arms.append(self._control("shuffled", shuffled(table)))
        is_that_control = settings.architecture == "bert" and settings.masking == "token"
        if not is_that_control and (has_pretrained_arm or (table is None and settings.steps)):
            arms.append(self._control("pretrained", None))
        return arms

    def seconds_for(self, arms: list[Arm]) -> tuple[int, float, float]:
        """Return the fewest runs that are left, their time, and that of the pretraining."""
        trial = self.trial
        left = {arm.name: trial.runs_left(arm.name) for arm in arms}
        if not (runs := sum(left.values())):
            return 0, 0.0, 0.0
        controls = [name for name in ("shuffled", "pretrained") if left.get(name)]
        each = seconds_per_run(
            self._encoder.network, trial.dataset, trial.plan, trial.test.windows, trial.place
        )
        return runs, runs * each, sum(map(self.controls.seconds_to_pretrain, controls))

    def concluded(self, arms: dict[str, tuple[dict[str, Any], Tallies]]) -> dict[str, Any]:
        trial, scorer, test = self.trial, self.trial.dataset.scorer, self.trial.test.examples
        tallies = {name: own for name, (_, own) in arms.items()}
        gains = gains_over_controls(tallies, text_numbers(test), self._is_linked)
        result = {
            "encoder": self.controls.settings.model_dump(
                include={"architecture", "masking", "base", "steps"}
            ),
            **{"kind": scorer.kind, "metric": scorer.metric, "seeds": list(trial.seeds)},
            **{"examples": len(test), "majority": self._majority()},
            "arms": {name: figures for name, (figures, _) in arms.items()},
            "gains": gains,
            **dict(zip(("verdict", "reason"), verdict(gains), strict=True)),
            "warnings": self.warnings,
            "settings": trial.plan._asdict(),
        }
        saved = result | {"inputs": self._version}
        store.replace_versioned(trial.folder / "result.json", saved, indent=2)
        return result

    def _control(self, name: str, table: Vectors | None) -> Arm:
        return Arm(name, partial(self.controls.pretrained, name, table), table)

    def _majority(self) -> float:
        """Score always giving the commonest label, of those that count as a hit."""
        dataset, test = self.trial.dataset, self.trial.test.examples
        counts = Counter(label for own in dataset.train.examples for label in own.labels)
        hits = (
            label for label, _ in counts.most_common() if label not in dataset.scorer.no_relation
        )
        label = next(hits, dataset.labels[0])
        answers = ([label] * (len(own.spans) if test.kind == "tagging" else 1) for own in test)
        return dataset.scorer.score(test, answers)


def text_numbers(examples: Examples) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(own.texts(), len(numbers)) for own in examples])
