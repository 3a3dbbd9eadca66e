"""A task's errors in a form that people can read: the wrong rows, with their links."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from wordknit.errors import SettingsError
from wordknit.examples import MARKED_SPANS, Example
from wordknit.formats.files import file_type, write_rows
from wordknit.formats.tables.columns import LIST_SEPARATOR
from wordknit.formats.vectors.tables import as_text
from wordknit.linking.mentions.spans import Mention
from wordknit.tasks.dataset import Split
from wordknit.tasks.metrics import Labels, TaskEvaluator

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_error_file(path: Path) -> None:
    if file_type(path) not in _SEPARATORS:
        raise SettingsError(f"--errors writes a table, so {path} must end in .csv or .tsv.")


def write_errors(
    path: Path, evaluator: TaskEvaluator, split: Split, predictions: Sequence[Labels]
) -> int:
    """Return how many there are. Without a byte-order mark, Excel would misread UTF-8."""
    second = ["text2"] * (evaluator.kind == "pair")
    header = ["\N{BYTE ORDER MARK}example", "text", *second, "gold", "predicted", "links"]
    rows = [list(map(as_text, row)) for row in _wrong_rows(evaluator, split, predictions)]
    write_rows(path, chain([header], rows), delimiter=_SEPARATORS[file_type(path)])
    return len(rows)


def _wrong_rows(
    evaluator: TaskEvaluator, split: Split, predictions: Sequence[Labels]
) -> Iterator[list[str]]:
    links: list[list[str]] = [[] for _ in predictions]
    for window in split.windows:
        example, in_first = split.examples.items[window.example], len(window.segments[0].entities)
        links[window.example] += [
            _link(mention, example.text if slot < in_first else example.second or "")
            for slot, mention in enumerate(window.mentions)
        ]
    for number, (example, predicted) in enumerate(zip(split.examples, predictions, strict=True)):
        gold, found = (evaluator.items(labels) for labels in (example.labels, predicted))
        if set(gold) == set(found):
            continue
        sides = [example.labels, predicted]
        if evaluator.kind == "tagging":  # only the spans that the other side lacks
            words, text = example.spans, example.text
            sides = [
                [
                    f"{label}: {text[words[first].start : words[stop - 1].end]}"
                    for label, first, stop in items
                    if (label, first, stop) not in others
                ]
                for items, others in ((gold, set(found)), (found, set(gold)))
            ]
        texts = [_marked(example) if evaluator.kind in MARKED_SPANS else example.text]
        texts += [] if example.second is None else [example.second]
        cells = (f" {LIST_SEPARATOR} ".join(items) for items in (*sides, links[number]))
        yield [str(number + 1), *texts, *cells]


def _link(mention: Mention, text: str) -> str:
    words = text[mention.start : mention.end]
    return f"{words} → {mention.name} ({mention.entity}, {mention.score:.2f})"


def _marked(example: Example) -> str:
    """A head that follows its tail could not be told from it, so a relation's marks are named."""
    roles = ["head: ", "tail: "] if len(example.spans) > 1 else [""]
    marks = [(span.start, f"[[{role}") for span, role in zip(example.spans, roles, strict=True)]
    text = example.text
    for at, mark in sorted(marks + [(span.end, "]]") for span in example.spans], key=_from_the_end):
        text = text[:at] + mark + text[at:]
    return text


def _from_the_end(mark: tuple[int, str]) -> tuple[int, bool]:
    return -mark[0], mark[1] == "]]"
