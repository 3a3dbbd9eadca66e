"""What each entity adds to an answer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from torch import Tensor

from wordknit.encoder.data.windows import Window
from wordknit.encoder.models.pooling import ceilings
from wordknit.encoder.models.task_heads import ForTask
from wordknit.tasks.inference import Reading, Runner

# For each entity, the logits without it of the parts that hold it, by their number.
_Changes: TypeAlias = dict[str, dict[int, Tensor]]


def losses_without(
    runner: Runner, windows: Sequence[Window], readings: Sequence[Reading]
) -> dict[tuple[int, str], float]:
    """Sum what the likeliest labels of each example lose without each of its entities."""
    losses = defaultdict[tuple[int, str], float](float)
    trials = zip(windows, readings, _hiding_each(runner, windows, readings), strict=True)
    for window, reading, changes in trials:
        rows = runner.probabilities(reading)
        likeliest = rows.argmax(axis=1, keepdims=True)
        for entity, changed in _that_may_matter(runner.network, reading, changes).items():
            without = reading.logits.clone()
            for at, logits in changed.items():
                without[at : at + len(logits)] = logits
            lost = rows - runner.probabilities(reading._replace(logits=without))
            losses[window.example, entity] += float(np.take_along_axis(lost, likeliest, 1).sum())
    return losses


def _hiding_each(
    runner: Runner, windows: Sequence[Window], readings: Sequence[Reading]
) -> list[_Changes]:
    trials, parts, shown = [], [], []
    for number, (window, reading) in enumerate(zip(windows, readings, strict=True)):
        for at, part in enumerate(reading.parts):
            keys = [window.mentions[link].entity for link in part.links]
            for entity in dict.fromkeys(keys):
                trials.append((number, entity, at))
                parts.append(part)
                shown.append(np.array([key != entity for key in keys]))
    changes: list[_Changes] = [defaultdict(dict) for _ in windows]
    for (number, entity, at), logits in zip(trials, runner.part_logits(parts, shown), strict=True):
        changes[number][entity][at] = logits
    return changes


def _that_may_matter(network: ForTask, reading: Reading, changes: _Changes) -> _Changes:
    """Few entities move a long text's answer, and pooling for each would take quadratic time."""
    if len(reading.parts) == 1:
        return changes
    limits = ceilings(network.evidence(reading.logits), reading.is_sentence)
    return {
        entity: changed
        for entity, changed in changes.items()
        if any((network.evidence(logits) > limits[at]).any() for at, logits in changed.items())
    }
