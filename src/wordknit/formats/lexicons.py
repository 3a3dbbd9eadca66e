"""A list of words and phrases, one on each line."""

import re

from wordknit.formats.lines import PathLike, existing_paths
from wordknit.formats.table import table_lines

_COUNT = re.compile(r"[\t,; ]+\d+(?:[\t,; ]+[a-z]+)?$")  # jieba's dictionaries add a tag
_NEARLY_ALL = 0.9


def read_lexicon(path: PathLike, encoding: str) -> list[str]:
    """A number that ends every line under a possible header is a count, and is left out."""
    lines = list(filter(None, map(str.strip, table_lines(existing_paths(path)[0], encoding))))
    counted = [line for line in lines if _COUNT.search(line)]
    if len(counted) > _NEARLY_ALL * (len(lines) - 1) > 0:
        lines = [_COUNT.sub("", line) for line in lines]
    return [line.strip('"') for line in lines]
