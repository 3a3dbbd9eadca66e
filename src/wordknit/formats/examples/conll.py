"""CoNLL: a word on each line with its tag last, and a blank line between sentences."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example, Kind
from wordknit.formats.examples.spans import joined

_TAG = re.compile(r"O|[BIESLUM][-_]\S+")
_SAMPLE_LINES = 2_000
_COMMENT = re.compile(r"-DOCSTART-|# *[\w .]+ = |# \S+ \S+.* (?!(O|[BIESLUM]-\S+)\s*$)\S+\s*$")


def looks_like_conll(lines: list[str]) -> bool:
    rows = [cells for _, cells in _rows(lines[:_SAMPLE_LINES]) if cells]
    is_tagged = [len(cells) > 1 and bool(_TAG.fullmatch(cells[-1])) for cells in rows]
    return sum(is_tagged) > 0.9 * len(rows) and any(cells[-1] == "O" for cells in rows)


def read_conll(
    lines: list[str], path: Path, is_labelled: bool
) -> Iterator[tuple[str, Kind, Example]]:
    for is_sentence, group in groupby(_rows(lines), lambda row: bool(row[1])):
        if not is_sentence:
            continue
        rows = list(group)
        for number, cells in rows:
            if is_labelled and len(cells) < 2:
                problem = f"expected a word and its tag, found only {excerpt(cells[0])}."
                raise InputError.at(
                    path, number, f"{problem}\nSeparate them with a tab or a space."
                )
        text, words = joined([cells[0] for _, cells in rows])
        tags = tuple(cells[-1] for _, cells in rows if is_labelled)
        yield f"line {rows[0][0]}", "tagging", Example(text, tags, words)


def _rows(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        if not _COMMENT.match(line):
            yield number, line.split()
