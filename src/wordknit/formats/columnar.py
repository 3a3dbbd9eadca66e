"""Tables with typed values, as JSON Lines: Parquet files, pandas frames and lists of rows."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wordknit.formats.columns import Roles
from wordknit.formats.lines import open_seekable

_ROWS_AT_ONCE = 1_024


def parquet_lines(
    path: Path, kinds: Sequence[Roles], remark: Callable[[str], None]
) -> Iterator[str]:
    from pyarrow.parquet import ParquetFile

    with open_seekable(path) as file:
        table = ParquetFile(file)
        names = [own for own in table.schema_arrow.names if not own.startswith("__index_level_")]
        rows = (
            row
            for batch in table.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        )
        yield from _lines(names, rows, path, kinds, remark)


def memory_lines(
    table: Any, title: Path, roles: Roles, remark: Callable[[str], None]
) -> Iterator[str]:
    """`table` is a pandas frame, a dict, or any run of tuples or dicts."""
    if hasattr(table, "itertuples"):
        if roles.recognise([str(own) for own in table.index.names]):
            table = table.reset_index()
        rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
        return _lines(list(map(str, table.columns)), rows, title, [roles], remark)
    return map(_line, table.items() if isinstance(table, Mapping) else table)


def _lines(
    names: list[str],
    rows: Iterable[Sequence[Any]],
    path: Path,
    kinds: Sequence[Roles],
    remark: Callable[[str], None],
) -> Iterator[str]:
    """Like a CSV's, the columns go by their order if there are no more and none is familiar."""
    [roles] = kinds if len(kinds) == 1 else [None]
    is_in_order = all(map(str.isdecimal, names))
    if roles and len(names) == len(roles) and not (is_in_order or roles.recognise(names)):
        is_in_order = not (roles.chosen or roles.numbered)
        if is_in_order:
            remark(f"{path}: reading {', '.join(names)} as {roles}. --columns can say otherwise.")
    for row in rows:
        if all(value is None for value in row):
            yield "\n"
        else:
            yield _line(row if is_in_order else dict(zip(names, row, strict=True)))


def _line(record: Any) -> str:
    return json.dumps(_plain(record), ensure_ascii=False) + "\n"


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):  # pandas turns whole numbers with a gap among them into floats
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):  # how older writers store text
        return value.decode(errors="backslashreplace")
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)
