"""What the `_many` methods return: an answer for each row, and a frame that keeps the rows' ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from wordknit.errors import WordknitError
from wordknit.results import html
from wordknit.results.frames import Hints, Row, Tabular, arrow_column, arrow_table, fields_of
from wordknit.results.records import Result

if TYPE_CHECKING:
    import pyarrow as pa

Answer = TypeVar("Answer")

_PREVIEW = 5  # answers


class Question(NamedTuple):
    text: Any  # or what else is asked, such as a task's example
    id: str | int | None  # from the row's id column
    label: Any  # pandas' index, or the row's place: it stands in where no row has an id


_Pair: TypeAlias = tuple[Question, Any]  # with its answer


class Answers(Iterator[Answer], Tabular):
    """An iterator that computes its answers as they are needed, for one loop or for a frame."""

    def __init__(
        self,
        questions: Iterable[Question],
        answer_all: Callable[[Iterator[Any]], Iterable[Answer]],
        columns: Hints,
    ) -> None:
        questions, ahead = tee(questions)
        answers = answer_all(question.text for question in ahead)
        self._pairs: Iterator[_Pair] | None = zip(questions, answers, strict=True)
        self._columns = columns

    def __next__(self) -> Answer:
        return next(self._loop)

    def __repr__(self) -> str:
        return "<Answers: loop over them, or call to_pandas()>"

    def to_arrow(self) -> "pa.Table":
        return self._table

    def _repr_html_(self) -> str | None:
        """Show the first answers, and keep them for the loop or the frame."""
        if self._pairs is None and "_opening" not in vars(self):
            return None
        return _preview(self._opening, self._columns)

    @cached_property
    def _opening(self) -> list[_Pair]:
        pairs = self._take()
        opening = list(islice(pairs, _PREVIEW + 1))
        self._pairs = chain(opening, pairs)
        return opening

    @cached_property
    def _loop(self) -> Iterator[Answer]:
        return (answer for _, answer in self._take())

    @cached_property
    def _table(self) -> "pa.Table":
        self._opening  # noqa: B018 (to show later)
        return _table(self._take(), self._columns)

    def _take(self) -> Iterator[_Pair]:
        """Hand them over once. After a loop or an interrupt, the rest must not pass for all."""
        pairs, self._pairs = self._pairs, None
        if pairs is None:
            raise WordknitError(
                "These answers come only once, and have been read. Call the method again.\n"
                "To use them several times, keep list(answers) or answers.to_pandas()."
            )
        return pairs


class AnswerList(list[Answer], Tabular):
    """Answers that were all computed at once."""

    def __init__(
        self, answers: Iterable[Answer], questions: Iterable[Question], columns: Hints
    ) -> None:
        super().__init__(answers)
        self._pairs, self._columns = list(zip(questions, self, strict=True)), columns

    def to_arrow(self) -> "pa.Table":
        return _table(self._pairs, self._columns)

    def _repr_html_(self) -> str:
        return _preview(self._pairs[: _PREVIEW + 1], self._columns)


def _table(pairs: Iterable[_Pair], columns: Hints) -> "pa.Table":
    """Give each record a row, and a row of nulls to an answer without any, as `explode` does."""
    ids, labels = list[Any](), list[Any]()

    def rows() -> Iterator[Row]:
        for question, answer in pairs:
            for row in _rows(answer) or [{}]:
                ids.append(question.id)
                labels.append(question.label)
                yield {"query": question.text, **row}

    table = arrow_table(rows(), {name: hint for name, hint in columns.items() if name != "id"})
    has_ids = any(row_id is not None for row_id in ids)
    return table.add_column(0, "id", arrow_column(ids if has_ids else labels, None))


def _rows(answer: Any) -> list[Row]:
    if isinstance(answer, Result):
        return answer._rows()
    return [] if answer is None else [fields_of(answer)]


def _preview(pairs: Sequence[_Pair], columns: Hints) -> str:
    has_ids, rows = any(question.id is not None for question, _ in pairs), []
    for question, answer in pairs[:_PREVIEW]:
        asked = {"id": question.id if has_ids else question.label}
        asked |= {"query": question.text} if "query" in columns else {}
        if isinstance(answer, Result):
            shown = answer._shown_rows()
        else:
            shown = [{name: row.get(name) for name in columns} for row in _rows(answer)]
        rows += [{**asked, **row} for row in shown or [{}]]
    return html.output(html.table(rows, has_more=len(pairs) > _PREVIEW))
