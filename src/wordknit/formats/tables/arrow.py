"""Records from typed values: Parquet files and data frames through Arrow, and lists of rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import datetime, time
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from wordknit.errors import InputError
from wordknit.formats.files import open_seekable
from wordknit.formats.tables.columns import Roles
from wordknit.formats.tables.jsonl import IntegerText, Record
from wordknit.formats.tables.refusals import column_advice

IN_MEMORY = Path("The given table")

_BATCH_ROWS = 1_024
# These are read beside a text, though no header makes them play a role.
_ANNOTATIONS = ("entity", "mentions", "spans", "entities", "answer", "accept")
_PANDAS_INDEX = "__index_level_"
_PANDAS_GAPS = ("NAType", "NaTType")


class ArrowReader(NamedTuple):
    """Gives a record for each row, of the same values as JSON's: a number is its spelling."""

    layouts: Sequence[Roles] = ()
    path: Path = IN_MEMORY
    encoding: str = "utf-8"  # of bytes, which is how older writers store text

    def parquet(self) -> Iterator[Record]:
        from pyarrow.parquet import ParquetFile

        with open_seekable(self.path) as file:
            table = ParquetFile(file, pre_buffer=False)
            names = self._wanted(table.schema_arrow.names)
            batches = table.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
            yield from self._records(names, (batch.columns for batch in batches))

    def in_memory(self, table: Any) -> Iterator[Record]:
        """`table` is a frame, a dict of columns or of ids, or any run of tuples or dicts."""
        [roles] = self.layouts
        if hasattr(table, "itertuples"):
            table = _with_useful_index(table, roles)
            return self._records(table.columns, _pandas_batches(table))
        has_columns = isinstance(table, Mapping) and _are_even(list(table.values()))
        if has_columns and roles.are_named_in(list(map(str, table))):
            return self._records(table, [table.values()])
        if hasattr(table, "items") or not is_frame(table):
            rows = map(self.cell, table.items() if hasattr(table, "items") else table)
            return ((number, None, row) for number, row in enumerate(rows, 1))
        from pyarrow import RecordBatchReader

        batches = RecordBatchReader.from_stream(table)
        return self._records(batches.schema.names, (batch.columns for batch in batches))

    def frame(self, table: Any) -> Iterator[Record]:
        """Like `in_memory`, but a dict can only be one of columns."""
        if not isinstance(table, Mapping):
            return self.in_memory(table)
        columns = [
            column if isinstance(column, list | tuple) else column_texts(column)
            for column in table.values()
        ]
        if not _are_even(columns):
            raise InputError(
                'A dict must hold columns of one length, as {"text": ["One.", "Two."]} does.\n'
                "If its values are the texts, give its .values()."
            )
        return self._records(table, [columns])

    def cell(self, value: Any) -> Any:
        """Return text, a bool, None for a gap, or a list or dict of those."""
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return str.__str__(value)  # an enum's value, and not its name
        # pandas turns whole numbers with a gap among them into floats.
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return IntegerText(int(value))
        if isinstance(value, float):
            return str(float(value)) if math.isfinite(value) else None
        if isinstance(value, Mapping):
            return {str(key): self.cell(item) for key, item in value.items()}
        if isinstance(value, list | tuple | Set):
            return list(map(self.cell, sorted(value, key=str) if isinstance(value, Set) else value))
        if isinstance(value, bytes):
            return self._decoded(value)
        if type(value).__name__ in _PANDAS_GAPS:
            return None
        if isinstance(value, datetime) and value.time() == time():
            return str(value.date())
        return self.cell(value.tolist()) if hasattr(value, "tolist") else str(value)

    def _records(self, header: Iterable[Any], batches: Iterable[Iterable[Any]]) -> Iterator[Record]:
        """A batch is a run of rows, given by column. Without usable names, a record is a list."""
        names = list(map(str, header))
        rows = chain.from_iterable(zip(*map(_values, batch), strict=True) for batch in batches)
        is_unnamed, blank = all(map(str.isdecimal, names)), [None] * len(names)
        is_in_order = is_unnamed or len(set(names)) < len(names)
        for number, row in enumerate(rows, 1):
            if number == 1 and not is_unnamed:
                self._check_names_differ(names, row)
            if number == 1 and len(self.layouts) == 1 and not is_unnamed:
                names = self._with_open_roles(names, row)
                is_in_order &= bool(self.layouts[0].numbered)
            cells = [value if type(value) is str else self.cell(value) for value in row]
            if cells == blank:
                yield number, "", None
            else:
                yield number, None, cells if is_in_order else dict(zip(names, cells, strict=True))

    def _wanted(self, every: list[str]) -> list[str]:
        """Leave out the columns that no role can have: they may hold pictures or vectors."""
        names = [name for name in every if not name.startswith(_PANDAS_INDEX)]
        fitting = next((roles for roles in self.layouts if roles.are_named_in(names)), None)
        if len(self.layouts) == 1 and len(names) < len(self.layouts[0]):
            return [name for name in every if name not in names] + names
        # Their reader has to see the rivals of a column, and what an edge list says of its ends.
        if (
            not fitting
            or fitting.rivals(names)
            or "relation" in fitting.headers
            or any(roles.numbered or (roles.id_column or "").isdecimal() for roles in self.layouts)
        ):
            return names
        return [
            name
            for name in names
            if name.strip().lower() in _ANNOTATIONS
            or any(roles.recognise([name]) or roles.names_the_id(name) for roles in self.layouts)
        ]

    def _check_names_differ(self, names: list[str], first: Sequence[Any]) -> None:
        """A record would keep only the last of two columns of one name."""
        for roles in self.layouts if len(set(names)) < len(names) else ():
            if roles.rivals(names):
                raise InputError.at(self.path, 1, column_advice(roles, names, [first]))

    def _with_open_roles(self, names: list[str], first: Sequence[Any]) -> list[str]:
        """As in a CSV, a column may get its role by elimination."""
        [roles] = self.layouts
        found = roles.recognise(names)
        spare = [at for at in range(len(names)) if at not in found.values()]
        rest = {} if roles.numbered else roles.by_elimination(names, found, spare) or {}
        if "relation" in rest and not isinstance(first[rest["relation"]], str):  # a weight
            return names
        by_place = {at: role for role, at in rest.items()}
        return [by_place.get(at, name) for at, name in enumerate(names)]

    def _decoded(self, value: bytes) -> str:
        try:
            return value.decode(self.encoding)
        except (UnicodeError, LookupError):
            raise InputError(
                f"{self.path} holds bytes that are not {self.encoding} text: {value[:20]!r}.\n"
                "Name their encoding with --encoding, or leave that column out."
            ) from None


def is_frame(table: object) -> bool:
    """pandas has `items`, like a dict. Polars and Arrow share an interface."""
    return hasattr(table, "items") or hasattr(table, "__arrow_c_stream__")


def column_texts(column: Any) -> list[Any] | None:
    """Return the values of a Series or an array as a file would hold them, and else None."""
    methods = [name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)]
    if hasattr(column, "columns") or not methods:
        return None
    return list(map(_as_text, map(ArrowReader().cell, getattr(column, methods[0])())))


def _values(column: Any) -> Any:
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _as_text(value: Any) -> Any:
    if isinstance(value, list):  # a pair
        return list(map(_as_text, value))
    return "" if value is None else value if isinstance(value, dict) else str(value)


def _with_useful_index(frame: Any, roles: Roles) -> Any:
    """Make columns of a pandas index that plays a role or holds the rows' ids."""
    index = [str(name) for name in frame.index.names if name not in frame.columns]
    is_named = roles.recognise(index) or any(map(roles.names_the_id, index))
    return frame.reset_index() if is_named or frame.shape[1] < len(roles) else frame


def _pandas_batches(frame: Any) -> Iterator[list[Any]]:
    columns = [_as_arrow(column) for _, column in frame.items()]
    for start in range(0, len(frame), _BATCH_ROWS):
        yield [column[start : start + _BATCH_ROWS] for column in columns]


def _as_arrow(series: Any) -> Any:
    """Other columns than text and numbers stay objects: Arrow would refuse or alter mixed ones."""
    from pyarrow import array

    if series.dtype.kind in "biuf" or "str" in series.dtype.name:
        with suppress(TypeError, ValueError, NotImplementedError):  # it is sparse, say
            return array(series)
    return series.tolist()


def _are_even(columns: list[Any]) -> bool:
    are_lists = all(isinstance(column, list | tuple) for column in columns)
    return are_lists and len(set(map(len, columns))) <= 1
