"""Reading labelled examples, or rows to predict, and telling their kind of task."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Examples, Kind
from wordknit.formats.base import ExampleRow
from wordknit.formats.examples.annotations import are_annotated
from wordknit.formats.examples.conll import CONLL, looks_like_conll, word_rows
from wordknit.formats.examples.fields import SPAN_TAG, layouts
from wordknit.formats.examples.labels import with_labels_apart
from wordknit.formats.examples.records import read_records, records_in, standard
from wordknit.formats.examples.spans import unmarked
from wordknit.formats.examples.tables import as_records, read_rows
from wordknit.formats.files import Paths, existing_paths
from wordknit.formats.findings import findings, noting_skipped, read_as
from wordknit.formats.names import warn_of_variants
from wordknit.formats.readers.choices import columns_by_file
from wordknit.formats.readers.corpora import read_texts
from wordknit.formats.readers.links import check_offsets
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.columns import TAGGED_WORDS, Columns, switched_off
from wordknit.formats.tables.ids import with_whole_ids
from wordknit.formats.tables.memory import (
    IN_MEMORY,
    Data,
    InMemory,
    Rows,
    Source,
    path_of,
    sources_of,
)
from wordknit.formats.tables.reader import Table

_SAMPLE_RECORDS = 200
_MOSTLY_MARKED = 0.6


def read_examples(paths: Rows, *, encoding: str = "utf-8", columns: Columns = None) -> Examples:
    """Read labelled examples from files, a data frame or a list. Their layout tells the task."""
    files, rows = sources_of(paths), list[ExampleRow]()
    with noting_skipped(files):
        for path, own in columns_by_file(columns, "train", files, encoding).items():
            findings().end_file()
            rows += with_labels_apart(_labelled(path, encoding, own), path_of(path), own)
    examples = _of_one_kind(rows)
    if examples.kind != "tagging":
        warn_of_variants(examples.labels, "labels", path_of(files[0]))
    return examples


def read_unlabelled(paths: Paths, kind: Kind, encoding: str, columns: Columns) -> list[ExampleRow]:
    """Read what a task of this kind is to predict: each row of its files, or each line."""
    choices = columns_by_file(columns, "test", existing_paths(paths), encoding)
    return [row for path, own in choices.items() for row in _to_predict(path, encoding, own, kind)]


def read_frame(frame: Data, kind: Kind, columns: Columns) -> list[ExampleRow]:
    """Return what `read_unlabelled` would, were the frame a file."""
    table = open_table(InMemory(frame), "utf-8", layouts(columns, kind))
    rows = read_records(records_in(table, every_row=True), IN_MEMORY, columns, kind)
    return [row._replace(place=f"{IN_MEMORY}, {row.place}") for row in rows]


def has_task_values(table: Table) -> bool:
    """Tell whether a table opens with tags, spans or a tool's answers, which only examples have."""
    try:
        if not table.has_records:
            return as_records(table, None) is not None
        some = islice(table.records(TAGGED_WORDS), _SAMPLE_RECORDS)
        records = (standard(record) for *_, record in some)
        objects = [record for record in records if isinstance(record, dict)]
    except InputError:  # it may be one object over several lines
        objects = [table.first_record()]
    return are_annotated([one for one in objects if isinstance(one, dict)], None)


def _to_predict(path: Path, encoding: str, columns: Columns, kind: Kind) -> list[ExampleRow]:
    """What is not laid out as examples may still be texts, as `link` reads them."""
    format = detect_format(path, encoding)
    is_corpus = path.is_dir() or (format and format.read_documents and not format.read_examples)
    if kind != "pair" and is_corpus:
        return _texts(path, encoding, columns)
    try:
        return _read(path, encoding, columns, kind)
    except InputError:
        # Records are read alike, but for their `mentions`, whose faults must not be passed over.
        if kind == "text":
            with suppress(InputError):
                if not open_table(path, encoding).first_keys():
                    return _texts(path, encoding, columns)
        raise


def _texts(path: Path, encoding: str, columns: Columns) -> list[ExampleRow]:
    return [
        ExampleRow(f"{path}, {row_id or f'row {number}'}", "text", Example(text), row_id)
        for number, (text, row_id) in enumerate(read_texts(path, encoding, columns), 1)
    ]


def _labelled(path: Source, encoding: str, columns: Columns) -> list[ExampleRow]:
    """Brackets in some texts are just text. In most, they mark the spans of a task."""
    rows = _read(path, encoding, columns, None)
    if "mention" in switched_off(columns) or any(row.kind != "text" for row in rows):
        return rows
    marked = [(row.place, unmarked(row.example)) for row in rows]
    for kind, count in MARKED_SPANS.items():
        others = [(place, example) for place, example in marked if len(example.spans) != count]
        if len(marked) - len(others) < _MOSTLY_MARKED * len(marked):
            continue
        if not others:
            return [ExampleRow(place, kind, example) for place, example in marked]
        place, example = others[0]
        raise InputError(
            f"{place}: the other texts mark {count} of their spans, and {excerpt(example.text)} "
            f"marks {len(example.spans)}.\nMark each as [[Bob Dylan]]. "
            "If the brackets are just text, add --columns mention=none."
        )
    return rows


def _read(source: Source, encoding: str, columns: Columns, task: Kind | None) -> list[ExampleRow]:
    """`task` is given for a file to predict, which needs no labels."""
    path, parsed = path_of(source), _parse(source, encoding, columns, task)
    if not (rows := [row._replace(place=f"{path}, {row.place}") for row in parsed]):
        why = "".join(f" Skipped {what}: {n:,}." for what, n in findings().all_skipped().items())
        raise InputError(f"{path} holds no examples. Give rows of a text and its label.{why}")
    marked = [(row.example.text, row.example.spans) for row in rows if row.kind in MARKED_SPANS]
    check_offsets([(text, start, end) for text, spans in marked for start, end, _ in spans], path)
    _make_ids_whole(rows)
    return rows


def _make_ids_whole(rows: list[ExampleRow]) -> None:
    """pandas saves an entity as 5.0 in JSON too, if another example has none."""
    for kind, count in MARKED_SPANS.items():
        ids = (
            (at, [span.entity for span in row.example.spans])
            for at, row in enumerate(rows)
            if row.kind == kind and len(row.example.spans) == count
        )
        for at, keys in with_whole_ids(ids, range(count)):
            pairs = zip(rows[at].example.spans, keys, strict=True)
            spans = tuple(span._replace(entity=key) for span, key in pairs)
            rows[at] = rows[at]._replace(example=rows[at].example._replace(spans=spans))


def _parse(
    source: Source, encoding: str, columns: Columns, task: Kind | None
) -> Iterator[ExampleRow]:
    path = path_of(source)
    if (format := detect_format(source, encoding)) and format.read_examples:
        read_as(format.name)
        return format.read_examples(path, encoding, columns, task is None)
    is_labelled, possible = task is None, layouts(columns, task)
    table = open_table(source, encoding, layouts(columns, task and "tagging"))
    lines = table.load()
    filled = list(filter(None, map(str.strip, lines)))
    if not (filled or table.typed):
        return (ExampleRow(f"line {at}") for at, _ in enumerate(lines, 1) if task)
    if table.has_records or re.match(r"\[\s*(\{|$)", filled[0]):
        return read_records(records_in(table, bool(task)), path, columns, task)
    words = TAGGED_WORDS.choosing(columns)
    has_tokens = task in (None, "tagging") and any("tokens" in roles.headers for roles in possible)
    if has_tokens and looks_like_conll(lines, path, words, is_labelled):
        read_as(CONLL.name)
        return word_rows(lines, path, words, is_labelled)
    if is_labelled and (records := as_records(table, columns)) is not None:
        return read_records(records, path, columns, None)
    has_tabs = 2 * sum("\t" in line for line in filled) > len(filled)
    is_table = has_tabs or table.is_delimited(possible[-1])
    if is_labelled or is_table or set(columns or ()) - switched_off(columns):
        return read_rows(table, possible, task)
    texts = enumerate(map(str.strip, lines), 1)
    return (ExampleRow(f"line {number}", "text", Example(text)) for number, text in texts)


def _of_one_kind(rows: list[ExampleRow]) -> Examples:
    first_place, kind, *_ = rows[0]
    for place, other, *_ in rows:
        if other != kind:
            raise InputError(
                f"{place}: this is an example of {KIND_NAMES[other]}, and {first_place} is one of "
                f"{KIND_NAMES[kind]}.\nGive all examples the same fields."
            )
    examples = Examples(kind, [row.example for row in rows])
    return _with_capital_tags(examples) if kind == "tagging" else examples


def _with_capital_tags(examples: Examples) -> Examples:
    """Spell `b-per` as `B-per`, and beside those `o` as `O`. Alone, it is a part of speech."""
    spelt = {tag: tag[0].upper() + tag[1:] for tag in examples.labels if SPAN_TAG.fullmatch(tag)}
    if spelt.keys() <= {"o", "O"}:
        return examples

    def respelt(example: Example) -> Example:
        return example._replace(labels=tuple(spelt.get(tag, tag) for tag in example.labels))

    return Examples(examples.kind, list(map(respelt, examples)))
