"""What could make a comparison look better than it is."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.data.windows import NO_SLOT
from wordknit.examples import Examples
from wordknit.progress import counted
from wordknit.tasks.dataset import Split

_FEWEST_TEST_TEXTS = 200
_FEWEST_LINKED = 0.1


def cautions(
    seen: list[Examples],
    test: Split,
    is_linked: NDArray[np.bool_] | None,
    triples: NDArray[np.int32] | None,
) -> Iterator[str]:
    size = len(test.examples)
    asked = {example.question() for examples in seen for example in examples}
    if repeats := sum(example.question() in asked for example in test.examples):
        yield (
            f"{repeats:,} of the {size:,} test examples repeat a training or validation example, "
            "which flatters every arm."
        )
    if (
        test.examples.kind == "relation"
        and triples is not None
        and (joined := _joined(test, triples))
    ):
        yield (
            f"the graph joins the head and tail of {joined:,} of the {size:,} test examples "
            "directly, and may give their labels away."
        )
    if is_linked is not None and is_linked.mean() < _FEWEST_LINKED:
        yield f"only {is_linked.sum():,} of the {size:,} test examples have a link."
    if (texts := len({example.texts() for example in test.examples})) < _FEWEST_TEST_TEXTS:
        yield f"with {counted(texts, 'test text')}, only a large gain can stand out from the noise."


def _joined(test: Split, triples: NDArray[np.int32]) -> int:
    pairs = [
        [window.segments[0].entities[slot] for slot in window.slots]
        for window in test.windows
        if NO_SLOT not in window.slots
    ]

    def keys(ends: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(ends.min(axis=1) << 32 | ends.max(axis=1))

    wanted = keys(np.array(pairs, np.int64).reshape(-1, 2))
    return int(np.isin(wanted, keys(triples[:, ::2].astype(np.int64))).sum())
