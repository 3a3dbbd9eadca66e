"""A task's dataset: its examples checked, split for validation, and tokenised into windows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import InputError, SettingsError, excerpt, suggestion
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Examples, has_several_labels
from wordknit.formats.tables.columns import LIST_SEPARATOR
from wordknit.inference.inputs import InputProcessor, check_reads
from wordknit.inference.pooling import background_labels
from wordknit.inference.windows import NO_SLOT, Window, check_kind, foreign_ids, windows_for
from wordknit.progress import counted, note, warn
from wordknit.tasks.metrics import TaskEvaluator
from wordknit.tasks.tagging import has_strict_tags

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1_000
_FEWEST_TO_DOUBT = 20  # examples, before nearly unique labels are taken for a wrong column


class Split(NamedTuple):
    examples: Examples
    windows: list[Window]

    def row_counts(self) -> list[int]:
        """An example gets one row of logits, or in tagging one for each word."""
        return [len(one.spans) if self.examples.kind == "tagging" else 1 for one in self.examples]


class TaskDataset(NamedTuple):
    processor: InputProcessor
    train: Split
    valid: Split
    labels: list[str]
    background: list[str]  # the labels that say "nothing here"
    evaluator: TaskEvaluator
    has_foreign_ids: bool  # none is the graph's, so the linker supplies the entities
    has_strict_tags: bool

    def targets(self, split: Split) -> NDArray[np.bool_]:
        """Mark the labels of each row. One that is not the task's marks none."""
        rows: list[Sequence[str]] = [example.labels for example in split.examples]
        if split.examples.kind == "tagging":
            rows = [[tag] for tags in rows for tag in tags]
        numbers = {label: at for at, label in enumerate(self.labels)}
        targets = np.zeros((len(rows), len(numbers)), bool)
        for row, labels in enumerate(rows):
            targets[row, [numbers[label] for label in labels if label in numbers]] = True
        return targets


def task_dataset(
    train: Examples,
    valid: Examples | None,
    processor: InputProcessor,
    max_length: int,
    no_relation: str | None,
) -> TaskDataset:
    _check_labels(train)
    evaluator, labels = _evaluator(train, no_relation), train.labels
    processor = processor.for_tasks()
    if foreign := foreign_ids(train, processor):
        warn(f"{foreign} The linker supplies them instead.")
    note(
        f"task: {KIND_NAMES[train.kind]}, {counted(len(train), 'example')}, {len(labels):,} labels"
    )
    if valid is None:
        train, valid = _held_out(train)
        note(f"task: holding out {len(valid):,} of them to stop early on; --valid gives others")
    check_matches_task(valid, evaluator, labels, "validation")
    splits = [
        prepare_split(split, processor, max_length, bool(foreign)) for split in (train, valid)
    ]
    linked = linked_examples(splits[0]).mean()
    long = sum(window.overflow > 0 for window in splits[0].windows)
    where = "an entity for a marked span" if train.kind in MARKED_SPANS else "a link"
    if processor.table is not None:
        note(f"task: {linked:.0%} of the training examples have {where}")
    if long:
        note(f"task: {counted(long, 'text')} of over {max_length} subwords will be read in parts")
    background = _background(labels, evaluator, no_relation is not None)
    is_strict = evaluator.has_spans and has_strict_tags(example.labels for example in train)
    return TaskDataset(
        processor, splits[0], splits[1], labels, background, evaluator, bool(foreign), is_strict
    )


def _background(labels: list[str], evaluator: TaskEvaluator, is_named: bool) -> list[str]:
    """Return the labels that say "nothing here", and tell the user, since names can mislead."""
    if evaluator.kind == "tagging" or evaluator.has_several:
        return []
    background = list(evaluator.no_relation) if is_named else background_labels(labels)
    if background and not is_named:
        note(
            f"task: in a long text, {' and '.join(map(excerpt, background))} means nothing "
            "found, and yields to any other label; finetune.no_relation changes that"
        )
    return background


def prepare_split(
    examples: Examples, processor: InputProcessor, max_length: int, has_foreign_ids: bool
) -> Split:
    """Tokenise and link examples, to train on or to be scored on."""
    texts = [text for example in examples for text in example.texts() if text]
    check_reads(processor, texts, "The encoder's base model cannot read these examples")
    return Split(examples, windows_for(examples, processor, max_length, has_foreign_ids))


def _evaluator(train: Examples, no_relation: str | None) -> TaskEvaluator:
    named = None if no_relation is None else list(filter(None, no_relation.split(LIST_SEPARATOR)))
    for label in named or ():
        if label not in train.labels:
            hint = suggestion(label, train.labels, most=1)
            raise SettingsError(f"finetune.no_relation names {label!r}, which is no label.{hint}")
    evaluator = TaskEvaluator.of(train, named)
    if train.kind == "tagging" and all(map(str.isdecimal, train.labels)):
        warn(
            "the tags are numbers, which don't say where a span starts, so they are scored word by "
            "word. For the F1 of whole spans, give their names, such as B-PER and O."
        )
    return evaluator


def sample_of(split: Split, size: int) -> Split:
    """Draw so many examples. Those of a smaller size are among them, whatever the seed."""
    kept = sorted(np.random.default_rng(0).permutation(len(split.examples))[:size].tolist())
    numbers = {old: new for new, old in enumerate(kept)}
    windows = (window for window in split.windows if window.example in numbers)
    return Split(
        replace(split.examples, items=[split.examples.items[at] for at in kept]),
        [window._replace(example=numbers[window.example]) for window in windows],
    )


def linked_examples(split: Split) -> np.ndarray:
    """Tell which examples have a link: where the task marks spans, on one of those."""

    def is_linked(window: Window) -> bool:
        if split.examples.kind in MARKED_SPANS:
            return any(slot != NO_SLOT for slot in window.slots)
        return bool(window.mentions)

    linked = np.zeros(len(split.examples), bool)
    linked[[window.example for window in split.windows if is_linked(window)]] = True
    return linked


def check_matches_task(
    examples: Examples, evaluator: TaskEvaluator, labels: list[str], role: str
) -> None:
    check_kind(examples.kind, evaluator.kind, f"The {role} examples are")
    if not evaluator.has_several and has_several_labels(examples):
        raise InputError(
            f"Some {role} examples have several labels or none, and the task gives exactly one."
        )
    unknown = sorted(set(examples.labels).difference(labels))
    if unknown and unknown == examples.labels:
        raise InputError(
            f"None of the {role} labels, such as {excerpt(unknown[0])}, is a training label, such "
            f"as {excerpt(labels[0])}.\nSpell them alike in both files."
        )
    if unknown:
        warn(
            f"the {role} examples have {counted(len(unknown), 'label')} that no training example "
            f"has, such as {excerpt(unknown[0])}. They count as missed."
        )


def _check_labels(examples: Examples) -> None:
    labels = examples.labels
    if len(labels) < 2:
        raise InputError(f"A task needs two labels or more, and the examples have only {labels}.")
    counts = Counter(label for example in examples for label in example.labels)
    if len(examples) >= _FEWEST_TO_DOUBT and len(labels) > 0.8 * counts.total():
        raise InputError(
            f"Nearly every example has a label of its own, such as {excerpt(labels[0])}.\n"
            "Say which column holds the labels with --columns label=NAME --columns text=NAME."
        )
    spellings = Counter(label.lower() for label in labels)
    if alike := [label for label in labels if spellings[label.lower()] > 1]:
        twins = " and ".join(excerpt(label) for label in alike if label.lower() == alike[0].lower())
        warn(f"the labels {twins} differ only in letter case, and count as different.")


def _held_out(examples: Examples) -> tuple[Examples, Examples]:
    """Examples of one text stay together. The seed plays no part, so all runs share the split."""
    texts = list(dict.fromkeys(example.texts() for example in examples))
    if len(texts) < 2:
        raise InputError("All the examples have the same text. Add others, or give --valid.")
    size = np.clip(
        round(len(texts) * min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(examples))), 1, None
    )
    held = {texts[at] for at in np.random.default_rng(0).permutation(len(texts))[:size]}
    return (
        replace(examples, items=[item for item in examples if item.texts() not in held]),
        replace(examples, items=[item for item in examples if item.texts() in held]),
    )
