"""CoNLL-U, the format of Universal Dependencies. A word's tag is its part of speech."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.examples import Example
from wordknit.formats.base import ExampleRow, FileFormat, texts_of
from wordknit.formats.examples.spans import joined
from wordknit.formats.files import read_lines
from wordknit.formats.findings import read_as
from wordknit.formats.tables.columns import TAGGED_WORDS, Columns, Roles
from wordknit.formats.tables.refusals import shown

_OPENING = re.compile(
    r"# global\.columns|(#.*\n+)*+1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}\t*(\n|$)"
)
_OWN_FIELDS = re.compile(r"# global\.columns *=(.*)")  # of CoNLL-U Plus
_WORDS = Roles({"tokens": ("form",), "tags": ("upos",)})


def read_conllu(
    path: Path, encoding: str, columns: Columns, is_labelled: bool
) -> Iterator[ExampleRow]:
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELDS, parse_id_value, parse_line

    seen, fields, roles = read_as(CONLLU.name), list(DEFAULT_FIELDS), _WORDS.choosing(columns)
    # Only the id is parsed: the other fields are tags here, or unused.
    parsers: Any = {"id": lambda cells, at: parse_id_value(cells[at])}
    lines = enumerate(read_lines(path, encoding), 1)
    for is_blank, sentence in groupby(lines, lambda line: line[1].isspace()):
        words, start = list[dict[str, Any]](), 0
        for number, line in () if is_blank else sentence:
            if own := _OWN_FIELDS.match(line):
                fields = own[1].lower().split()
            elif not line.startswith("#"):
                # The parser would take two spaces within a word for a tab.
                line = re.sub(" +", " ", line) if "\t" in line else line
                try:
                    word: dict[str, Any] = parse_line(line.strip(), fields, parsers)
                except ParseException:
                    word = {}
                if len(word) < len(fields):
                    problem = f"expected the {len(fields)} fields of CoNLL-U between tabs, found"
                    raise InputError.at(path, number, f"{problem} {excerpt(line.strip())}.")
                is_a_word, start = not isinstance(word.get("id"), tuple), start or number
                seen.skipped["multiword tokens and empty nodes"] += not is_a_word
                words += [word] * is_a_word
        if not words:
            continue
        found = roles.columns(fields, len(fields))
        tags = tuple(str(word[fields[found["tags"]]]) for word in words) if found else ()
        if not found or (is_labelled and "tags" not in (columns or {}) and set(tags) == {"_"}):
            rows = shown([fields, *(word.values() for word in words)])
            advice = f"Say which with --columns tags=NAME, of: {', '.join(fields)}."
            raise InputError.at(
                path, start, f"cannot tell which field holds the tags.{rows}\n{advice}"
            )
        seen.columns = {role: fields[found[role]] for role in TAGGED_WORDS.headers}
        text, spans = joined([str(word[fields[found["tokens"]]]) for word in words])
        yield ExampleRow(f"line {start}", "tagging", Example(text, tags * is_labelled, spans))


CONLLU = FileFormat(
    "CoNLL-U",
    endings=(".conllu", ".conllup"),
    matches_opening=lambda opening, path: _OPENING.match(opening),
    read_documents=texts_of(read_conllu),
    read_examples=read_conllu,
)
