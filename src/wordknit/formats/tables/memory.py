"""Data that a program holds in memory: telling it from paths, and reading a frame by columns.

A frame is whatever has Arrow's stream interface. Three kinds need a step before that: Polars' lazy
frames, Hugging Face's datasets, and pandas' frames, whose mixed columns Arrow would refuse.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from dataclasses import dataclass
from io import IOBase
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from wordknit.errors import InputError
from wordknit.formats.files import Paths, existing_paths
from wordknit.formats.tables.columns import Roles

IN_MEMORY = Path("The given table")  # as messages call it
BATCH_ROWS = 1_024

_SAMPLE = 100
_LIKE_A_PATH = re.compile(r"[!-~]+|[^\n]*(\.[a-z]\w{0,7}|[/\\])")


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True, eq=False)
class InMemory:
    """Takes the place of a file's path."""

    table: Any

    def __str__(self) -> str:
        return str(IN_MEMORY)

    def for_several_passes(self) -> "InMemory":
        """Gather a stream or a generator, which can be read only once."""
        if not isinstance(self.table, Iterator):
            return self
        from pyarrow import table

        return InMemory(table(self.table) if is_frame(self.table) else list(self.table))


Source: TypeAlias = Path | InMemory
#: A frame, a column, or rows as tuples or dicts.
Data: TypeAlias = ArrowStream | Iterable[Any]
#: What an input may be given as.
Rows: TypeAlias = Paths | Data | InMemory


class Frame(NamedTuple):
    names: list[str]
    batches: Iterable[Sequence[Any]]  # each a run of rows, as an array or a list for each name


def sources_of(given: Any, are_paths: Callable[[list[Any]], bool] = bool) -> Sequence[Source]:
    """Return the files, each of which is there, or else the one table in memory.

    `are_paths` judges the opening of a list of strings. By default, any such list is of paths.
    """
    if isinstance(given, InMemory):
        return [given]
    if is_frame(given) or is_column(given):
        return [InMemory(given)]
    if isinstance(given, str | os.PathLike):
        return existing_paths(given)
    if isinstance(given, bytes | IOBase) or not isinstance(given, Iterable):
        raise InputError(f"Expected a path, a list or a data frame, not a {type(given).__name__}.")
    opening, given = peeked(given, _SAMPLE)
    if not opening:
        raise InputError("The given list is empty: it has no rows and no paths.")
    if isinstance(opening[0], InMemory):  # this function's own answer
        return opening
    if isinstance(opening[0], os.PathLike) or (isinstance(opening[0], str) and are_paths(opening)):
        return existing_paths(given)
    return [InMemory(given)]


def source_of(given: Any, are_paths: Callable[[list[Any]], bool] = bool) -> Source:
    source, *others = sources_of(given, are_paths)
    if others:
        raise InputError(f"Expected one path, and not {len(others) + 1}.")
    return source


def look_like_paths(strings: list[Any]) -> bool:
    """Tell paths from texts. A misspelt path must be refused, and not become a document."""
    paths = [
        text
        for text in map(str, filter(None, strings))
        if _LIKE_A_PATH.fullmatch(text) or os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111
    ]
    return 2 * len(paths) >= len(strings)


def are_no_paths(_: list[Any]) -> bool:
    return False


def path_of(source: Source) -> Path:
    return source if isinstance(source, Path) else IN_MEMORY


def peeked(items: Iterable[Any], most: int = 1) -> tuple[list[Any], Iterable[Any]]:
    """Return the first items, and all of them, even if they can be read only once."""
    opening = list(islice(rest := iter(items), most))
    # Not all else that is no iterator starts anew: tqdm around a generator does not.
    starts_anew = isinstance(items, Sequence | Set) or _has(items, "to_list", "to_pylist", "tolist")
    return opening, items if starts_anew else chain(opening, rest)


def with_fields(given: Any) -> tuple[Any, bool]:
    """Tell a frame or a run of dicts from a run of bare values. It comes back unread."""
    if is_frame(given):
        return given, True
    if not isinstance(given, Iterable):
        raise InputError(f"Expected a list or a data frame, not a {type(given).__name__}.")
    opening, given = peeked(given)
    return given, any(isinstance(row, Mapping) for row in opening)


def row_labels(given: Any) -> Iterator[Any]:
    """Return what the rows go by where they came from: pandas' index, or their places from 0."""
    return iter(given.index) if _has(given, "iloc") else count()


def is_frame(table: object) -> bool:
    has_columns = _has(table, "__arrow_c_stream__", "iloc", "with_format", "collect_schema")
    return isinstance(table, Mapping) or (has_columns and not is_column(table))


def has_even_columns(table: object) -> bool:
    def is_a_column(value: object) -> bool:
        return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)

    if not (isinstance(table, Mapping) and all(map(is_a_column, table.values()))):
        return False
    return len(set(map(len, table.values()))) <= 1


def frame_of(table: Any, layouts: Sequence[Roles]) -> Frame:
    if isinstance(table, Mapping):
        return _of_dict(table)
    if _has(table, "iloc"):
        return _of_pandas(table, layouts)
    opening, batches = peeked(_arrow_batches(table))
    if not opening:
        return Frame([], [])
    schema = opening[0].schema
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})

    def columns(batch: Any) -> list[Any]:
        pairs = zip(map(features.get, schema.names), batch.columns, strict=True)
        return [
            [_class_names(value, feature) for value in column.to_pylist()]
            if "ClassLabel" in repr(feature)
            else column
            for feature, column in pairs
        ]

    return Frame(schema.names, map(columns, batches))


def _arrow_batches(table: Any) -> Iterator[Any]:
    if _has(table, "with_format"):
        yield from table.with_format("arrow").iter(BATCH_ROWS)
        return
    from pyarrow import RecordBatchReader

    stream = table.collect() if _has(table, "collect") else table
    for batch in RecordBatchReader.from_stream(stream):
        yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))


def _class_names(value: Any, feature: Any) -> Any:
    """A dataset holds a class as its number, or as -1 if it is unknown."""
    match value, feature:
        case int(), {"_type": "ClassLabel", "names": names}:
            return names[value] if 0 <= value < len(names) else None
        case list(), {"feature": inner} | [inner]:
            return [_class_names(item, inner) for item in value]
        case dict(), dict():
            return {key: _class_names(item, feature.get(key)) for key, item in value.items()}
    return value


def _of_dict(table: Mapping[Any, Any]) -> Frame:
    if splits := [name for name, part in table.items() if _has(part, "column_names")]:
        raise InputError(f"This holds a table for each split. Give one, such as [{splits[0]!r}].")
    if not has_even_columns(table):
        raise InputError(
            'A dict must hold columns of one length, as {"text": ["One.", "Two."]} does.\n'
            "If its values are the texts, give its .values()."
        )
    return Frame(list(map(str, table)), [list(table.values())])


def _of_pandas(frame: Any, layouts: Sequence[Roles]) -> Frame:
    """Its index becomes columns if it plays a role or holds the rows' ids."""
    index = [str(name) for name in frame.index.names if name not in frame.columns]
    is_named = any(
        roles.recognise(index) or any(map(roles.names_the_id, index)) for roles in layouts
    )
    if is_named or frame.shape[1] < min(map(len, layouts), default=0):
        frame = frame.reset_index()
    columns = [_as_arrow(column) for _, column in frame.items()]
    starts = range(0, len(frame), BATCH_ROWS)
    batches = ([column[start : start + BATCH_ROWS] for column in columns] for start in starts)
    return Frame(list(map(str, frame.columns)), batches)


def _as_arrow(series: Any) -> Any:
    """Other columns than text and numbers stay objects: Arrow would refuse or alter mixed ones."""
    from pyarrow import array

    if series.dtype.kind in "biuf" or "str" in series.dtype.name:
        with suppress(TypeError, ValueError, NotImplementedError):  # it is sparse, say
            return array(series)
    return series.tolist()


def is_column(values: object) -> bool:
    return _has(values, "to_list", "to_pylist") and not _has(values, "columns", "column_names")


def _has(value: object, *methods: str) -> bool:
    """Ask the class, since a pandas frame has an attribute for each of its columns."""
    return any(hasattr(type(value), name) for name in methods)
