"""Passing windows through a task's network."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.encoder.inputs import InputMaker
from wordknit.encoder.tasks.network import ForTask
from wordknit.encoder.tasks.windows import NO_SLOT, Window
from wordknit.vectors import Vectors

_SUBWORDS_AT_ONCE = 2_048


class Runner(NamedTuple):
    network: ForTask
    maker: InputMaker
    table: Vectors | None  # for ERNIE

    def logits(self, windows: Sequence[Window], shown: Sequence[NDArray[np.bool_]] = ()) -> Tensor:
        """`shown` tells for each window which of its entities the network gets; by default all."""
        inputs = inputs_of(windows, self.maker, self.table, shown)
        inputs = {name: tensor.to(self.network.device) for name, tensor in inputs.items()}
        logits: Tensor = self.network(**inputs).logits
        return logits[inputs["anchors"] >= 0] if self.network.config.task == "tagging" else logits

    @torch.no_grad()
    def probabilities(
        self, windows: Sequence[Window], shown: Sequence[NDArray[np.bool_]] = ()
    ) -> list[NDArray[np.float32]]:
        """Return for each window one row, or in tagging a row for each of its words."""
        self.network.eval()
        is_tagging = self.network.config.task == "tagging"
        results: dict[int, NDArray[np.float32]] = {}
        for group in _by_length(windows):
            some = [windows[at] for at in group]
            logits = self.logits(some, [shown[at] for at in group] if shown else ())
            sizes = [len(window.anchors) if is_tagging else 1 for window in some]
            parts = self.network.probabilities(logits).cpu().split(sizes)
            results.update(zip(group, (part.numpy() for part in parts), strict=True))
        return [results[at] for at in range(len(windows))]

    def answers(self, windows: Sequence[Window], examples: int) -> list[tuple[str, ...]]:
        """Return each example's labels."""
        labels = self.network.labels
        answers: list[list[str]] = [[] for _ in range(examples)]
        for window, rows in zip(windows, self.probabilities(windows), strict=True):
            answers[window.example] += [labels[at] for at in self.chosen(rows)]
        return list(map(tuple, answers))

    def chosen(self, rows: NDArray[np.float32]) -> NDArray[np.intp]:
        """Return the label of each row, or of several labels all that are likelier than not."""
        if not self.network.has_several_labels:
            return np.asarray(rows.argmax(axis=1))
        return np.argsort(-rows[0], kind="stable")[: np.count_nonzero(rows >= 0.5)]


def inputs_of(
    windows: Sequence[Window],
    maker: InputMaker,
    table: Vectors | None,
    shown: Sequence[NDArray[np.bool_]] = (),
) -> dict[str, Tensor]:
    batch = maker.pad([window.segments for window in windows])
    for row, own in enumerate(shown):
        batch.entity_mask[row, : len(own)] = own
    if not (most := max(len(own.anchors) for own in windows)):
        return batch.tensors(table)
    anchors = np.full((2, len(windows), most), NO_SLOT)
    for row, window in enumerate(windows):
        anchors[:, row, : len(window.anchors)] = np.add(window.anchors, 1), window.slots
    places, slots = torch.from_numpy(anchors)
    return batch.tensors(table) | {"anchors": places, "anchor_slots": slots}


def _by_length(windows: Sequence[Window]) -> Iterator[list[int]]:
    group: list[int] = []
    for at in sorted(range(len(windows)), key=lambda at: windows[at].length()):
        if group and (len(group) + 1) * (windows[at].length() + 2) > _SUBWORDS_AT_ONCE:
            yield group
            group = []
        group.append(at)
    if group:
        yield group
