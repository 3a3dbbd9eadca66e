"""Asking a task about many rows, from files or from memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, tee
from typing import TYPE_CHECKING, Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example, Kind
from wordknit.formats.base import ExampleRow
from wordknit.formats.files import Paths
from wordknit.formats.readers.examples import read_frame, read_unlabelled
from wordknit.formats.readers.questions import one_text, questions_of
from wordknit.formats.tables.columns import TEXTS, Columns
from wordknit.formats.tables.memory import Data, row_labels, with_fields
from wordknit.results.answers import Answers, Question
from wordknit.results.frames import columns_of

if TYPE_CHECKING:
    from wordknit.tasks.prediction import Prediction, Task


def example_of(given: Any) -> Example:
    if isinstance(given, tuple | list) and len(given) == 2:
        return Example(one_text(given[0]), second=one_text(given[1]))
    if not isinstance(given, str):
        raise InputError(f"Expected a text or a pair of texts, not {excerpt(str(given))}.")
    return Example(given)


def questions_in_files(
    task: "Task", paths: Paths, encoding: str, columns: Columns
) -> list[Question]:
    return _checked(task, read_unlabelled(paths, task.evaluator.kind, encoding, columns), count())


def questions_in_memory(task: "Task", given: Data, columns: Columns) -> Iterable[Question]:
    labels, (rest, has_fields) = row_labels(given), with_fields(given)
    if has_fields:
        return _checked(task, read_frame(rest, task.evaluator.kind, columns), labels)
    return (
        question._replace(text=_for_task(task, example_of(question.text)))
        for question in questions_of(rest, TEXTS, columns)
    )


def predictions(
    task: "Task", questions: Iterable[Question], explain: bool
) -> "Answers[Prediction]":
    """A blank row gets a prediction with no label."""
    from wordknit.tasks.prediction import Prediction

    questions, to_answer = tee(questions)

    def predict_all(examples: Iterator[Example]) -> Iterator[Prediction]:
        answers = task.predict((one for one in examples if not _is_blank(one)), explain)
        for example, row_id, _ in to_answer:
            if _is_blank(example):
                yield Prediction(example.text, None, 0.0, [], {}, [], [], id=row_id)
            else:
                yield replace(next(answers), id=row_id)

    return Answers(questions, predict_all, columns_of(Prediction))


def _checked(task: "Task", rows: Iterable[ExampleRow], labels: Iterable[Any]) -> list[Question]:
    questions = []
    for (place, kind, example, row_id), label in zip(rows, labels, strict=False):
        try:
            questions.append(Question(_for_task(task, example, kind), row_id, label))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return questions


def _for_task(task: "Task", example: Example, kind: Kind | None = None) -> Example:
    return example if _is_blank(example) else task.question(example, kind)


def _is_blank(example: Example) -> bool:
    """A pair is blank if either of its texts is."""
    return any(text is not None and not text.strip() for text in example.texts())
