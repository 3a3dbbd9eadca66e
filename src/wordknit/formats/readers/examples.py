"""Reading labelled examples, or rows to predict, and telling their kind of task."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Examples, Kind
from wordknit.formats.examples.conll import looks_like_conll, read_conll
from wordknit.formats.examples.fields import SPAN_TAG, ExampleRow, layouts, switched_off
from wordknit.formats.examples.records import read_records
from wordknit.formats.examples.semeval import first_sentence, read_semeval
from wordknit.formats.examples.spans import unmarked
from wordknit.formats.examples.tables import read_rows
from wordknit.formats.files import Paths, existing_paths, file_type
from wordknit.formats.findings import read_as
from wordknit.formats.names import warn_of_variants
from wordknit.formats.readers.corpora import read_texts
from wordknit.formats.readers.links import check_offsets
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.arrow import IN_MEMORY, ArrowReader
from wordknit.formats.tables.columns import TAGGED_WORDS, Columns, Roles
from wordknit.formats.tables.reader import Table

_CONLL_TYPES = {".conll", ".iob", ".bio", ".iob2", ".bmes"}
_MOSTLY_MARKED = 0.6


def read_examples(paths: Paths, *, encoding: str = "utf-8", columns: Columns = None) -> Examples:
    """Read labelled examples. Their layout tells the kind of task."""
    files = existing_paths(paths)
    examples = _of_one_kind([row for path in files for row in _labelled(path, encoding, columns)])
    if examples.kind != "tagging":
        warn_of_variants(examples.labels, "labels", files[0])
    return examples


def read_unlabelled(paths: Paths, kind: Kind, encoding: str, columns: Columns) -> list[ExampleRow]:
    """Read what a task of this kind is to predict: each row of its files, or each line."""
    files = existing_paths(paths)
    return [row for path in files for row in _to_predict(path, encoding, columns, kind)]


def read_frame(frame: Any, kind: Kind, columns: Columns) -> list[ExampleRow]:
    """Return what `read_unlabelled` would, were the frame a file."""
    possible = _possible_layouts(columns, kind)
    table = Table(IN_MEMORY, typed=ArrowReader(possible[-1:]).frame(frame))
    rows = read_records(table, possible, kind)
    return [row._replace(place=f"{IN_MEMORY}, {row.place}") for row in rows]


def has_a_task_format(sample: list[str], path: Path) -> bool:
    """Tell whether a file opens as CoNLL or SemEval, which only examples do."""
    is_sure = file_type(path) in _CONLL_TYPES or first_sentence(sample) is not None
    return is_sure or looks_like_conll(sample, path, TAGGED_WORDS, True)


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


def _labelled(path: Path, encoding: str, columns: Columns) -> list[ExampleRow]:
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


def _read(path: Path, encoding: str, columns: Columns, task: Kind | None) -> list[ExampleRow]:
    """`task` is given for a file to predict, which needs no labels."""
    parsed = _parse(path, encoding, columns, task)
    if not (rows := [row._replace(place=f"{path}, {row.place}") for row in parsed]):
        raise InputError(f"{path} holds no examples. Give rows of a text and its label.")
    marked = [(row.example.text, row.example.spans) for row in rows if row.kind in MARKED_SPANS]
    check_offsets([(text, start, end) for text, spans in marked for start, end, _ in spans], path)
    return rows


def _parse(path: Path, encoding: str, columns: Columns, task: Kind | None) -> Iterator[ExampleRow]:
    if (format := detect_format(path, encoding)) and format.read_examples:
        read_as(format.name)
        examples = format.read_examples(path, encoding)
        return (ExampleRow(f"line {at}", kind, example) for at, kind, example in examples)
    is_labelled, possible = task is None, _possible_layouts(columns, task)
    table = open_table(path, encoding, layouts(columns, is_labelled))
    lines = table.load()
    filled = list(filter(None, map(str.strip, lines)))
    if not (filled or table.typed):
        return (ExampleRow(f"line {at}") for at, _ in enumerate(lines, 1) if task)
    if table.has_records or re.match(r"\[\s*(\{|$)", filled[0]):
        return read_records(table, possible, task)
    if first_sentence(lines) is not None:
        read_as("SemEval-2010")
        return read_semeval(lines, path, is_labelled)
    words = TAGGED_WORDS.choosing(columns)
    has_tokens = task in (None, "tagging") and any("tokens" in roles.headers for roles in possible)
    is_conll = file_type(path) in _CONLL_TYPES
    if is_conll or (has_tokens and looks_like_conll(lines, path, words, is_labelled)):
        read_as("CoNLL")
        return read_conll(lines, path, words, is_labelled)
    has_tabs = 2 * sum("\t" in line for line in filled) > len(filled)
    is_table = has_tabs or table.is_delimited(possible[-1])
    if is_labelled or is_table or set(columns or ()) - switched_off(columns):
        return read_rows(table, possible, task)
    texts = enumerate(map(str.strip, lines), 1)
    return (ExampleRow(f"line {number}", "text", Example(text)) for number, text in texts)


def _possible_layouts(columns: Columns, task: Kind | None) -> list[Roles]:
    every = layouts(columns, task is None)
    if task in (None, "tagging"):
        return every
    if task == "text":  # which has no use for columns such as `start` or `query`
        return [roles for roles in every if list(roles.headers) == ["text"]] or every
    return [roles for roles in every if "tokens" not in roles.headers] or every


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
