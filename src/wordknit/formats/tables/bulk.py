"""Reading the rest of a long, regular table at once, with Arrow.

The first rows have settled the layout. If any later row would need a judgement, such as a comment,
a gap or a repeated header, this gives up, and the rows are read one by one.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import InputError
from wordknit.formats.files import open_bytes
from wordknit.formats.findings import findings
from wordknit.formats.tables.delimited import Dialect
from wordknit.formats.tables.layout import Layout

_BLOCK_BYTES = 1 << 22
_NO_WORD = r"[^\pL\pN]*"
_UNUSUAL = r"^[ #]| $|[^ !#-~]"  # what is left, ASCII without quotes or padding, needs no cleaning


class Column(NamedTuple):
    """Row i holds `labels[codes[i]]`. They are numbered as they come, and may repeat."""

    labels: list[str]
    codes: NDArray[np.int32]

    def cells(self) -> list[str]:
        return list(map(self.labels.__getitem__, self.codes.tolist()))


def remaining_columns(
    path: Path,
    encoding: str,
    lines_read: int,
    dialect: Dialect,
    layout: Layout,
    clean: Callable[[str], str],
    cells_repeat: bool,
) -> list[Column] | None:
    """Return each role's column, with no cell empty after `clean`, or None.

    Only if `cells_repeat` is it worth finding the distinct ones.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    parts: list[list[Any]] = [[] for _ in layout.positions]
    blank = 0
    try:
        for batch in _batches(path, encoding, lines_read, dialect, layout.width):
            is_blank = np.sum([_numpy(pc.binary_length(cells)) for cells in batch.columns], 0) == 0
            blank += int(is_blank.sum())
            batch = batch.filter(~is_blank) if is_blank.any() else batch
            if _needs_judging(batch, dialect, layout):
                return None
            # By position, since a loop variable would keep the last column in memory.
            for role, at in enumerate(layout.positions):
                parts[role].append(batch.column(at))
    except (InputError, pa.ArrowException):
        return None
    columns = []
    while parts and any(map(len, parts[0])):
        cells = pa.chunked_array(parts.pop(0))
        if cells_repeat:
            cells = cells.dictionary_encode().combine_chunks()
            cells, codes = cells.dictionary, _numpy(cells.indices).copy()
        else:
            codes = np.arange(len(cells), dtype=np.int32)
        labels = cells.to_pylist()
        for at in pc.indices_nonzero(pc.match_substring_regex(cells, _UNUSUAL)).to_pylist():
            labels[at] = clean(dialect.cell(labels[at]))
            if labels[at].startswith("# "):
                return None
        if not all(labels):
            return None
        columns.append(Column(labels, codes))
        del cells  # no array of Arrow's is left, since the codes are a copy
        pa.default_memory_pool().release_unused()  # or it would keep a gigabyte to the end
    if columns:  # or the reader of rows will count them
        findings().skipped["blank rows"] += blank
    return columns or None


def _numpy(numbers: Any) -> NDArray[Any]:
    return np.from_dlpack(numbers)  # `to_numpy` would import pandas, which is slow


def _batches(
    path: Path, encoding: str, skipped: int, dialect: Dialect, width: int
) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    reading = {"block_size": _BLOCK_BYTES, "skip_rows": skipped, "encoding": encoding}
    with open_bytes(path) as file:
        yield from csv.open_csv(
            file,
            csv.ReadOptions(use_threads=False, column_names=names, **reading),
            csv.ParseOptions(
                delimiter=dialect.separator, quote_char=False, ignore_empty_lines=False
            ),
            # A column of plain strings holds 2 GB at most, which descriptions can pass.
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )


def _needs_judging(batch: Any, dialect: Dialect, layout: Layout) -> bool:
    import pyarrow.compute as pc

    # A comment, a file that was joined on, and the header again.
    openings = [rf"{_NO_WORD}[#`]", r"\x{FEFF}"]
    if layout.header:
        openings.append(f"{_NO_WORD}(?i:{'|'.join(map(re.escape, layout.header))}){_NO_WORD}$")
    if pc.any(pc.match_substring_regex(batch.column(0), f"^(?:{'|'.join(openings)})")).as_py():
        return True
    # Between tabs, quotes are a cell's own, unless they open it and do not close.
    odd = r'\x00|^ *"(?:[^"]|"")*$' if dialect.separator == "\t" else r'\x00|"'
    for cells in batch.columns:
        text = cells.buffers()[2].to_pybytes()  # far quicker to search than the cells
        if (b"\0" in text or b'"' in text) and pc.any(pc.match_substring_regex(cells, odd)).as_py():
            return True
    return False
