"""The geometry of curves and of intervals, as shares of the space that the templates give them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_MOST_POINTS = 120


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[float]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class Curve(NamedTuple):
    title: str
    unit: str  # of the horizontal axis
    first: int
    last: int
    points: list[tuple[float, float]]  # how far along from first to last, and the value
    axis: Axis
    run: int  # how many values each point is the mean of


def axis_over(values: Sequence[float]) -> Axis:
    """Return an axis that holds the values, with a few round ticks."""
    low, high = min(values), max(values)
    rough = max(high - low, abs(high) / 100, 1e-3) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    ticks = [round(multiple * step, 10) for multiple in range(first, last + 1)]
    return Axis(ticks[0], ticks[-1], ticks)


def curve(
    title: str, unit: str, values: Sequence[float], times: Sequence[int] | None = None
) -> Curve:
    """Average a long history in runs: single steps are noisy, and there may be millions."""
    times = times or range(1, len(values) + 1)
    run, first, last = math.ceil(len(values) / _MOST_POINTS), times[0], times[-1]
    starts = np.arange(0, len(values), run)
    lengths = np.diff(starts, append=len(values))
    moments, means = np.add.reduceat(np.array([times, values], float), starts, axis=1) / lengths
    along = (moments - first) / (last - first) if last > first else [0.5]
    points = list(zip(map(float, along), means.tolist(), strict=True))
    return Curve(title, unit, first, last, points, axis_over(means.tolist()), run)


def epoch_curves(manifest: Mapping[str, Any]) -> list[Curve]:
    return [curve("Loss", "epoch", manifest["losses"])] if manifest["losses"] else []
