"""Tables with typed values, as JSON Lines: Parquet files, data frames and lists of rows."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordknit.errors import InputError
from wordknit.formats.lines import open_seekable
from wordknit.formats.tables.columns import Roles

IN_MEMORY = Path("The given table")

_ROWS_AT_ONCE = 1_024
_ANNOTATIONS = ("entity", "mentions")  # read beside a text, though they play no role
_PANDAS_INDEX = "__index_level_"
_PANDAS_GAPS = ("NAType", "NaTType")


def parquet_lines(
    path: Path, encoding: str, kinds: Sequence[Roles], remark: Callable[[str], None]
) -> Iterator[str]:
    from pyarrow.parquet import ParquetFile

    with open_seekable(path) as file:
        table = ParquetFile(file, pre_buffer=False)
        names = _wanted(every := table.schema_arrow.names, kinds)
        _remark_on_doubts([own for own in every if _PANDAS_INDEX not in own], path, kinds, remark)
        batches = table.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)
        yield from _lines(names, _arrow_rows(batches), path, encoding, kinds, remark)


def is_frame(table: object) -> bool:
    """pandas has `items`, like a dict. Polars and Arrow share an interface."""
    return hasattr(table, "items") or hasattr(table, "__arrow_c_stream__")


def column_texts(column: Any) -> list[Any] | None:
    """Return the values of a Series or an array as a file would hold them, and else None."""
    methods = [name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)]
    if hasattr(column, "columns") or not methods:
        return None
    return [_as_text(_plain(value, IN_MEMORY, "utf-8")) for value in getattr(column, methods[0])()]


def _as_text(value: Any) -> Any:
    if isinstance(value, list):  # a pair
        return list(map(_as_text, value))
    return "" if value is None else value if isinstance(value, dict) else str(value)


def frame_lines(table: Any, roles: Roles, remark: Callable[[str], None]) -> Iterator[str]:
    """Like `memory_lines`, but a dict can only be one of columns."""
    if not isinstance(table, Mapping):
        return memory_lines(table, roles, "utf-8", remark)
    columns = [
        column if isinstance(column, list | tuple) else column_texts(column)
        for column in table.values()
    ]
    listed = [column for column in columns if column is not None]
    if len(listed) < len(columns) or len(set(map(len, listed))) > 1:
        raise InputError(
            'A dict must hold columns of one length, as {"text": ["One.", "Two."]} does.\n'
            "If its values are the texts, give its .values()."
        )
    rows = zip(*listed, strict=True)
    return _lines(list(map(str, table)), rows, IN_MEMORY, "utf-8", [roles], remark)


def memory_lines(
    table: Any, roles: Roles, encoding: str, remark: Callable[[str], None]
) -> Iterator[str]:
    """`table` is a frame, a dict of columns or of ids, or any run of tuples or dicts."""
    if hasattr(table, "itertuples"):
        index = [str(name) for name in table.index.names if name not in table.columns]
        if (
            table.shape[1] < len(roles)
            or roles.recognise(index)
            or any(map(roles.names_the_id, index))
        ):
            table = table.reset_index()
        names, rows = table.columns, table.itertuples(index=False, name=None)
    elif isinstance(table, Mapping) and _has_columns(table, roles):
        names, rows = table, zip(*table.values(), strict=True)
    elif hasattr(table, "items") or not is_frame(table):
        rows = table.items() if hasattr(table, "items") else table
        return (_line(row, IN_MEMORY, encoding) for row in rows)
    else:
        from pyarrow import RecordBatchReader

        batches = RecordBatchReader.from_stream(table)
        names, rows = batches.schema.names, _arrow_rows(batches)
    return _lines(list(map(str, names)), rows, IN_MEMORY, encoding, [roles], remark)


def _has_columns(table: Mapping[Any, Any], roles: Roles) -> bool:
    sizes = {len(own) if isinstance(own, list | tuple) else None for own in table.values()}
    is_even = len(sizes) == 1 and None not in sizes
    return is_even and roles.are_named_in(list(map(str, table)))


def _arrow_rows(batches: Iterable[Any]) -> Iterator[Sequence[Any]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _wanted(every: list[str], kinds: Sequence[Roles]) -> list[str]:
    """Leave out the columns that no role can have: they may hold pictures or vectors."""
    names = [own for own in every if not own.startswith(_PANDAS_INDEX)]
    if len(kinds) == 1 and len(names) < len(kinds[0]):
        return [own for own in every if own not in names] + names
    is_whole = any(roles.are_named_in(names) for roles in kinds)
    if not is_whole or any(
        roles.numbered or (roles.id_column or "").isdecimal() for roles in kinds
    ):
        return names
    return [
        own
        for own in names
        if own.strip().lower() in _ANNOTATIONS
        or any(roles.recognise([own]) or roles.names_the_id(own) for roles in kinds)
    ]


def _remark_on_doubts(
    names: list[str], path: Path, kinds: Sequence[Roles], remark: Callable[[str], None]
) -> None:
    """Here, since the reader of the lines sees only the wanted columns."""
    for roles in kinds:
        if len(found := roles.recognise(names)) == len(roles):
            if doubt := roles.doubt(names, found):
                remark(f"{path}: {doubt}")
            return


def _lines(
    names: list[str],
    rows: Iterable[Sequence[Any]],
    path: Path,
    encoding: str,
    kinds: Sequence[Roles],
    remark: Callable[[str], None],
) -> Iterator[str]:
    rest = iter(rows)
    opening = list(islice(rest, 1))
    is_in_order = all(map(str.isdecimal, names)) or len(set(names)) < len(names)
    if opening and len(kinds) == 1 and not all(map(str.isdecimal, names)):
        if guesses := _guessed_roles(names, opening[0], kinds[0]):
            told = " and ".join(f"{names[at]!r} as the {role}" for at, role in guesses.items())
            remark(f"{path}: reading the column {told}. --columns can say otherwise.")
            names = [guesses.get(at, name) for at, name in enumerate(names)]
        is_in_order &= bool(kinds[0].numbered)
    for row in chain(opening, rest):
        values = [_plain(value, path, encoding) for value in row]
        if all(value is None for value in values):
            yield "\n"
        else:
            record = values if is_in_order else dict(zip(names, values, strict=True))
            yield json.dumps(record, ensure_ascii=False) + "\n"


def _guessed_roles(names: list[str], first: Sequence[Any], roles: Roles) -> dict[int, str]:
    """As in a CSV, the open roles go to the spare columns in order, if there are just as many."""
    found = roles.recognise(names)
    unplaced = [role for role in roles.headers if role not in found]
    if len(names) != len(roles) or roles.numbered or any(own in roles.chosen for own in unplaced):
        return {}
    spare = [at for at in range(len(names)) if at not in found.values()]
    guesses = dict(zip(spare, unplaced, strict=True))
    has_weights = found and any(
        role == "relation" and not isinstance(first[at], str) for at, role in guesses.items()
    )
    return {} if has_weights else guesses


def _line(record: Any, path: Path, encoding: str) -> str:
    return json.dumps(_plain(record, path, encoding), ensure_ascii=False) + "\n"


def _plain(value: Any, path: Path, encoding: str) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):  # pandas turns whole numbers with a gap among them into floats
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, Mapping):
        return {str(key): _plain(own, path, encoding) for key, own in value.items()}
    if isinstance(value, list | tuple | Set):
        items = sorted(value, key=str) if isinstance(value, Set) else value
        return [_plain(own, path, encoding) for own in items]
    if isinstance(value, bytes):  # how older writers store text
        return _decoded(value, path, encoding)
    if type(value).__name__ in _PANDAS_GAPS:
        return None
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return _plain(value.tolist(), path, encoding) if hasattr(value, "tolist") else str(value)


def _decoded(value: bytes, path: Path, encoding: str) -> str:
    try:
        return value.decode(encoding)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} holds bytes that are not {encoding} text: {value[:20]!r}.\n"
            "Name their encoding with --encoding, or leave that column out."
        ) from None
