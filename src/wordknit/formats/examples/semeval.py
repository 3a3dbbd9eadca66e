"""SemEval-2010 task 8: a numbered sentence with <e1> and <e2> marks, its label, and a comment."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordknit.errors import InputError
from wordknit.examples import Example
from wordknit.formats.base import ExampleRow, FileFormat, texts_of
from wordknit.formats.examples.spans import unmarked
from wordknit.formats.files import read_lines
from wordknit.formats.tables.columns import Columns

_SENTENCE = re.compile(r'(\d+)\s+"((?>.*?<e[12]>).*)"')


def _first_sentence(lines: list[str]) -> int | None:
    """Return where the examples start, under any title, or None for another format."""
    found = (at for at, line in enumerate(lines[:10]) if _SENTENCE.fullmatch(line.strip()))
    return next(found, None)


def read_semeval(
    path: Path, encoding: str, columns: Columns, is_labelled: bool
) -> Iterator[ExampleRow]:
    lines = list(read_lines(path, encoding))
    numbered = list(enumerate(lines, 1))[_first_sentence(lines) :]
    rows = [(at, line.strip()) for at, line in numbered if line.strip()]
    rows = [row for row in rows if not row[1].lower().startswith("comment")][::-1]
    while rows:
        number, line = rows.pop()
        sentence = _SENTENCE.fullmatch(line)
        labels = (rows.pop()[1],) if rows and "<e" not in rows[-1][1] else ()
        example = unmarked(Example(sentence[2] if sentence else "", labels))
        if not sentence or len(example.spans) != 2 or (is_labelled and not labels):
            problem = "expected a number and a quoted sentence that marks <e1>…</e1> and <e2>…</e2>"
            raise InputError.at(path, number, f"{problem}, with its label on the next line.")
        yield ExampleRow(f"line {number}", "relation", example, sentence[1])


SEMEVAL = FileFormat(
    "SemEval-2010",
    matches_opening=lambda opening, path: _first_sentence(opening.split("\n", 10)) is not None,
    read_documents=texts_of(read_semeval),
    read_examples=read_semeval,
)
