"""What makes a comparison doubtful: leakage into the test set, few links, or few texts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.data.windows import NO_SLOT
from wordknit.progress import counted
from wordknit.tasks.dataset import Split, TaskDataset, linked_examples

_FEWEST_TEST_TEXTS = 200
_FEWEST_LINKED = 0.1


def cautions(dataset: TaskDataset, test: Split, triples: NDArray[np.int32] | None) -> Iterator[str]:
    """`triples` are the graph's, or None if the encoder takes no entities."""
    of_all = f"of the {len(test.examples):,} test examples"
    seen = {example.question() for example in (*dataset.train.examples, *dataset.valid.examples)}
    if repeats := sum(example.question() in seen for example in test.examples):
        yield (
            f"{repeats:,} {of_all} repeat a training or validation example, "
            "which flatters every arm."
        )
    if triples is not None:
        if test.examples.kind == "relation" and (joined := _pairs_in_graph(test, triples)):
            yield (
                f"the graph joins the head and tail of {joined:,} {of_all} directly, "
                "and may give their labels away."
            )
        if (has_link := linked_examples(test)).mean() < _FEWEST_LINKED:
            yield f"only {has_link.sum():,} {of_all} have a link."
    if (texts := len({example.texts() for example in test.examples})) < _FEWEST_TEST_TEXTS:
        yield f"with {counted(texts, 'test text')}, only a large gain can stand out from the noise."


def _pairs_in_graph(test: Split, triples: NDArray[np.int32]) -> int:
    """Count the examples whose head and tail share a triple, in either direction."""
    pairs = [
        [window.segments[0].entities[slot] for slot in window.slots]
        for window in test.windows
        if NO_SLOT not in window.slots
    ]

    def keys(ends: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(ends.min(axis=1) << 32 | ends.max(axis=1))

    wanted = keys(np.array(pairs, np.int64).reshape(-1, 2))
    return int(np.isin(wanted, keys(triples[:, ::2].astype(np.int64))).sum())
