"""Raw text as the batches of an exported model, for `transformers`' Trainer or a plain call."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers import BatchEncoding

from wordknit.encoder.models.heads import IGNORED
from wordknit.encoder.saving import load_config, load_tokenizer
from wordknit.errors import InputError, excerpt, reporting_damage
from wordknit.examples import Example, Examples, Kind
from wordknit.formats.files import PathLike
from wordknit.inference.inputs import InputProcessor
from wordknit.inference.network import tensors_of
from wordknit.inference.parts import Part, inputs_of, opening_of, parts_of
from wordknit.inference.windows import Window, as_task_input, windows_for
from wordknit.linking.saving import load_bundle

_CUT = (
    "A text is cut to this model's {:,} subwords. `wordknit encode` and exported tasks read any "
    "length, as does a new head on ERNIE or ZEN if the collator has its config."
)


@dataclass(frozen=True)
class Collator:
    """A data collator that links, tokenises and pads."""

    _folder: Path
    _processor: InputProcessor
    _config: Any
    _max_length: int
    _has_foreign_ids: bool

    @classmethod
    def from_pretrained(cls, folder: PathLike, *, config: Any = None) -> Self:
        """Open what `wordknit export` wrote. After adding a new head, give the model's `config`."""
        linker, table, reading = load_bundle(path := Path(folder).expanduser())
        with reporting_damage(f"{path} is damaged", "Export the model again."):
            saved = load_config(path)
            processor = InputProcessor(load_tokenizer(path), linker, table, saved)
        if hasattr(config or saved, "task"):
            processor = processor.for_tasks()
        max_length = reading["max_length"] or saved.max_tokens
        return cls(path.resolve(), processor, config or saved, max_length, reading["foreign_ids"])

    def __reduce__(self) -> tuple[Any, ...]:
        """A loader's worker opens the folder again, as a linker cannot be pickled."""
        return partial(self.from_pretrained, config=self._config), (self._folder,)

    def __call__(self, rows: Sequence[Any]) -> BatchEncoding:
        """A row is a text, a dict of `text` and maybe `text2` and `label`, or an example."""
        if isinstance(rows, str | Mapping) or not rows:
            raise InputError("A collator takes a list of one or more rows.")
        given = [self._example(row) for row in rows]
        kind: Kind = getattr(self._config, "task", "text")
        if kind == "text" and given[0].second is not None:
            kind = "pair"  # their heads are the same
        if kind in ("text", "pair") and any(example.spans for example in given):
            raise InputError(
                "These examples have spans, and this model reads whole texts.\n"
                "Run `wordknit finetune` on them, and export that task."
            )
        examples = Examples(kind, [as_task_input(example, kind) for example in given])
        windows = windows_for(examples, self._processor, self._max_length, self._has_foreign_ids)
        cut = [self._parts(window) for window in windows]
        inputs = tensors_of(inputs_of(cut, self._processor, self._processor.table))
        if examples.labels or (isinstance(rows[0], Mapping) and _label_of(rows[0]) is not None):
            inputs["labels"] = self._targets(examples, windows)
        return BatchEncoding(inputs)

    def _parts(self, window: Window) -> list[Part]:
        """Only wordknit's heads make one answer of several rows."""
        if not window.overflow or hasattr(self._config, "task"):
            return parts_of(window, self._config)
        warnings.warn(_CUT.format(window.room), stacklevel=1)
        return [opening_of(window)]

    def _example(self, row: Any) -> Example:
        if isinstance(row, Example | str):
            return Example(row) if isinstance(row, str) else row
        if not (isinstance(row, Mapping) and isinstance(row.get("text"), str)):
            raise InputError(
                f"Expected a text, or a dict with a `text`, not {excerpt(str(row))}.\n"
                "Trainer drops that column unless its arguments have remove_unused_columns=False."
            )
        if not isinstance(second := row.get("text2"), str | None):
            raise InputError(f"The text2 of {excerpt(row['text'])} is {second!r}, not a text.")
        return Example(row["text"], self._names(_label_of(row)), second=second)

    @property
    def _has_several_labels(self) -> bool:
        return bool(self._config.problem_type == "multi_label_classification")

    def _names(self, label: Any) -> tuple[str, ...]:
        """A string is a label's name. Numbers mean what they do in `transformers`."""
        names = self._config.id2label
        given = label if isinstance(label, list | tuple) else [] if label is None else [label]
        if not any(isinstance(value, Real) for value in given):
            return tuple(map(str, given))
        if self._has_several_labels:
            if len(given) == len(names) and all(value in (0, 1) for value in given):
                return tuple(names[at] for at, is_on in enumerate(given) if is_on)
            wanted = f"a list of names, or a 0 or 1 for each of the {len(names)} labels"
        elif all(isinstance(value, Integral) and value in names for value in given):
            return tuple(names[value] for value in given)
        else:
            wanted = f"a name as a string, or a number from 0 to {len(names) - 1}"
        raise InputError(f"A label of this model is {wanted}, not {excerpt(str(label))}.")

    def _targets(self, examples: Examples, windows: Sequence[Window]) -> Tensor:
        label2id = {name: at for at, name in self._config.id2label.items()}
        if unknown := sorted(set(examples.labels).difference(label2id)):
            raise InputError(
                f"{excerpt(unknown[0])} is none of the labels {excerpt(', '.join(label2id))}.\n"
                "Load it with id2label=, and give the collator config=model.config."
            )
        numbers = [[label2id[label] for label in example.labels] for example in examples]
        if self._has_several_labels:
            return torch.tensor(
                [[float(at in row) for at in range(len(label2id))] for row in numbers]
            )
        is_tagging = examples.kind == "tagging"
        for example in examples:
            if len(example.labels) != (len(example.spans) if is_tagging else 1):
                wanted = "a tag for each word" if is_tagging else "one label"
                raise InputError(
                    f"{excerpt(example.text)} needs {wanted}, and has {len(example.labels)}."
                )
        flat = torch.tensor([at for row in numbers for at in row])
        if not is_tagging:
            return flat
        tags = list(flat.split([len(window.anchors) for window in windows]))
        return torch.nn.utils.rnn.pad_sequence(tags, batch_first=True, padding_value=IGNORED)


def _label_of(row: Mapping[str, Any]) -> Any:
    label = row.get("label", row.get("labels"))
    return label.tolist() if hasattr(label, "tolist") else label  # a tensor or an array
