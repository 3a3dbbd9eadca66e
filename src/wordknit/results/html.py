"""The HTML that a notebook shows. `Markup` escapes all that is put into it, so text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Number

import numpy as np
from markupsafe import Markup

from wordknit.progress import printable
from wordknit.results.frames import Row

MOST_ROWS = 30

_LONGEST_CELL = 200
_LONGEST_TEXT = 5_000
# Without these classes, a notebook would typeset what stands between two dollar signs.
_OUTPUT = Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>')
# The colour is translucent, so that it suits a dark theme too.
_MARK = Markup(
    '<mark title="{}" style="background: #4c6ef533; color: inherit; border-radius: 4px; '
    'padding: 1px 3px">{}{}</mark>'
)
_LABEL = Markup(' <small style="opacity: 0.7"><bdi>{}</bdi></small>')
_TEXT = Markup('<span dir="auto" style="white-space: pre-wrap; line-height: 1.9">{}</span>')
_CELL = Markup('<{0} style="text-align: {1}">{2}</{0}>')
_JOIN = Markup().join


def output(*blocks: str) -> str:
    """Put tables and paragraphs one under the other."""
    wrapped = (
        Markup('<div style="margin: 6px 0">{}</div>').format(_text(part)) for part in blocks if part
    )
    return str(_OUTPUT.format(_JOIN(wrapped)))


def table(rows: Sequence[Row], has_more: bool = False) -> Markup:
    """Show the first rows, without the columns that are empty in them."""
    shown = rows[:MOST_ROWS]
    sides = {
        name: "right" if isinstance(value, Number) else "left"
        for row in shown
        for name, value in row.items()
        if _cell(value)
    }
    order = [name for name in dict.fromkeys(name for row in shown for name in row) if name in sides]

    def line(tag: str, row: Row) -> Markup:
        cells = (_CELL.format(tag, sides[name], _cell(row.get(name), name)) for name in order)
        return Markup("<tr>{}</tr>").format(_JOIN(cells))

    header, body = line("th", {name: name for name in order}), (line("td", row) for row in shown)
    note = "… and more. to_pandas() gives all." * (has_more or len(rows) > len(shown))
    whole = Markup("<table><thead>{}</thead><tbody>{}</tbody></table>{}")
    return whole.format(header, _JOIN(body), note) if rows else Markup("No rows.")


def highlighted(text: str, marks: Iterable[tuple[int, int, str, str]]) -> Markup:
    """Mark spans in a text. Each has a start, an end, a label and a tooltip."""
    pieces, at = list[str](), 0
    for start, end, label, tooltip in sorted(marks):
        if at <= start and end <= _LONGEST_TEXT:
            written = printable(text[start:end])
            label = "" if label.lower() == written.lower() else _LABEL.format(_cell(label))
            pieces += [printable(text[at:start]), _MARK.format(_cell(tooltip), written, label)]
            at = end
    rest = printable(text[at:_LONGEST_TEXT]) + "…" * (len(text) > _LONGEST_TEXT)
    return _TEXT.format(_JOIN([*pieces, rest]))


def _text(text: str) -> str:
    return text if isinstance(text, Markup) else printable(text)


def _cell(value: object, column: str = "") -> str:
    match value:
        case Markup():
            return value
        case None:
            return ""
        case float() if column != "id":
            return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2g}"
        case np.ndarray():
            return f"{value.size:,} values"
        case Mapping():
            value = ", ".join(f"{key}: {_cell(item)}" for key, item in value.items())
        case list() | tuple():
            value = ", ".join(map(_cell, value))
    text = str(value)
    return printable(text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL)
