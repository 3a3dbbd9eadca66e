"""One arm's gain over another, with a confidence interval from a paired bootstrap (Koehn, 2004)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from wordknit.examples import Examples
from wordknit.tasks.metrics import micro_f1

#: For each seed and test example, the number of its correct, predicted and gold items.
Counts: TypeAlias = NDArray[np.int64]

_RESAMPLES = 2_000
_RESAMPLES_AT_ONCE = 50


def scores_by_seed(counts: Counts) -> NDArray[np.float64]:
    return micro_f1(counts.sum(axis=1))


def text_numbers(examples: Examples) -> NDArray[np.intp]:
    """Number each example's text. Examples that share one are not independent evidence."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(example.texts(), len(numbers)) for example in examples])


def paired_bootstrap(arm: Counts, control: Counts, texts: NDArray[np.intp]) -> dict[str, float]:
    """Return the mean gain, with a 95% interval for other test texts and other seeds.

    Resampling a few seeds would understate their spread, so Welch's t adds the two variances.
    """
    gains, size = scores_by_seed(arm) - scores_by_seed(control), len(np.unique(texts))
    # As if each arm had won one more text, since a few texts may all agree by chance.
    by_texts = _resampled_gains(arm, control, texts).var() + 2 / size**2
    by_seeds = gains.var(ddof=1) / len(gains) if len(gains) > 1 else 0.0
    variance, mean = by_texts + by_seeds, float(gains.mean())
    freedom = variance**2 / (by_texts**2 / max(size - 1, 1) + by_seeds**2 / max(len(gains) - 1, 1))
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return {"gain": mean, "low": max(mean - margin, -1.0), "high": min(mean + margin, 1.0)}


def _resampled_gains(arm: Counts, control: Counts, texts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Draw the texts with replacement, the same ones for both arms and all seeds."""
    distinct, which = np.unique(texts, return_inverse=True)
    size, generator, gains = len(distinct), np.random.default_rng(0), []
    by_text = np.zeros((size, 2, len(arm), 3))
    np.add.at(by_text, which, np.stack([arm, control]).transpose(2, 0, 1, 3))
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        weights = generator.multinomial(size, np.full(size, 1 / size), _RESAMPLES_AT_ONCE)
        scores = micro_f1(np.tensordot(weights.astype(float), by_text, axes=1))
        gains.append((scores[:, 0] - scores[:, 1]).mean(axis=1))
    return np.concatenate(gains)
