"""CoNLL: a word on each line with its tag last, and a blank line between sentences."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby
from pathlib import Path
from statistics import fmean, median

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example
from wordknit.formats.base import ExampleRow, FileFormat, texts_of
from wordknit.formats.examples.conllu import CONLLU, read_conllu
from wordknit.formats.examples.fields import SPAN_TAG
from wordknit.formats.examples.spans import joined
from wordknit.formats.files import file_type, read_lines
from wordknit.formats.tables.columns import TAGGED_WORDS, TEXTS, Columns, Roles
from wordknit.formats.tables.delimited import LONGEST_CELL, Row, allow_long_cells, usual_width

_METADATA = re.compile(r"-DOCSTART-|#[\w .]{1,200} = ")
_TAG = re.compile(r"[!-`{-~]+|[!-~]{1,3}|[BIESLUM][-_]\S+")  # in capitals, short, or of a span
_SAMPLE_LINES = 2_000
_MOST_TITLE_ROWS = 5
_NEARLY_ALL = 0.75
_LONGEST_USUAL_WORD = 8  # in bytes, which makes two Chinese characters
_FEWEST_SENTENCES = 3  # to go by their blank lines alone


def looks_like_conll(lines: list[str], path: Path, roles: Roles, is_labelled: bool) -> bool:
    """Go by the tags, or else by blank lines between runs of short words."""
    sentences = _sentences(lines[:_SAMPLE_LINES], path, roles)
    rows = [row for sentence in sentences for row in sentence]
    words, width = [cells[0].encode() for _, cells in rows], usual_width(rows)
    are_single = [" " not in cells[0] and len(cells) == width for _, cells in rows]
    if not rows or fmean(are_single) <= 0.5:
        return False
    if width > 1 and _has_span_tags(rows) and any(cells[-1] in ("O", "o") for _, cells in rows):
        return True
    if len(sentences) < _FEWEST_SENTENCES or median(map(len, words)) > _LONGEST_USUAL_WORD:
        return False
    if not is_labelled and _are_texts(rows):
        return False
    are_mixed = [len({cells[-1] for _, cells in sentence}) > 1 for sentence in sentences]
    return fmean(are_mixed) > 0.5 and (width > 1 or not is_labelled)


def read_conll(
    path: Path, encoding: str, columns: Columns, is_labelled: bool
) -> Iterator[ExampleRow]:
    lines = list(read_lines(path, encoding))
    if CONLLU.matches_opening(
        "".join(lines[:_SAMPLE_LINES]).lstrip(), path
    ):  # it is often so named
        return read_conllu(path, encoding, columns, is_labelled)
    return word_rows(lines, path, TAGGED_WORDS.choosing(columns), is_labelled)


def word_rows(
    lines: list[str], path: Path, roles: Roles, is_labelled: bool
) -> Iterator[ExampleRow]:
    """Read a word from each line, or from each row of a table."""
    for rows in _sentences(lines, path, roles):
        for number, cells in rows:
            if is_labelled and (len(cells) < 2 or not cells[-1]):
                problem = f"expected a word and its tag, found only {excerpt(cells[0])}."
                advice = "Separate them with a tab or a space."
                raise InputError.at(path, number, f"{problem}\n{advice}")
        text, words = joined([cells[0] for _, cells in rows])
        tags = tuple(cells[-1] for _, cells in rows if is_labelled)
        yield ExampleRow(f"line {rows[0][0]}", "tagging", Example(text, tags, words))


def _are_texts(rows: list[Row]) -> bool:
    """A file to predict may have blank rows too, and ids that pass for short words."""
    are_prose = [
        len(cells) > 1 and (" " in "".join(cells) or not _TAG.fullmatch(cells[-1]))
        for _, cells in rows
    ]
    return bool(TEXTS.recognise(rows[0][1])) or fmean(are_prose) > 0.5


def _sentences(lines: list[str], path: Path, roles: Roles) -> list[list[Row]]:
    """Return rows that start with the word and end with the tag. A blank word is left out."""
    split = _splitter(lines[:_SAMPLE_LINES], path, roles)
    stripped = (
        (number, list(map(str.strip, split(line))))
        for number, line in enumerate(lines, 1)
        if not _is_comment(line)
    )
    rows = [(number, cells if any(cells) else []) for number, cells in stripped]
    for at, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        if len(found := roles.positions(cells)) == len(roles):
            named = roles.recognise(cells)
            rows = list(_by_header(rows[at + bool(named) :], cells if named else [], found))
            break
    else:
        rows = _without_title_or_index(rows)
    groups = (group for _, group in groupby(rows, lambda row: bool(row[1])))
    sentences = ([row for row in group if row[1] and row[1][0]] for group in groups)
    return list(filter(None, sentences))


def _is_comment(line: str) -> bool:
    """The word "#" has a tag after it, and a comment several words."""
    words = line.split(" ") if line.startswith("# ") else []
    is_prose = len(words) > 3 and not SPAN_TAG.fullmatch(line.split()[-1])
    return is_prose or bool(_METADATA.match(line))


def _splitter(sample: list[str], path: Path, roles: Roles) -> Callable[[str], list[str]]:
    """A word may hold a space where tabs part it from its tag, but most words don't."""
    if any(len(roles.recognise(line.split("\t"))) > 1 for line in sample[:_MOST_TITLE_ROWS]):
        return lambda line: line.split("\t")  # under a header, an empty cell keeps its place
    openings = [line.split("\t")[0] for line in map(str.strip, sample) if "\t" in line]
    if file_type(path) == ".csv" and not openings:
        separator = max(",;", key="".join(sample).count)
        allow_long_cells()
        return lambda line: next(csv.reader([line[:LONGEST_CELL]], delimiter=separator))
    by_tabs = sum(" " in word for word in openings) <= _NEARLY_ALL * len(openings)

    def split(line: str) -> list[str]:
        line = line.strip("\t\r\n")
        return re.split("\t+", line) if by_tabs and "\t" in line else re.findall("[^ \t]+", line)

    return split


def _by_header(rows: list[Row], header: list[str], found: dict[str, int]) -> Iterator[Row]:
    """A column of sentence numbers may take the place of blank lines."""
    numbering = [at for at, name in enumerate(header) if name.lower().startswith("sent")][:1]
    current: list[str] = []
    for number, cells in rows:
        whole = cells + [""] * max(len(header), *found.values())
        if any(sentence := [whole[at] for at in numbering]) and sentence != current:
            current = sentence
            yield number, []
        yield number, [whole[at] for at in (found["tokens"], found["tags"]) if cells]


def _without_title_or_index(rows: list[Row]) -> list[Row]:
    filled = [row for row in rows if row[1]]
    if filled and fmean(len(row) > 2 and row[0].isdecimal() for _, row in filled) > _NEARLY_ALL:
        rows = [(number, cells[1:]) for number, cells in rows]
    if any(row[-1][:2].upper() in ("B-", "I-") for _, row in filled) and _has_span_tags(filled):
        rows = list(dropwhile(lambda row: not (row[1] and SPAN_TAG.fullmatch(row[1][-1])), rows))
    return rows


def _has_span_tags(rows: list[Row]) -> bool:
    return fmean(bool(SPAN_TAG.fullmatch(cells[-1])) for _, cells in rows) > _NEARLY_ALL


CONLL = FileFormat(
    "CoNLL",
    endings=(".conll", ".iob", ".bio", ".iob2", ".bmes"),
    matches_opening=lambda opening, path: opening.startswith("-DOCSTART-"),
    read_documents=texts_of(read_conll),
    read_examples=read_conll,
)
