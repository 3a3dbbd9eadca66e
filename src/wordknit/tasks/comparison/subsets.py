"""The parts of a test set on which a gain is also given apart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.inference.windows import NO_SLOT, Window
from wordknit.tasks.dataset import Split, TaskDataset, linked_examples

_NAMES = "with_links", "without_links", "unseen_entities"


class Subset(NamedTuple):
    examples: NDArray[np.bool_]
    words: list[list[bool]] | None = None  # in tagging, only spans with one of these count


def subsets_of(dataset: TaskDataset, test: Split) -> dict[str, Subset | None]:
    """Return None for one that is empty, or that needs links where the encoder takes none."""
    if dataset.processor.table is None:
        return dict.fromkeys(_NAMES)
    has_link = linked_examples(test)
    subsets = Subset(has_link), Subset(~has_link), _with_unseen_entities(dataset, test)
    return {
        name: subset if subset.examples.any() else None
        for name, subset in zip(_NAMES, subsets, strict=True)
    }


def _with_unseen_entities(dataset: TaskDataset, test: Split) -> Subset:
    """There a model cannot have memorised the answer. In tagging, it is the words of such links."""
    seen = {link.entity for window in dataset.train.windows for link in window.mentions}

    def is_new(window: Window, slot: int) -> bool | None:
        """None stands for no link, or a doubtful one."""
        if slot == NO_SLOT or dataset.processor.doubts(window.mentions[slot]):
            return None
        return window.mentions[slot].entity not in seen

    by_example: list[list[bool | None]] = [[] for _ in test.examples]
    for window in test.windows:
        slots = window.slots if window.anchors else range(len(window.mentions))
        by_example[window.example] += [is_new(window, slot) for slot in slots]
    if test.examples.kind == "tagging":
        words = [list(map(bool, flags)) for flags in by_example]
        return Subset(np.array(list(map(any, words))), words)
    return Subset(np.array([True in flags and False not in flags for flags in by_example]))
