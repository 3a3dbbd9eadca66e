"""A list of words and phrases, one on each line."""

import re

from wordknit.formats.lines import PathLike, existing_paths, file_type
from wordknit.formats.tables.columns import NAME_LISTS
from wordknit.formats.tables.reader import RECORD_TYPES, read_table, table_lines

_COUNT = re.compile(r"(?<![\t,; ])[\t,; ]++\d++(?:[\t,; ]++[a-z]+)?$")  # jieba adds a tag
_NEARLY_ALL = 0.9


def read_lexicon(path: PathLike, encoding: str) -> list[str]:
    """A number that ends every line under a possible header is a count, and is left out."""
    [file] = existing_paths(path)
    if file_type(file) in RECORD_TYPES:
        return [name for _, (name,) in read_table(file, NAME_LISTS, encoding) if name]
    lines = list(filter(None, map(str.strip, table_lines(file, encoding))))
    counted = [line for line in lines if _COUNT.search(line)]
    if len(counted) > _NEARLY_ALL * (len(lines) - 1) > 0:
        lines = [_COUNT.sub("", line) for line in lines]
    return [line.strip('"') for line in lines]
