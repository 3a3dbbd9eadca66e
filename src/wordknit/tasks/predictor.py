"""Running a task's network on windows of text, and decoding its logits into labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.inference.inputs import InputProcessor
from wordknit.inference.network import groups_by_length, run_network
from wordknit.inference.parts import Part, inputs_of, parts_of, sentence_mask
from wordknit.inference.pooling import Flags, Pooling, Rows
from wordknit.inference.windows import Window
from wordknit.tasks.tagging import valid_path
from wordknit.vectors import Vectors

_SUBWORDS_AT_ONCE = 2_048


class WindowOutput(NamedTuple):
    """The logits of a window, before those of a long text's parts are pooled."""

    parts: list[Part]
    logits: Rows  # a row for each part, or in tagging for each word
    is_sentence: Flags


class TaskPredictor(NamedTuple):
    """A task's network, in PyTorch or ONNX, with what makes its inputs."""

    network: Any
    processor: InputProcessor
    table: Vectors | None  # for ERNIE

    @property
    def pooling(self) -> Pooling:
        return Pooling.of(self.network.config)

    def part_logits(
        self, parts: Sequence[Part], shown: Sequence[NDArray[np.bool_]] = ()
    ) -> list[Rows]:
        """Return for each part one row, or in tagging a row for each of its words."""
        is_tagging = self.network.config.task == "tagging"
        results: dict[int, Rows] = {}
        for group in groups_by_length([part.length() + 2 for part in parts], _SUBWORDS_AT_ONCE):
            masks = [shown[at] for at in group] if shown else ()
            inputs = inputs_of([[parts[at]] for at in group], self.processor, self.table, masks)
            [logits] = run_network(self.network, inputs, "logits")
            for at, rows in zip(group, logits, strict=True):
                results[at] = rows[: len(parts[at].anchors)] if is_tagging else rows[None]
        return [results[at] for at in range(len(parts))]

    def run(self, windows: Sequence[Window]) -> list[WindowOutput]:
        cut = [parts_of(window, self.network.config) for window in windows]
        rows = iter(self.part_logits([part for parts in cut for part in parts]))
        return [
            WindowOutput(parts, np.concatenate([next(rows) for _ in parts]), sentence_mask(parts))
            for parts in cut
        ]

    def probabilities(self, output: WindowOutput) -> Rows:
        """Return one row, or in tagging a row for each word."""
        (parts, logits, is_sentence), pooling = output, self.pooling
        return pooling.probabilities(pooling.pooled(logits, is_sentence) if parts[1:] else logits)

    def predict_labels(
        self, windows: Sequence[Window], examples: int, outputs: Sequence[WindowOutput] = ()
    ) -> list[tuple[str, ...]]:
        """Return each example's labels. Give the `outputs` if the windows have been run."""
        rows: list[list[Rows]] = [[] for _ in range(examples)]
        for window, output in zip(windows, outputs or self.run(windows), strict=True):
            rows[window.example].append(self.probabilities(output))
        return [tuple(self.decode(np.concatenate(some))) if some else () for some in rows]

    def decode(self, rows: Rows) -> list[str]:
        labels, has_several, *_ = self.pooling
        return decode(rows, labels, has_several, getattr(self.network.config, "strict_tags", False))


def decode(
    rows: Rows, labels: Sequence[str], has_several: bool, has_strict_tags: bool
) -> list[str]:
    """Return each row's likeliest label, or in a multi-label task all from 0.5 up."""
    chosen = valid_path(rows, labels) if has_strict_tags else rows.argmax(axis=1)
    if has_several:
        chosen = np.argsort(-rows[0], kind="stable")[: np.count_nonzero(rows >= 0.5)]
    return [labels[at] for at in chosen]
