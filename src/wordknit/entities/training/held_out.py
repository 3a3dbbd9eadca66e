"""What is fitted and judged on the held-out triples, before the model may see them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wordknit.entities.model import EntityModel, described, validation_report
from wordknit.entities.prediction.blend import Blend
from wordknit.entities.prediction.calibration import Weights
from wordknit.entities.training.blending import fit_blend
from wordknit.entities.training.calibrating import calibrate
from wordknit.entities.training.milestone import Milestone
from wordknit.entities.triples import Triples, is_seen
from wordknit.progress import note
from wordknit.runtime.context import Runtime

_MOST_BLENDED = 10_000  # triples; more take time, and gain next to nothing


class Fitted(NamedTuple):
    validation: dict[str, Any] | None
    calibration: Weights | None = None
    blend: Blend | None = None


def fit_on_held_out(
    model: EntityModel,
    held_out: Triples,
    descriptions: Mapping[str, str],
    seed: int,
    threads: int,
    milestone: Milestone,
) -> Fitted:
    """The model has `held_out` among its `valid_triples`, and the embedding's `validation`."""
    generator = np.random.default_rng(seed)  # not the trainer's, whose vectors must not vary
    sample = generator.permutation(held_out)[:_MOST_BLENDED]
    seen, validation = sample[is_seen(sample)], model.validation
    if model.settings["preset"] == "best":
        predictor = model.predictor
        blend = fit_blend(
            predictor, descriptions, seen, model.valid_triples, seed, threads, milestone
        )
        if not (blend.ranker and validation):
            return Fitted(validation, blend=blend)
        model, predictor.blend = replace(model, blend=blend), blend
        vars(model)["predictor"] = predictor  # which keeps the rules that it has mined
        validation = validation | validation_report(model, sample, Runtime(threads))
        note(f"entities: with the blend, {described(validation)}")
    elif len(seen) == 0:
        return Fitted(validation)
    calibration = calibrate(model.predictor, seen, model.valid_triples, generator)
    return Fitted(validation, calibration, model.blend)
