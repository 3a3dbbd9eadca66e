"""Test sets for word vectors: pairs with a similarity score, and analogies."""

import math
from bisect import bisect
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wordknit.errors import InputError, excerpt
from wordknit.formats.columns import ANALOGIES, PAIRS
from wordknit.formats.lines import read_lines
from wordknit.formats.table import read_table, table_rows


class Pair(NamedTuple):
    words: list[str]
    score: float


class Analogy(NamedTuple):
    words: list[str]  # the first is to the second as the third is to the fourth
    section: str  # empty if the file names none


def read_pairs(path: Path, encoding: str, columns: Mapping[str, str] | None) -> list[Pair]:
    pairs: list[Pair] = []
    rows = read_table(path, PAIRS.choosing(columns), encoding)
    for place, (line, (*words, written)) in enumerate(rows):
        score = _number(written)
        if all(words) and math.isfinite(score):
            pairs.append(Pair(words, score))
        elif not (words[0].startswith("#") or (place == 0 and written)):  # a comment or a header
            raise InputError.at(
                path,
                line,
                f"expected two words and a number, found {excerpt(' | '.join([*words, written]))}."
                "\nComplete the row, or name the columns with --columns: word1, word2 and score.",
            )
    if not pairs:
        raise InputError(f"{path} holds no pairs. Each row needs two words and a score.")
    return pairs


def _number(written: str) -> float:
    try:
        return float(written.replace(",", "."))
    except ValueError:
        return math.nan


def read_analogies(path: Path, encoding: str, columns: Mapping[str, str] | None) -> list[Analogy]:
    """Read rows of four words. A line such as ": capitals" names the rows under it."""
    lines = list(read_lines(path, encoding))
    first_lines, sections = [0], [""]
    for place, line in enumerate(lines):
        if line.lstrip(' \t"').startswith(":"):
            first_lines.append(place + 1)
            sections.append(line.strip(' \t\n":,;|'))
        if line.lstrip(' \t"').startswith((":", "# ")):
            lines[place] = "\n"
    analogies = []
    for number, words in table_rows(iter(lines), path, ANALOGIES.choosing(columns)):
        if all(words):
            analogies.append(Analogy(words, sections[bisect(first_lines, number) - 1]))
        elif not words[0].startswith("#"):
            raise InputError.at(
                path,
                number,
                f"expected four words, found {excerpt(' '.join(words).strip())}.\n"
                "Write A B C D, where A is to B as C is to D, or start a section's name with ':'.",
            )
    if not analogies:
        raise InputError(f"{path} holds no analogies. Each row needs four words.")
    return analogies
