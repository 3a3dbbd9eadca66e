"""Lists that were written into one cell of a table."""

import re

_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^\s,]+)""")
_ESCAPE = re.compile(r"\\(x[\da-f]{2}|u[\da-fA-F]{4}|U000[\da-f]{5}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_LIST_OF_STRINGS = re.compile(r"""\[\s*+(['"].*['"]\s*)?\]""", re.DOTALL)


def is_list_of_strings(cell: str) -> bool:
    return bool(_LIST_OF_STRINGS.fullmatch(cell))


def items_of(cell: str) -> list[str]:
    """Split a cell at its spaces, or as the list that JSON, pandas or NumPy wrote into it."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return cell.split()
    items = map("".join, _ITEM.findall(cell[1:-1]))
    return [_unescaped(item) if "\\" in item else item for item in items]


def _unescaped(item: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    # JSON writes an emoji as two escapes.
    halves = _ESCAPE.sub(character, item).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "replace")
