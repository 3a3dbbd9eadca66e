"""Test sets for word vectors: pairs with a similarity score, and analogies."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.readers.choices import columns_of
from wordknit.formats.registry import open_table
from wordknit.formats.tables.columns import ANALOGIES, PAIRS, Columns, Roles
from wordknit.formats.tables.delimited import Row
from wordknit.formats.tables.memory import Source
from wordknit.formats.tables.reader import Table
from wordknit.progress import warn
from wordknit.text.characters import fold

_COMMENT = re.compile(r"//|#(?!\w|.*word ?1)", re.IGNORECASE)  # not a hashtag, nor a header
# These say only that the columns are in their usual order. The first two are pandas' own.
_ORDER_HEADERS = (["0", "1", "2"], ["0", "1", "2", "3"], ["a", "a*", "b", "b*"])
_SEPARATOR = re.compile(r"[\t;|{]|(?<!\d),|,(?!\d)")  # a comma between digits is decimal


class Pair(NamedTuple):
    words: list[str]
    score: float


class Analogy(NamedTuple):
    words: list[str]  # the first is to the second as the third is to the fourth
    section: str  # empty if the file names none


def read_pairs(path: Source, encoding: str, columns: Columns) -> list[Pair]:
    pairs: list[Pair] = []
    roles = PAIRS.choosing(columns_of(path, columns, encoding))
    table = open_table(path, encoding, [roles])
    for at, (line, (*words, written)) in enumerate(_rows(table, list(table.lines()), roles)):
        score = _number(written)
        if all(words) and math.isfinite(score):
            pairs.append(Pair(words, score))
        elif at == 0 and written:
            warn(f"{path}, line {line}: skipped as a header, since {excerpt(written)} is no score.")
        else:
            found = excerpt(" | ".join([*words, written]))
            problem = f"expected two words and a number, found {found}."
            advice = "Complete the row, or name the columns with --columns: word1, word2 and score."
            raise InputError.at(table.path, line, f"{problem}\n{advice}")
    if not pairs:
        raise InputError(f"{path} holds no pairs. Each row needs two words and a score.")
    return pairs


def _number(written: str) -> float:
    try:
        return float(fold(written).replace(",", "."))
    except ValueError:
        return math.nan


def read_analogies(path: Source, encoding: str, columns: Columns) -> list[Analogy]:
    """Read rows of four words. A line such as ": capitals" names the rows under it."""
    roles = ANALOGIES.choosing(columns_of(path, columns, encoding))
    table = open_table(path, encoding, [roles])
    lines = list(table.lines())
    first_lines, sections = [0], [""]
    for at, line in enumerate(lines):
        if line.lstrip(' \t"').startswith(":"):
            first_lines.append(at + 1)
            sections.append(line.strip(' \t\n":,;|'))
            lines[at] = "\n"
    analogies = []
    for number, words in _rows(table, lines, roles):
        if not all(words):
            problem = f"expected four words, found {excerpt(' '.join(words).strip())}."
            advice = "Write A B C D, where A is to B as C is to D, or start a section's name"
            raise InputError.at(table.path, number, f"{problem}\n{advice} with ':'.")
        analogies.append(Analogy(words, sections[bisect(first_lines, number) - 1]))
    if not analogies:
        raise InputError(f"{path} holds no analogies. Each row needs four words.")
    return analogies


def _rows(table: Table, lines: list[str], roles: Roles) -> Iterator[Row]:
    """Blank the comments, and put tabs in a file of spaces, as test sets so often are."""
    for at, line in enumerate(lines):
        if _COMMENT.match(line) or re.findall(r'[^\s,;|"]+', line.lower()) in _ORDER_HEADERS:
            lines[at] = "\n"
    filled = [line for line in lines if line.strip()]
    if sum(map(bool, map(_SEPARATOR.search, filled))) < len(filled) / 2:
        [(width, _)] = Counter(len(line.split()) for line in reversed(filled)).most_common(1)
        first = next(at for at, line in enumerate(lines) if len(line.split()) == width)
        lines[first:] = ["\t".join(line.split()) + "\n" for line in lines[first:]]
    return Table(table.path, lines, typed=table.typed).rows(roles)
