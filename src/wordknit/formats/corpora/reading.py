"""Reading a corpus from text files, tables, wikis and folders."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from wordknit.corpus import Corpus, Document, Reader
from wordknit.errors import InputError
from wordknit.formats.corpora.mediawiki import Wiki
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.examples.links import annotated
from wordknit.formats.findings import findings, read_as
from wordknit.formats.lines import SHEET_TYPES, Paths, existing_paths, file_type
from wordknit.formats.tables.columns import NAME_LISTS, TEXTS, Roles
from wordknit.formats.tables.jsonl import whole_records
from wordknit.formats.tables.reader import (
    DELIMITED_TYPES,
    RECORD_TYPES,
    has_records,
    is_a_header,
    read_table,
    sample_of,
    table_lines,
    table_rows,
)
from wordknit.progress import counted, warn
from wordknit.settings.corpus import CorpusSettings, DocumentUnit
from wordknit.store import PROJECT_MARKER

_TABLE_TYPES = RECORD_TYPES | DELIMITED_TYPES
# In a folder, a .json file or a workbook is more often a list of its files than more text.
_FOLDER_TYPES = {"", ".txt", ".text", ".md", ".rst"} | _TABLE_TYPES - {".json"} - SHEET_TYPES


class CorpusSource(NamedTuple):
    """The arguments of `read_corpus`."""

    paths: list[Path]
    document: DocumentUnit | None
    encoding: str
    columns: Mapping[str, str] | None


class FileCorpus(Corpus):
    """A corpus that can be opened again from its `source`."""

    def __init__(self, read: Reader, files: Sequence[Reader], source: CorpusSource) -> None:
        super().__init__(read, files)
        self.source = source


class WikiCorpus(FileCorpus):
    """A corpus whose links make a graph."""

    def __init__(
        self, read: Reader, files: Sequence[Reader], source: CorpusSource, wiki: Wiki
    ) -> None:
        super().__init__(read, files, source)
        self.wiki = wiki


def read_corpus(
    paths: Paths,
    *,
    document: DocumentUnit | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> FileCorpus:
    """Open one or more text files, tables or MediaWiki exports, or folders of them, as a corpus.

    `document` is what one document of a text file is: by default a line, but in a folder a file.
    In a table it is a row, and `columns={"text": "abstract"}` says which column to read.
    """
    asked = CorpusSettings.parse({"document": document}).document
    roles = TEXTS.choosing(columns)
    opened = CorpusSource(existing_paths(paths), asked, encoding, columns)
    sources = [(path, files_in(path)) for path in opened.paths]
    warn_once = cache(warn)  # not on every pass
    exports = [own for own, _ in sources if detect_format(own, encoding) == Format.MEDIAWIKI]
    wiki = Wiki(exports, encoding)

    def documents_of(source: Path, files: list[Path]) -> Iterator[Document]:
        unit = asked or ("line" if files == [source] else "file")
        documents = chain.from_iterable(
            wiki.documents(file)
            if file in exports
            else _documents(file, unit, roles, encoding, warn_once)
            for file in files
        )
        for own in documents:
            if own.text and not own.text.isspace():
                yield own
            else:
                findings().skipped["blank documents"] += 1

    for source, files in sources:
        if next(documents_of(source, files), None) is None:
            raise InputError(f"{source} is empty: it holds no text.")

    def documents() -> Iterator[Document]:
        return chain.from_iterable(documents_of(*source) for source in sources)

    each = [partial(documents_of, source, [own]) for source, files in sources for own in files]
    if exports:
        return WikiCorpus(documents, each, opened, wiki)
    return FileCorpus(documents, each, opened)


def read_names(
    path: Path, encoding: str, columns: Mapping[str, str] | None, roles: Roles = NAME_LISTS
) -> list[str]:
    """Return each line of a text file, or the name in each row of a table."""
    rows = _documents(path, "line", roles.choosing(columns), encoding, warn)
    if names := list(filter(None, (row.text.strip() for row in rows))):
        return names
    raise InputError(f"{path} is empty: it holds no names.")


def files_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the files in and below a folder that are read, and those of other types."""
    read, skipped = list[Path](), list[Path]()
    projects = {own.parent for own in folder.glob(f"*/**/{PROJECT_MARKER}")}
    for file in sorted(folder.rglob("*")):
        if projects and not projects.isdisjoint(file.parents):
            continue
        # Office keeps a "~$" file beside each one that is open.
        if file.is_file() and not any(
            part.startswith((".", "~$")) for part in file.relative_to(folder).parts
        ):
            (read if file_type(file) in _FOLDER_TYPES else skipped).append(file)
    return read, skipped


def files_in(path: Path) -> list[Path]:
    read, skipped = files_of(path) if path.is_dir() else ([path], [])
    if skipped:
        warn(
            f"{path}: skipped {counted(len(skipped), 'file')} of other types, such as "
            f"{skipped[0].name}. Give a file's own path to have it read."
        )
    return read


def _documents(
    path: Path, unit: DocumentUnit, roles: Roles, encoding: str, remark: Callable[[str], None]
) -> Iterable[Document]:
    if file_type(path) in DELIMITED_TYPES:
        return (Document(text) for _, (text,) in read_table(path, roles, encoding, remark))
    rest = table_lines(path, encoding, [roles], remark)
    opening = sample_of(rest)
    lines = chain(opening, rest)
    if has_records(opening, path):
        records = whole_records(lines, path, roles, remark)
        return (annotated(text, record, remark) for _, (text,), record in records)
    if opening and is_a_header(opening[0], roles):
        return (Document(text) for _, (text,) in table_rows(lines, path, roles, remark))
    read_as(f"plain text, a document to a {unit}")
    return map(Document, _split_text(lines, unit))


def _split_text(lines: Iterable[str], unit: DocumentUnit) -> Iterator[str]:
    groups: Iterable[str]
    if unit == "line":
        groups = lines
    elif unit == "paragraph":
        groups = ("".join(run) for _, run in groupby(lines, key=str.isspace))
    else:
        groups = ["".join(lines)]
    return (text.removesuffix("\n") for text in groups)
