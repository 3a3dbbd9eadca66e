"""Records from typed values: Parquet files, frames in memory, and lists of rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import datetime, time
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from wordknit.errors import InputError
from wordknit.formats.files import open_seekable
from wordknit.formats.tables.columns import Roles
from wordknit.formats.tables.jsonl import IntegerText, Record
from wordknit.formats.tables.memory import (
    BATCH_ROWS,
    IN_MEMORY,
    frame_of,
    has_even_columns,
    is_frame,
)
from wordknit.formats.tables.refusals import column_advice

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
            every = table.schema_arrow.names
            names = [every[at] for at in self._wanted(every)]
            batches = table.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
            yield from self._records(names, (batch.columns for batch in batches))

    def in_memory(self, table: Any) -> Iterator[Record]:
        """`table` is a frame, a dict of columns or by id, or any run of values, tuples or dicts."""
        if self._is_by_id(table):
            table = table.items()
        if not is_frame(table):
            return ((number, None, self.cell(row)) for number, row in enumerate(table, 1))
        names, batches = frame_of(table, self.layouts)
        wanted = self._wanted(names)
        columns = ([batch[at] for at in wanted] for batch in batches)
        return self._records([names[at] for at in wanted], columns)

    def text(self, value: Any) -> Any:
        """Return a value as a file would hold it, with "" for a gap. A pair stays a pair."""
        if isinstance(cell := self.cell(value), list):
            return list(map(self.text, cell))
        return "" if cell is None else cell if isinstance(cell, dict) else str(cell)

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
        if hasattr(value, "as_py"):  # Arrow's
            return self.cell(value.as_py())
        if hasattr(value, "tolist"):
            return self.cell(value.tolist())
        return self.cell(value.to_list()) if hasattr(value, "to_list") else str(value)

    def _is_by_id(self, table: Any) -> bool:
        """Names and the like may come as a dict or a Series, with the ids as its keys."""
        if not all("id" in roles.headers and len(roles) == 2 for roles in self.layouts):
            return False
        if has_even_columns(table):
            return not all(roles.are_named_in(list(map(str, table))) for roles in self.layouts)
        return isinstance(table, Mapping) or (hasattr(table, "items") and not is_frame(table))

    def _records(self, names: list[str], batches: Iterable[Iterable[Any]]) -> Iterator[Record]:
        """A batch is a run of rows, given by column. Without usable names, a record is a list."""
        rows = chain.from_iterable(zip(*map(_values, batch), strict=True) for batch in batches)
        is_unnamed, blank = all(map(str.isdecimal, names)), [None] * len(names)
        is_in_order = is_unnamed or len(set(names)) < len(names)
        for number, row in enumerate(rows, 1):
            if number == 1 and not is_unnamed:
                self._check_names_differ(names, row)
            if number == 1 and self.layouts and not is_unnamed:
                names = self._with_open_roles(names, row)
                is_in_order &= bool(self.layouts[-1].numbered)
            cells = [value if type(value) is str else self.cell(value) for value in row]
            if cells == blank:
                yield number, "", None
            else:
                yield number, None, cells if is_in_order else dict(zip(names, cells, strict=True))

    def _wanted(self, every: list[str]) -> list[int]:
        """Leave out the columns that no role can have: they may hold pictures or vectors."""
        places = [at for at, name in enumerate(every) if not name.startswith(_PANDAS_INDEX)]
        names = [every[at] for at in places]
        fitting = next((roles for roles in self.layouts if roles.are_named_in(names)), None)
        if len(self.layouts) == 1 and len(names) < len(self.layouts[0]):
            return [at for at in range(len(every)) if at not in places] + places
        # Their reader has to see the rivals of a column, and what an edge list says of its ends.
        if (
            not fitting
            or fitting.rivals(names)
            or "relation" in fitting.headers
            or any(roles.numbered or (roles.id_column or "").isdecimal() for roles in self.layouts)
        ):
            return places
        return [
            at
            for at, name in zip(places, names, strict=True)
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
        roles = self.layouts[-1]
        if len(self.layouts) > 1 and len(roles) > 1:  # another layout may want those columns
            return names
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


def _values(column: Any) -> Any:
    return column.to_pylist() if hasattr(column, "to_pylist") else column
