"""From each arm's answers to gains, intervals and a verdict."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from wordknit.tasks.metrics import micro_f1

#: For each seed and test example, its right, given and gold items.
Tallies: TypeAlias = NDArray[np.int64]

_RESAMPLINGS = 2_000
_AT_ONCE = 50


def gain(ours: Tallies, control: Tallies, texts: NDArray[np.intp]) -> dict[str, float]:
    """Return the mean gain, with a 95% interval for other test texts and other seeds.

    `texts` numbers each example's text: examples of one sentence are no independent evidence.
    Resampling a few seeds would understate their spread, so Welch's t adds the two variances.
    """
    gains, size = scores_of(ours) - scores_of(control), len(np.unique(texts))
    # As if each arm had won one more text, since a few texts may all agree by chance.
    by_texts = _resampled_gains(ours, control, texts).var() + 2 / size**2
    by_seeds = gains.var(ddof=1) / len(gains) if len(gains) > 1 else 0.0
    variance, mean = by_texts + by_seeds, float(gains.mean())
    freedom = variance**2 / (by_texts**2 / max(size - 1, 1) + by_seeds**2 / max(len(gains) - 1, 1))
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return {"gain": mean, "low": max(mean - margin, -1.0), "high": min(mean + margin, 1.0)}


def _resampled_gains(
    ours: Tallies, control: Tallies, texts: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Draw the texts anew, the same ones for both arms and all seeds."""
    distinct, which = np.unique(texts, return_inverse=True)
    size, generator, gains = len(distinct), np.random.default_rng(0), []
    by_text = np.zeros((size, 2, len(ours), 3))
    np.add.at(by_text, which, np.stack([ours, control]).transpose(2, 0, 1, 3))
    for _ in range(_RESAMPLINGS // _AT_ONCE):
        weights = generator.multinomial(size, np.full(size, 1 / size), _AT_ONCE)
        scores = micro_f1(np.tensordot(weights.astype(float), by_text, axes=1))
        gains.append((scores[:, 0] - scores[:, 1]).mean(axis=1))
    return np.concatenate(gains)


def scores_of(tallies: Tallies) -> NDArray[np.float64]:
    return micro_f1(tallies.sum(axis=1))


def gains_over_controls(
    arms: Mapping[str, Tallies], texts: NDArray[np.intp], is_linked: NDArray[np.bool_] | None
) -> dict[str, dict[str, Any]]:
    def on(links: bool, control: Tallies) -> dict[str, float] | None:
        if is_linked is None or not (chosen := is_linked == links).any():
            return None
        figures = gain(arms["knowledge"][:, chosen], control[:, chosen], texts[chosen])
        return figures | {"examples": int(chosen.sum())}

    return {
        name: gain(arms["knowledge"], control, texts)
        | {"with_links": on(True, control), "without_links": on(False, control)}
        for name, control in arms.items()
        if name != "knowledge"
    }


def verdict(gains: Mapping[str, Mapping[str, Any]]) -> tuple[str, str]:
    """Return the verdict, and its reason in plain words."""
    is_above = {name: own["low"] > 0 for name, own in gains.items()}
    if gains["plain"]["high"] < 0:
        reason = "The plain model is better, by more than the noise."
        if "pretrained" in gains and gains["pretrained"]["high"] >= 0:
            reason += " As much pretraining without the knowledge does no better, so try less."
        return "hurts", reason
    if not is_above["plain"]:
        return "no clear effect", "The difference from the plain model is within the noise."
    if not is_above.get("shuffled", True):
        return "no clear effect", (
            "It beats the plain model, but not the same network with shuffled entity vectors. "
            "So the gain may come from the links or the pretraining, not from the graph's facts."
        )
    if not is_above.get("pretrained", True):
        return "no clear effect", (
            "It beats the plain model, but not once that has had as much pretraining. "
            "So the gain may come from the corpus."
        )
    return "helps", "It beats every control by more than the noise."
