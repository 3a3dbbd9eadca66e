"""The known file formats. A file of none of them is a table or plain text."""

from collections.abc import Sequence
from itertools import compress, islice

from wordknit.errors import InputError
from wordknit.formats.base import FileFormat
from wordknit.formats.corpora import mediawiki
from wordknit.formats.examples import conll, conllu, pubtator, semeval
from wordknit.formats.files import BINARY_TABLES, PARQUET_TYPES, SHEET_TYPES, file_type, read_lines
from wordknit.formats.graphs import obo, openke, rdf, wikidata
from wordknit.formats.tables.arrow import ArrowReader
from wordknit.formats.tables.columns import Remark, Roles
from wordknit.formats.tables.memory import IN_MEMORY, InMemory, Source
from wordknit.formats.tables.reader import Table
from wordknit.formats.tables.sheets import sheet_lines
from wordknit.progress import warn

#: A file's name is tried against all of these before its opening is. The first match wins.
FORMATS: list[FileFormat] = [
    openke.OPENKE,
    wikidata.WIKIDATA,
    mediawiki.MEDIAWIKI,
    rdf.RDF_XML,
    rdf.TURTLE,
    rdf.N_QUADS,
    rdf.N_TRIPLES,
    obo.OBO,
    conllu.CONLLU,
    conll.CONLL,
    pubtator.PUBTATOR,
    semeval.SEMEVAL,
]

_OPENING_LINES = 200
_OPENING_CHARACTERS = 100_000


def detect_format(path: Source, encoding: str) -> FileFormat | None:
    """Return None for a table, plain text or an ordinary folder."""
    if isinstance(path, InMemory):
        return None
    ending = None if path.is_dir() else file_type(path)
    for format in FORMATS:
        if ending in format.endings or format.matches_path(path):
            return format
    if ending is None or ending in BINARY_TABLES:
        return None
    lines = islice(read_lines(path, encoding), _OPENING_LINES)
    opening = "".join(line[:_OPENING_CHARACTERS] for line in lines).lstrip()
    found = next((format for format in FORMATS if format.matches_opening(opening, path)), None)
    if not found and ending == ".xml" and opening:
        raise InputError(
            f"{path} is XML, but neither a MediaWiki export nor RDF.\n"
            "Save it as plain text, CSV or JSON Lines."
        )
    return found


def open_table(
    path: Source, encoding: str, layouts: Sequence[Roles] = (), remark: Remark = warn
) -> Table:
    """Open a table or plain text. `layouts` pick a workbook's sheet and a frame's columns."""
    if isinstance(path, InMemory):
        records = ArrowReader(layouts, encoding=encoding).in_memory(path.table)
        return Table(IN_MEMORY, (), remark, records)
    if file_type(path) in SHEET_TYPES:
        return Table(path, sheet_lines(path, layouts, remark), remark)
    if file_type(path) in PARQUET_TYPES:
        return Table(path, (), remark, ArrowReader(layouts, path, encoding).parquet())
    if format := detect_format(path, encoding):
        readers = format.read_documents, format.read_triples, format.read_examples
        flags = " or ".join(compress(("--corpus", "--graph", "--train"), readers))
        raise InputError(
            f"{path} is {format.name}, and no table or plain text. It goes with {flags}."
        )
    return Table(path, read_lines(path, encoding), remark, encoding=encoding)
