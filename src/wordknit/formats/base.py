"""What a file format declares about itself."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from wordknit.corpus import Document
from wordknit.examples import Example, Kind
from wordknit.formats.names import GraphNames
from wordknit.formats.tables.columns import Columns, RowId

Triple: TypeAlias = tuple[str, str, str]


class ExampleRow(NamedTuple):
    place: str  # as messages give it: "line 3"
    kind: Kind = "text"
    example: Example = Example("")  # a blank row
    id: RowId = None


#: Also takes the user's choice of columns, and whether the examples must have their labels.
ExampleReader: TypeAlias = Callable[[Path, str, Columns, bool], Iterator[ExampleRow]]


class FileFormat(NamedTuple):
    """A format that is neither a table nor plain text. It holds what it has a reader for.

    A reader takes the file's path and encoding, and raises `InputError` for a fault in the file.
    """

    name: str  # as `inspect` and messages show it
    endings: tuple[str, ...] = ()  # in lower case, and without that of any compression
    #: For a folder, or a file that is known by more than its ending.
    matches_path: Callable[[Path], bool] = lambda path: False
    #: Given the first lines of a file whose name tells nothing, and its path.
    matches_opening: Callable[[str, Path], object] = lambda opening, path: False
    #: Adds the names, aliases, types and descriptions that it meets to its third argument.
    read_triples: Callable[[Path, str, GraphNames], Iterator[Triple]] | None = None
    read_documents: Callable[[Path, str], Iterator[Document]] | None = None
    read_examples: ExampleReader | None = None


def texts_of(read: ExampleReader) -> Callable[[Path, str], Iterator[Document]]:
    """Make a reader of documents, so that a file of examples is a corpus too."""
    return lambda path, encoding: (
        Document(row.example.text) for row in read(path, encoding, None, False)
    )
