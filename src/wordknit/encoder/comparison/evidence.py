"""From each arm's answers to gains, intervals and a verdict."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.tasks.scoring import micro_f1

#: For each seed and test example, its right, given and gold items.
Tallies: TypeAlias = NDArray[np.int64]

_RESAMPLINGS = 2_000
_AT_ONCE = 50
_QUANTILES = (0.025, 0.975)


def gain(ours: Tallies, control: Tallies, texts: NDArray[np.intp]) -> dict[str, float]:
    """Return the mean gain, with its 95% interval by the Multi-Bootstrap (Sellam et al., 2022).

    Each round draws the test texts and the seeds anew, the same ones for both arms. `texts` numbers
    each example's text: examples of one sentence are no independent evidence.
    """
    distinct, which = np.unique(texts, return_inverse=True)
    seeds, size = len(ours), len(distinct)
    by_text = np.zeros((size, 2, seeds, 3))
    np.add.at(by_text, which, np.stack([ours, control]).transpose(2, 0, 1, 3))
    generator, gains = np.random.default_rng(0), []
    for _ in range(_RESAMPLINGS // _AT_ONCE):
        weights = generator.multinomial(size, np.full(size, 1 / size), _AT_ONCE)
        scores = micro_f1(np.tensordot(weights.astype(float), by_text, axes=1))
        drawn = generator.integers(seeds, size=(_AT_ONCE, seeds))
        gains.append(np.take_along_axis(scores[:, 0] - scores[:, 1], drawn, axis=1).mean(axis=1))
    low, high = np.quantile(gains, _QUANTILES).tolist()
    return {"gain": float(np.mean(scores_of(ours) - scores_of(control))), "low": low, "high": high}


def scores_of(tallies: Tallies) -> NDArray[np.float64]:
    return micro_f1(tallies.sum(axis=1))


def gains_over_controls(
    arms: Mapping[str, Tallies], texts: NDArray[np.intp], is_linked: NDArray[np.bool_]
) -> dict[str, dict[str, Any]]:
    def on(chosen: NDArray[np.bool_], control: Tallies) -> dict[str, float] | None:
        if not chosen.any():
            return None
        figures = gain(arms["knowledge"][:, chosen], control[:, chosen], texts[chosen])
        return figures | {"examples": int(chosen.sum())}

    return {
        name: gain(arms["knowledge"], control, texts)
        | {"with_links": on(is_linked, control), "without_links": on(~is_linked, control)}
        for name, control in arms.items()
        if name != "knowledge"
    }


def verdict(gains: Mapping[str, Mapping[str, Any]]) -> tuple[str, str]:
    """Return the verdict, and its reason in plain words."""
    is_above = {name: own["low"] > 0 for name, own in gains.items()}
    if gains["plain"]["high"] < 0:
        return "hurts", "The plain model is better, by more than the noise."
    if not is_above["plain"]:
        return "no clear effect", "The difference from the plain model is within the noise."
    if not is_above["shuffled"]:
        return "no clear effect", (
            "It beats the plain model, but not the same network with shuffled entity vectors. "
            "So the gain may come from the links or the pretraining, not from the graph's facts."
        )
    if not is_above.get("pretrained", True):
        return "no clear effect", (
            "It beats the plain and the shuffled model, but not the plain model after the same "
            "pretraining. So the gain may come from the corpus."
        )
    return "helps", "It beats every control by more than the noise."
