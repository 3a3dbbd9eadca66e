"""Turning results into data frames, by way of Arrow."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, TypeAlias, get_args, get_origin, get_type_hints

from wordknit.text.characters import well_formed

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

Row: TypeAlias = Mapping[str, Any]
Hints: TypeAlias = Mapping[str, Any]  # each column's Python type, or None to go by its values

_SCALARS = {str: "string", int: "int64", float: "float64", bool: "bool"}


class Tabular:
    """A result that turns into a data frame. Neither pandas nor Polars is needed until then."""

    def to_arrow(self) -> "pa.Table":
        raise NotImplementedError

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd
        import pyarrow as pa

        # By default, one gap would turn a column's ids or offsets into floats.
        nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        return self.to_arrow().to_pandas(types_mapper=nullable.get, maps_as_pydicts="strict")

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.to_arrow())


def columns_of(kind: type) -> dict[str, Any]:
    """Return the fields of a named tuple or a dataclass, with their types."""
    return get_type_hints(kind)


def fields_of(record: Any) -> dict[str, Any]:
    return dict(record._asdict() if isinstance(record, tuple) else vars(record))  # type: ignore[attr-defined]


def arrow_table(rows: Iterable[Row], hints: Hints) -> "pa.Table":
    """Take the columns that `hints` names. A row that lacks one has a null there."""
    import pyarrow as pa

    values: dict[str, list[Any]] = {name: [] for name in hints}
    for row in rows:
        for name, column in values.items():
            column.append(row.get(name))
    return pa.table({name: arrow_column(values[name], hint) for name, hint in hints.items()})


def arrow_column(values: Iterable[Any], hint: Any) -> "pa.Array":
    import pyarrow as pa

    plain = list(map(_plain, values))
    try:
        return pa.array(plain, _arrow_type(hint))
    except (pa.ArrowException, OverflowError):  # ids of several types, or beyond 64 bits
        return pa.array([None if value is None else str(value) for value in plain])


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if _is_record(type(value)):
        return {name: _plain(field) for name, field in fields_of(value).items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _arrow_type(hint: Any) -> "pa.DataType | None":
    """Go by the declared type, so that even an empty frame has the usual schema."""
    import pyarrow as pa

    if hint in _SCALARS:
        return pa.type_for_alias(_SCALARS[hint])
    if _is_record(hint):
        fields = {name: _arrow_type(field) for name, field in columns_of(hint).items()}
        return None if any(field is None for field in fields.values()) else pa.struct(fields)
    arguments = (inner for inner in get_args(hint) if inner not in (NoneType, ...))
    match get_origin(hint), list(map(_arrow_type, arguments)):
        case origin, [pa.DataType() as only] if origin is UnionType:
            return only
        case origin, [pa.DataType() as item] if origin in (list, tuple):
            return pa.list_(item)
        case origin, [pa.DataType() as key, pa.DataType() as value] if origin is dict:
            return pa.map_(key, value)
    return None


def _is_record(kind: Any) -> bool:
    return hasattr(kind, "_fields") or is_dataclass(kind)
