"""Telling a file's format and its kind of task."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Examples, Kind
from wordknit.formats.corpora.rows import read_texts
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.examples.conll import looks_like_conll, read_conll
from wordknit.formats.examples.fields import BLANK, SPAN_TAG, Placed, layouts, switched_off
from wordknit.formats.examples.links import check_offsets
from wordknit.formats.examples.records import read_records
from wordknit.formats.examples.semeval import first_sentence, read_semeval
from wordknit.formats.examples.spans import unmarked
from wordknit.formats.examples.tables import read_rows
from wordknit.formats.findings import read_as
from wordknit.formats.graphs.names import warn_of_twins
from wordknit.formats.lines import Paths, existing_paths, file_type
from wordknit.formats.tables.arrow import IN_MEMORY, frame_lines
from wordknit.formats.tables.columns import TAGGED_WORDS, Roles
from wordknit.formats.tables.jsonl import first_keys
from wordknit.formats.tables.reader import (
    DELIMITED_TYPES,
    has_records,
    is_a_header,
    sample_of,
    table_lines,
)
from wordknit.progress import warn

_CONLL_TYPES = {".conll", ".iob", ".bio", ".iob2", ".bmes"}
_MOSTLY_MARKED = 0.6


def read_examples(
    paths: Paths, *, encoding: str = "utf-8", columns: Mapping[str, str] | None = None
) -> Examples:
    """Read labelled examples. Their layout tells the kind of task."""
    files = existing_paths(paths)
    examples = _of_one_kind([own for path in files for own in _marks_read(path, encoding, columns)])
    if examples.kind != "tagging":
        warn_of_twins(examples.labels, "labels", files[0])
    return examples


def read_unlabelled(
    paths: Paths, kind: Kind, encoding: str, columns: Mapping[str, str] | None
) -> list[Placed]:
    """Read what a task of this kind is to predict: each row of its files, or each line."""
    files = existing_paths(paths)
    return [row for path in files for row in _questions(path, encoding, columns, kind)]


def read_frame(frame: Any, kind: Kind, columns: Mapping[str, str] | None) -> list[Placed]:
    """Return what `read_unlabelled` would, were the frame a file."""
    possible = _possible_layouts(columns, kind)
    lines = list(frame_lines(frame, possible[-1], warn))
    placed = read_records(lines, IN_MEMORY, possible, kind)
    return [row._replace(place=f"{IN_MEMORY}, {row.place}") for row in placed]


def has_a_task_format(sample: list[str], path: Path) -> bool:
    """Tell whether a file opens as CoNLL or SemEval, which only examples do."""
    return (
        file_type(path) in _CONLL_TYPES
        or first_sentence(sample) is not None
        or looks_like_conll(sample, path, TAGGED_WORDS, True)
    )


def _questions(
    path: Path, encoding: str, columns: Mapping[str, str] | None, kind: Kind
) -> list[Placed]:
    """What is not laid out as examples may still be texts, as `link` reads them."""
    if kind != "pair" and (path.is_dir() or detect_format(path, encoding) == Format.MEDIAWIKI):
        return _texts(path, encoding, columns)
    try:
        return _read(path, encoding, columns, kind)
    except InputError:
        # Records are read alike, but for their `mentions`, whose faults must not be passed over.
        if kind == "text":
            with suppress(InputError):
                if not first_keys(sample_of(table_lines(path, encoding))):
                    return _texts(path, encoding, columns)
        raise


def _texts(path: Path, encoding: str, columns: Mapping[str, str] | None) -> list[Placed]:
    return [
        Placed(f"{path}, {row_id or f'row {number}'}", "text", Example(text), row_id)
        for number, (text, row_id) in enumerate(read_texts(path, encoding, columns), 1)
    ]


def _marks_read(path: Path, encoding: str, columns: Mapping[str, str] | None) -> list[Placed]:
    """Brackets in some texts are just text. In most, they mark the spans of a task."""
    placed = _read(path, encoding, columns, None)
    if "mention" in switched_off(columns) or any(row.kind != "text" for row in placed):
        return placed
    marked = [(row.place, unmarked(row.example)) for row in placed]
    for kind, count in MARKED_SPANS.items():
        if sum(len(own.spans) == count for _, own in marked) >= _MOSTLY_MARKED * len(marked):
            for place, own in marked:
                if len(own.spans) != count:
                    raise InputError(
                        f"{place}: the other texts mark {count} of their spans, and "
                        f"{excerpt(own.text)} marks {len(own.spans)}.\nMark each as [[Bob Dylan]]. "
                        "If the brackets are just text, add --columns mention=none."
                    )
            return [Placed(place, kind, own) for place, own in marked]
    return placed


def _read(
    path: Path, encoding: str, columns: Mapping[str, str] | None, asked: Kind | None
) -> list[Placed]:
    """`asked` is the kind of an unlabelled file."""
    lines = list(table_lines(path, encoding, layouts(columns, asked is None)))
    parsed = _parse(lines, path, columns, asked)
    placed = [row._replace(place=f"{path}, {row.place}") for row in parsed]
    if not placed:
        raise InputError(f"{path} holds no examples. Give rows of a text and its label.")
    marked = [row.example for row in placed if row.kind in MARKED_SPANS]
    check_offsets([(own.text, start, end) for own in marked for start, end, _ in own.spans], path)
    return placed


def _parse(
    lines: list[str], path: Path, columns: Mapping[str, str] | None, asked: Kind | None
) -> Iterator[Placed]:
    first, ending = next(filter(None, map(str.strip, lines)), ""), file_type(path)
    is_labelled = asked is None
    possible = _possible_layouts(columns, asked)
    if not first:
        return (Placed(f"line {at}", *BLANK) for at, _ in enumerate(lines, 1) if asked)
    if has_records(lines, path) or re.match(r"\[\s*(\{|$)", first):
        return read_records(lines, path, possible, asked)
    if first_sentence(lines) is not None:
        read_as("SemEval-2010")
        return read_semeval(lines, path, is_labelled)
    words = TAGGED_WORDS.choosing(columns)
    may_be_tagged = asked in (None, "tagging") and any("tokens" in own.headers for own in possible)
    if ending in _CONLL_TYPES or (
        may_be_tagged and looks_like_conll(lines, path, words, is_labelled)
    ):
        read_as("CoNLL")
        return read_conll(lines, path, words, is_labelled)
    has_tabs = 2 * sum("\t" in line.strip() for line in lines) > sum(
        map(bool, map(str.strip, lines))
    )
    is_table = ending in DELIMITED_TYPES or has_tabs or is_a_header(lines[0], possible[-1])
    if is_labelled or is_table or set(columns or ()) - switched_off(columns):
        return read_rows(lines, path, possible, asked)
    texts = enumerate(map(str.strip, lines), 1)
    return (Placed(f"line {number}", "text", Example(text)) for number, text in texts)


def _possible_layouts(columns: Mapping[str, str] | None, asked: Kind | None) -> list[Roles]:
    every = layouts(columns, asked is None)
    if asked in (None, "tagging"):
        return every
    if asked == "text":  # which has no use for columns such as `start` or `query`
        return [roles for roles in every if list(roles.headers) == ["text"]] or every
    return [roles for roles in every if "tokens" not in roles.headers] or every


def _of_one_kind(placed: list[Placed]) -> Examples:
    first_place, kind, *_ = placed[0]
    for place, other, *_ in placed:
        if other != kind:
            raise InputError(
                f"{place}: this is an example of {KIND_NAMES[other]}, and {first_place} is one of "
                f"{KIND_NAMES[kind]}.\nGive all examples the same fields."
            )
    examples = Examples(kind, [row.example for row in placed])
    return _with_capital_tags(examples) if kind == "tagging" else examples


def _with_capital_tags(examples: Examples) -> Examples:
    """Spell `b-per` as `B-per`, and beside those `o` as `O`. Alone, it is a part of speech."""
    spelt = {tag: tag[0].upper() + tag[1:] for tag in examples.labels if SPAN_TAG.fullmatch(tag)}
    if spelt.keys() <= {"o", "O"}:
        return examples
    return Examples(
        examples.kind,
        [own._replace(labels=tuple(spelt.get(tag, tag) for tag in own.labels)) for own in examples],
    )
