"""The answer to one query: a record, or a list of them."""

from typing import TYPE_CHECKING, ClassVar, TypeVar

from wordknit.results import html
from wordknit.results.frames import Hints, Row, Tabular, arrow_table, columns_of, fields_of

if TYPE_CHECKING:
    import pyarrow as pa

Record = TypeVar("Record")


class Result(Tabular):
    """Says what its rows are. A frame and a notebook's table follow from that."""

    def to_arrow(self) -> "pa.Table":
        return arrow_table(self._rows(), self._columns())

    def _rows(self) -> list[Row]:
        return [fields_of(self)]

    def _columns(self) -> Hints:
        return columns_of(type(self))

    def _shown_rows(self) -> list[Row]:
        """Return the rows for a reader, which may be fewer and hold markup."""
        return self._rows()

    def _repr_html_(self) -> str:
        return html.output(html.table(self._shown_rows()))


class Records(list[Record], Result):
    """A list of named tuples or dataclasses. A subclass names their `kind`."""

    kind: ClassVar[type]

    def _rows(self) -> list[Row]:
        return list(map(fields_of, self))

    def _columns(self) -> Hints:
        return columns_of(self.kind)
