"""Decoding a tagger's output into the likeliest valid sequence of tags (Viterbi)."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wordknit.tasks.metrics import TAG

_OUTSIDE = "O"  # also before and after a text
_MOST_INVALID = 0.02  # of the spans, for slips in the labels
_TINY = 1e-30


def has_strict_tags(tag_sequences: Iterable[Sequence[str]]) -> bool:
    """Tell whether the tags keep to BIO, BIOES, BILOU or BMES. In IOB1, a span may open with I."""
    steps = [step for tags in tag_sequences for step in pairwise([_OUTSIDE, *tags, _OUTSIDE])]
    tags = tuple(sorted({tag for step in steps for tag in step}))
    is_valid, numbers = _valid_steps(tags), {tag: at for at, tag in enumerate(tags)}
    invalid = sum(not is_valid[numbers[first], numbers[second]] for first, second in steps)
    return invalid < _MOST_INVALID * sum(_parts(tag)[0] in "BSU" for _, tag in steps)


def valid_path(probabilities: NDArray[np.float32], tags: Sequence[str]) -> NDArray[np.intp]:
    """Return the number of each word's tag."""
    path: NDArray[np.intp] = probabilities.argmax(axis=1)
    is_valid = _valid_steps((*tags, _OUTSIDE))
    if is_valid[np.append(-1, path), np.append(path, -1)].all():
        return path
    steps, emissions = np.where(is_valid, 0, -np.inf), np.log(probabilities + _TINY)
    scores, best_before = steps[-1, :-1] + emissions[0], []
    for emission in emissions[1:]:
        candidates = scores[:, None] + steps[:-1, :-1]
        best_before.append(candidates.argmax(axis=0))
        scores = candidates.max(axis=0) + emission
    path[-1] = (scores + steps[:-1, -1]).argmax()
    for at in reversed(range(len(best_before))):
        path[at] = best_before[at][path[at + 1]]
    return path


@lru_cache(16)
def _valid_steps(tags: tuple[str, ...]) -> NDArray[np.bool_]:
    """Tell for each tag which may follow it."""
    prefixes, labels = np.array(list(map(_parts, tags))).T
    is_open, continues = np.isin(prefixes, [*"BIM"])[:, None], np.isin(prefixes, [*"IMEL"])
    must_go_on = is_open & np.isin(prefixes, [*"ELSU"]).any()  # such schemes mark a span's end
    return np.where(continues, is_open & (labels[:, None] == labels), ~must_go_on)


def _parts(tag: str) -> tuple[str, str]:
    return (match[1], match[2]) if (match := TAG.fullmatch(tag)) else (_OUTSIDE, "")
