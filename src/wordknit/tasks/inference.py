"""Running a task's network on windows of text, and decoding its logits into labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.encoder.data.inputs import InputProcessor
from wordknit.encoder.data.parts import Part, inputs_of, parts_of, sentence_mask
from wordknit.encoder.data.windows import Window
from wordknit.encoder.models.task_heads import ForTask, groups_by_length
from wordknit.tasks.tagging import valid_path
from wordknit.vectors import Vectors

_SUBWORDS_AT_ONCE = 2_048


class WindowOutput(NamedTuple):
    """The logits of a window, before those of a long text's parts are pooled."""

    parts: list[Part]
    logits: Tensor  # a row for each part, or in tagging for each word
    is_sentence: Tensor  # for each part


class TaskPredictor(NamedTuple):
    """A task's network, with what makes its inputs."""

    network: ForTask
    processor: InputProcessor
    table: Vectors | None  # for ERNIE

    def logits(self, windows: Sequence[Window], shown: Sequence[NDArray[np.bool_]]) -> Tensor:
        """The forward pass of training. `shown` masks each window's entities."""
        # A training text that fits in a pass is the task's own long tail, and stays whole.
        windows = [window if window.overflow else window._replace(texts=()) for window in windows]
        cut = [parts_of(window, self.network.config) for window in windows]
        links = [mask[part.links] for mask, parts in zip(shown, cut, strict=True) for part in parts]
        return self._forward(cut, links)

    def _forward(self, cut: Sequence[list[Part]], shown: Sequence[NDArray[np.bool_]]) -> Tensor:
        inputs = inputs_of(cut, self.processor, self.table, shown)
        inputs = {name: tensor.to(self.network.device) for name, tensor in inputs.items()}
        logits: Tensor = self.network(**inputs).logits
        return logits[inputs["anchors"] >= 0] if self.network.config.task == "tagging" else logits

    @torch.no_grad()
    def part_logits(
        self, parts: Sequence[Part], shown: Sequence[NDArray[np.bool_]] = ()
    ) -> list[Tensor]:
        """Return for each part one row, or in tagging a row for each of its words."""
        self.network.eval()
        is_tagging = self.network.config.task == "tagging"
        results: dict[int, Tensor] = {}
        for group in groups_by_length([part.length() + 2 for part in parts], _SUBWORDS_AT_ONCE):
            masks = [shown[at] for at in group] if shown else ()
            logits = self._forward([[parts[at]] for at in group], masks)
            sizes = [len(parts[at].anchors) if is_tagging else 1 for at in group]
            results.update(zip(group, logits.cpu().split(sizes), strict=True))
        return [results[at] for at in range(len(parts))]

    def run(self, windows: Sequence[Window]) -> list[WindowOutput]:
        cut = [parts_of(window, self.network.config) for window in windows]
        rows = iter(self.part_logits([part for parts in cut for part in parts]))
        return [
            WindowOutput(parts, torch.cat([next(rows) for _ in parts]), sentence_mask(parts))
            for parts in cut
        ]

    def probabilities(self, output: WindowOutput) -> NDArray[np.float32]:
        """Return one row, or in tagging a row for each word."""
        parts, logits, is_sentence = output
        if len(parts) > 1:
            logits = self.network.pooled(logits, is_sentence)
        return self.network.probabilities(logits).numpy()

    def predict_labels(
        self, windows: Sequence[Window], examples: int, outputs: Sequence[WindowOutput] = ()
    ) -> list[tuple[str, ...]]:
        """Return each example's labels. Give the `outputs` if the windows have been run."""
        rows: list[list[NDArray[np.float32]]] = [[] for _ in range(examples)]
        for window, output in zip(windows, outputs or self.run(windows), strict=True):
            rows[window.example].append(self.probabilities(output))
        return [tuple(self.decode(np.concatenate(some))) if some else () for some in rows]

    def decode(self, rows: NDArray[np.float32]) -> list[str]:
        network = self.network
        is_strict = getattr(network.config, "strict_tags", False)
        return decode(rows, network.labels, network.has_several_labels, is_strict)


def decode(
    rows: NDArray[np.float32], labels: Sequence[str], has_several: bool, has_strict_tags: bool
) -> list[str]:
    """Return each row's likeliest label, or in a multi-label task all from 0.5 up."""
    chosen = valid_path(rows, labels) if has_strict_tags else rows.argmax(axis=1)
    if has_several:
        chosen = np.argsort(-rows[0], kind="stable")[: np.count_nonzero(rows >= 0.5)]
    return [labels[at] for at in chosen]
