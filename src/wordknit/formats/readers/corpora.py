"""Reading text from files, tables, wikis, folders and memory: as a corpus, or as rows to answer."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from wordknit.corpus import Corpus, Document, Reader
from wordknit.errors import InputError
from wordknit.formats.corpora.mediawiki import MEDIAWIKI, Wiki
from wordknit.formats.files import (
    DELIMITED_TYPES,
    RECORD_TYPES,
    SHEET_TYPES,
    existing_paths,
    file_type,
)
from wordknit.formats.findings import findings, keeping_findings, read_as
from wordknit.formats.readers.choices import columns_by_file, columns_of
from wordknit.formats.readers.links import annotated
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.columns import (
    NAME_LISTS,
    QUERIES,
    TEXTS,
    Columns,
    Remark,
    Roles,
    RowId,
)
from wordknit.formats.tables.memory import (
    InMemory,
    Rows,
    Source,
    is_frame,
    look_like_paths,
    path_of,
    sources_of,
)
from wordknit.formats.tables.records import record_cells
from wordknit.progress import counted, warn
from wordknit.settings.run import CorpusSettings, DocumentUnit
from wordknit.store import PROJECT_MARKER

# In a folder, a .json file or a workbook is more often a list of its files than more text.
_TABLE_TYPES = (RECORD_TYPES | DELIMITED_TYPES) - {".json"} - SHEET_TYPES
_FOLDER_TYPES = {"", ".txt", ".text", ".md", ".rst"} | _TABLE_TYPES


class CorpusSource(NamedTuple):
    """The arguments of `read_corpus`."""

    paths: list[Path]
    document: DocumentUnit | None
    encoding: str
    columns: Columns


class FileCorpus(Corpus):
    """A corpus that can be opened again from its `source`."""

    def __init__(self, read: Reader, files: list[Reader], source: CorpusSource, wiki: Wiki) -> None:
        super().__init__(read, files)
        self.source, self.wiki = source, wiki


class WikiCorpus(FileCorpus):
    """A corpus with MediaWiki exports in its `wiki`, whose links make a graph."""


class TextRow(NamedTuple):
    """A text to answer. Blank ones count, so that the answers can be pasted beside the rows."""

    text: str
    id: RowId = None


def read_corpus(
    paths: Rows,
    *,
    document: DocumentUnit | None = None,
    encoding: str = "utf-8",
    columns: Columns = None,
) -> Corpus:
    """Open a corpus: text files, tables, MediaWiki exports or folders, or texts or a data frame.

    `document` is what one document of a text file is: by default a line, but in a folder a file.
    In a table it is a row, and `columns={"text": "abstract"}` says which column to read.
    """
    unit = CorpusSettings.parse({"document": document}).document
    given = sources_of(paths, look_like_paths)
    if isinstance(given[0], InMemory):
        return _corpus_in_memory(given[0].for_several_passes(), encoding, columns)
    return _corpus_in_files(CorpusSource(list(map(path_of, given)), unit, encoding, columns))


def _corpus_in_memory(source: InMemory, encoding: str, columns: Columns) -> Corpus:
    roles = TEXTS.choosing(columns_by_file(columns, "corpus", [source], encoding)[source])
    are_read = not is_frame(source.table) and isinstance(next(iter(source.table), None), Document)
    warn_once = cache(warn)

    def documents() -> Iterator[Document]:
        return _filled(
            source.table if are_read else _documents(source, "line", roles, encoding, warn_once)
        )

    _check_has_text(documents(), source)
    return Corpus(documents)


def _corpus_in_files(opened: CorpusSource) -> FileCorpus:
    _, unit, encoding, columns = opened
    choices = columns_by_file(columns, "corpus", opened.paths, encoding)
    sources = [(path, _files_in(path)) for path in opened.paths]
    formats = {path: detect_format(path, encoding) for path in opened.paths}
    wiki = Wiki([path for path in opened.paths if formats[path] is MEDIAWIKI], encoding)
    warn_once = cache(warn)  # not on every pass

    def read(source: Path, file: Path) -> Iterable[Document]:
        findings().end_file()
        if (format := formats.get(file)) and format.read_documents:
            read_as(format.name)
            is_wiki = format is MEDIAWIKI
            return wiki.documents(file) if is_wiki else format.read_documents(file, encoding)
        usual: DocumentUnit = "line" if file == source else "file"
        return _documents(file, unit or usual, TEXTS.choosing(choices[source]), encoding, warn_once)

    def documents_of(source: Path, files: list[Path]) -> Iterator[Document]:
        return _filled(chain.from_iterable(read(source, file) for file in files))

    for source, files in sources:
        _check_has_text(documents_of(source, files), source)

    def documents() -> Iterator[Document]:
        return chain.from_iterable(documents_of(*source) for source in sources)

    each = (partial(documents_of, source, [file]) for source, files in sources for file in files)
    return (WikiCorpus if wiki.paths else FileCorpus)(documents, list(each), opened, wiki)


def _filled(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        if document.text and not document.text.isspace():
            yield document
        else:
            findings().skipped["blank documents"] += 1


def _check_has_text(documents: Iterator[Document], source: Source) -> None:
    with keeping_findings():  # or what it skips here would count twice
        if next(documents, None) is None:
            raise InputError(f"{source} is empty: it holds no text.")


def read_names(
    path: Source, encoding: str, columns: Columns, roles: Roles = NAME_LISTS
) -> list[str]:
    """Return each line of a text file, or the name in each row of a table."""
    rows = _documents(
        path, "line", roles.choosing(columns_of(path, columns, encoding)), encoding, warn
    )
    if names := list(filter(None, (row.text.strip() for row in rows))):
        return names
    raise InputError(f"{path} is empty: it holds no names.")


def read_texts(path: Path, encoding: str, columns: Columns) -> Iterator[TextRow]:
    """Yield every document of a corpus. An article's id is its title, and a file's its path."""
    [path] = existing_paths(path)
    roles = TEXTS.choosing(own := columns_of(path, columns, encoding)).with_ids(own)
    rows: Iterator[TextRow]
    if (format := detect_format(path, encoding)) and format.read_documents:
        rows = (TextRow(page.text, page.entity) for page in format.read_documents(path, encoding))
    elif path.is_dir():
        ids = {file: file.relative_to(path).as_posix() for file in _files_in(path)}
        rows = chain.from_iterable(_rows(file, roles, encoding, ids[file]) for file in ids)
    else:
        rows = _rows(path, roles, encoding)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path} is empty: it holds no text.")
    return chain([first], rows)


def read_queries(path: Path, encoding: str, columns: Columns) -> Iterator[TextRow]:
    """Yield each line of a text file, or a cell from each row of a table."""
    [path] = existing_paths(path)
    own = columns_of(path, columns, encoding)
    rows = _rows(path, QUERIES.choosing(own).with_ids(own), encoding)
    return (TextRow(row.text.strip(), row.id) for row in rows)


def files_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the files in and below a folder that are read, and those of other types."""
    read, skipped = list[Path](), list[Path]()
    projects = {marker.parent for marker in folder.glob(f"*/**/{PROJECT_MARKER}")}
    for file in sorted(folder.rglob("*")):
        # Office keeps a "~$" file beside each one that is open.
        is_hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden and (not projects or projects.isdisjoint(file.parents)):
            (read if file_type(file) in _FOLDER_TYPES else skipped).append(file)
    return read, skipped


def _files_in(path: Path) -> list[Path]:
    read, skipped = files_of(path) if path.is_dir() else ([path], [])
    if skipped:
        warn(
            f"{path}: skipped {counted(len(skipped), 'file')} of other types, such as "
            f"{skipped[0].name}. Give a file's own path to have it read."
        )
    return read


def _documents(
    source: Source, unit: DocumentUnit, roles: Roles, encoding: str, remark: Remark
) -> Iterable[Document]:
    table = open_table(source, encoding, [roles], remark)
    if table.has_records and file_type(table.path) not in DELIMITED_TYPES:
        records = record_cells(table.records(roles), table.path, roles)
        return (annotated(text, record, remark) for _, (text,), record, _ in records)
    if table.is_delimited(roles):
        return (Document(text) for _, (text,) in table.rows(roles))
    read_as(f"plain text, a document to a {unit}")
    texts: Iterable[str] = table.lines()
    if unit == "paragraph":
        texts = ("".join(run) for _, run in groupby(texts, key=str.isspace))
    elif unit == "file":
        texts = ["".join(texts)]
    return (Document(text.removesuffix("\n")) for text in texts)


def _rows(path: Path, roles: Roles, encoding: str, file_id: str | None = None) -> Iterator[TextRow]:
    """With `file_id`, a text file is one row."""
    table = open_table(path, encoding, [roles])
    if table.has_records or table.is_delimited(roles):
        return (TextRow(row.cells[0], row.id) for row in table.every_row(roles))
    texts = table.lines() if file_id is None else ["".join(table.lines())]
    return (TextRow(text.removesuffix("\n"), file_id) for text in texts)
