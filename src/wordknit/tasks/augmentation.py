"""Data augmentation: changes to the training examples, so that a task does not memorise them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.inference.windows import Window

Shown: TypeAlias = NDArray[np.bool_]  # for each of a window's links

_HIDDEN_LINKS, _MASKED_MENTIONS = 0.15, 0.3
_GARBLED_TEXTS, _GARBLED_SUBWORDS = 1 / 3, 0.5


def shown_links(windows: Sequence[Window], noise: np.random.Generator) -> list[Shown]:
    """Hide some, so that the text alone stays enough where the graph has no entity."""
    return [noise.random(len(window.mentions)) >= _HIDDEN_LINKS for window in windows]


def garbled(window: Window, subwords: NDArray[np.intp], noise: np.random.Generator) -> Window:
    """Replace some of the longer text at random, which now and then removes its evidence.

    A task that always finds evidence leans as surely on a text without any, and in a long text such
    parts would outscore the telling one. This teaches it doubt. A long example has them anyway.
    """
    if not window.texts or window.overflow or noise.random() >= _GARBLED_TEXTS:
        return window
    segments = list(window.segments)
    side = int(np.argmax([len(segment.ids) for segment in segments]))
    ids = np.array(segments[side].ids, np.int64)
    is_lost = noise.random(len(ids)) < _GARBLED_SUBWORDS
    ids[is_lost] = noise.choice(subwords, is_lost.sum())
    segments[side] = segments[side]._replace(ids=ids.tolist())
    return window._replace(segments=tuple(segments))


def masked(window: Window, shown: Shown, mask_id: int, noise: np.random.Generator) -> Window:
    """Mask the words of some sure links that are shown, so that their entities must tell."""
    segments, flags = [], iter(shown)
    for segment in window.segments:
        ids = list(segment.ids)
        for first, length, weight in zip(
            segment.positions, segment.lengths, segment.weights, strict=True
        ):
            if next(flags) and weight == 1 and noise.random() < _MASKED_MENTIONS:
                ids[first : first + length] = [mask_id] * length
        segments.append(segment._replace(ids=ids))
    return window._replace(segments=tuple(segments))
