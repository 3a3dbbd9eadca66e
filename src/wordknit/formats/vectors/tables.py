"""Vectors for data frames, spreadsheets and TensorBoard's projector."""

from itertools import chain
from pathlib import Path

import numpy as np

from wordknit import store
from wordknit.formats.files import write_rows
from wordknit.overwrite import FolderLayout
from wordknit.text.characters import well_formed
from wordknit.vectors import Vectors

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_PROJECTOR_CONFIG = """\
embeddings {{
  tensor_name: "{title}"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}}
"""
_VECTORS, _METADATA, _CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"

PROJECTOR_LAYOUT = FolderLayout(_CONFIG, (_VECTORS, _METADATA, _CONFIG))


def write_parquet(vectors: Vectors, path: Path) -> None:
    from pyarrow.parquet import write_table

    with store.replacing_file(path) as draft, draft.open("wb") as file:
        write_table(vectors.to_arrow(), file)


def write_csv(vectors: Vectors, path: Path) -> None:
    """Without a byte-order mark, Excel reads UTF-8 as the local code page."""
    header = ["\N{BYTE ORDER MARK}key", "name", *map(str, range(vectors.dim))]
    entries = zip(vectors.keys, vectors.names, vectors.matrix, strict=True)
    rows = ([as_text(key), as_text(name), *row.astype(str)] for key, name, row in entries)
    write_rows(path, chain([header], rows))


def as_text(label: str) -> str:
    """Put an apostrophe before a formula, and before an apostrophe, so that it can be undone."""
    return "'" * label.lstrip().startswith(_FORMULA_STARTS) + well_formed(label)


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def write_projector(vectors: Vectors, folder: Path, title: str) -> None:
    labels = zip(["name", *vectors.names], ["key", *vectors.keys], strict=True)
    rows = ("\t".join(" ".join(well_formed(cell).split()) or "␣" for cell in row) for row in labels)
    with (folder / _VECTORS).open("wb") as file:
        np.savetxt(file, vectors.matrix, "%.9g", "\t")
    (folder / _METADATA).write_bytes("".join(f"{row}\n" for row in rows).encode())
    (folder / _CONFIG).write_text(_PROJECTOR_CONFIG.format(title=title))
