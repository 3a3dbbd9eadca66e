"""Reading the rest of a long, regular table at once, with Arrow.

The first rows have settled the layout. If any later row would need a judgement, such as a comment,
a gap or a repeated header, this gives up, and the rows are read one by one.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.errors import InputError
from wordknit.formats.files import open_bytes
from wordknit.formats.findings import findings
from wordknit.formats.tables.delimited import Dialect
from wordknit.formats.tables.layout import Layout

_BLOCK_BYTES = 1 << 24
_NO_WORD = r"[^\pL\pN]*"
_UNUSUAL = r"^ | $|[^ !#-~]"  # what is left, ASCII without quotes or padding, needs no cleaning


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
) -> list[Column] | None:
    """Return each role's column, with no cell empty after `clean`, or None."""
    import pyarrow.compute as pc

    try:
        table = _parsed(path, encoding, lines_read, dialect, layout.width)
    except InputError:
        return None
    lengths = sum(pc.binary_length(column).to_numpy() for column in table.columns)
    if blank := int(np.sum(lengths == 0)):
        table = table.filter(lengths > 0)
    if not len(table):
        return None
    encoded = {at: table.column(at).dictionary_encode().combine_chunks() for at in layout.positions}
    values = [encoded[at].dictionary if at in encoded else table[at] for at in range(layout.width)]
    if _needs_judging(values, dialect, layout):
        return None
    columns = []
    for at in layout.positions:
        labels = values[at].to_pylist()
        for unusual in np.flatnonzero(pc.match_substring_regex(values[at], _UNUSUAL)).tolist():
            labels[unusual] = clean(dialect.cell(labels[unusual]))
        if not all(labels):
            return None
        columns.append(Column(labels, encoded[at].indices.to_numpy()))
    findings().skipped["blank rows"] += blank
    return columns


def _parsed(path: Path, encoding: str, skipped: int, dialect: Dialect, width: int) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    with open_bytes(path) as file:
        return csv.read_csv(
            file,
            csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=skipped,
                column_names=names,
                encoding=encoding,
            ),
            csv.ParseOptions(
                delimiter=dialect.separator, quote_char=False, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )


def _needs_judging(values: list[Any], dialect: Dialect, layout: Layout) -> bool:
    import pyarrow.compute as pc

    def holds(column: Any, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())

    openings = [rf"{_NO_WORD}[#`]", r"\x{FEFF}"]  # of a comment, or of a file that was joined on
    openings += [f"{_NO_WORD}(?i:{re.escape(name)}){_NO_WORD}$" for name in layout.header or ()]
    # Between tabs, quotes are only ever a cell's own, as long as all rows have one width.
    anywhere = r"\x00" if dialect.separator == "\t" else r'[\x00"]'
    return holds(values[0], f"^(?:{'|'.join(openings)})") or any(
        holds(column, anywhere) for column in values
    )
