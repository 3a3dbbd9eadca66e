"""Examples in CSV and TSV, whose header tells the kind of task, or else what the columns hold."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from wordknit.errors import InputError, excerpt
from wordknit.examples import Kind
from wordknit.formats.base import ExampleRow
from wordknit.formats.examples.annotations import are_annotated
from wordknit.formats.examples.fields import SPAN_TAG, are_tagged, example_of, is_blank
from wordknit.formats.examples.tools import Records
from wordknit.formats.findings import findings
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, TEXT_PAIRS, Columns, Roles, RowId
from wordknit.formats.tables.delimited import MOST_TITLE_ROWS, find_dialect, items_of, usual_width
from wordknit.formats.tables.jsonl import value_in
from wordknit.formats.tables.reader import Header, Table
from wordknit.formats.tables.refusals import flags, shown

Fields: TypeAlias = list[tuple[int, dict[str, Any]]]  # each row's line number, and its cells

_ID_HEADER = re.compile(r"\w+([ _](?i:id)|I[Dd])")
_MOST_WORDS_IN_A_HEADING = 2
_TOTALS = ("total", "grand total", "sum", "合计", "总计")


def as_records(table: Table, columns: Columns) -> Records | None:
    """Return the rows of a table whose cells hold tags, spans or a tool's answers, or else None."""
    dialect, rows = find_dialect(table.sample, table.path, PLAIN_EXAMPLES.choosing(columns))
    width = max(usual_width(rows), 2)
    if (start := next((at for at, row in enumerate(rows) if len(row[1]) >= width), None)) is None:
        return None
    number, first = rows[start]
    is_data = any(
        len(tags := items_of(cell)) > 1 and all(map(SPAN_TAG.fullmatch, tags)) for cell in first
    )
    keys = [str(at) if is_data or not cell else cell for at, cell in enumerate(first, 1)]

    def record(cells: list[str]) -> dict[str, Any]:
        return dict(zip(keys, map(value_in, cells), strict=False))

    sample = [record(cells) for _, cells in rows[start + (not is_data) :]]
    if len(set(keys)) < len(keys) or not are_annotated(sample, columns):
        return None
    every = table.whole_rows(Header(keys if is_data else first, dialect, number + (not is_data)))
    return [(f"line {number}", record(cells)) for number, cells in every]


def read_rows(table: Table, layouts: list[Roles], task: Kind | None) -> Iterator[ExampleRow]:
    """`task` is given for a file to predict, which needs no labels, and its blank rows count."""
    ids: dict[int, RowId] = {}
    blank: Fields = []

    def read(roles: Roles) -> Fields:
        """Set blank rows aside, since they tell nothing of the layout."""
        if task:
            every = list(table.every_row(roles))
            ids.clear()
            ids.update((row.number, row.id) for row in every)
            blank[:] = [(row.number, {"text": ""}) for row in every if not any(row.cells)]
            rows = [(row.number, row.cells) for row in every if any(row.cells)]
        else:
            rows = list(table.rows(roles))
        return [(number, dict(zip(roles.headers, cells, strict=True))) for number, cells in rows]

    filled = _fields(read, table, layouts, task)
    for number, fields in sorted(filled + blank, key=lambda row: row[0]):
        if task:
            fields.pop("label", None)
            if is_blank(fields.get("text", fields.get("tokens"))):
                yield ExampleRow(f"line {number}", id=ids.get(number))
                continue
        try:
            yield ExampleRow(f"line {number}", *example_of(fields), ids.get(number))
        except ValueError as error:
            raise InputError.at(table.path, number, f"{error}.") from None


def _fields(
    read: Callable[[Roles], Fields], table: Table, layouts: list[Roles], task: Kind | None
) -> Fields:
    path = table.path
    for roles in layouts:
        if not _has_header(table, roles):
            continue
        if "tokens" not in roles.headers:
            return _without_total(read(roles))
        try:
            rows = read(roles)
        except InputError:
            if roles is layouts[-1]:
                raise
            continue  # a later layout has the same fault, and names the likelier roles
        listed = [(at, {role: items_of(row[role]) for role in row}) for at, row in rows]
        if task:
            if all(row["tokens"].startswith("[") for _, row in rows):
                return listed
        elif are_tagged([(row["tokens"], row["tags"]) for _, row in listed]):
            return listed
    rows = read(roles := _without_a_whole_header(table, layouts, task))
    if not rows or "label" not in roles.headers:
        return rows
    (_, first), *_ = find_dialect(table.sample, path, roles)[1]
    if task and "label" not in roles.recognise(first):
        _check_labels_are_last(rows, path)
    elif not task and table.is_headless:
        _check_is_text_then_label(rows, path, roles)
    return rows


def _without_a_whole_header(table: Table, layouts: list[Roles], task: Kind | None) -> Roles:
    """Return the layout that takes the columns by position, or else gives the best advice."""
    flat = [roles for roles in layouts if "tokens" not in roles.headers]
    if not flat:
        raise InputError(
            f"{table.path} has no columns of tokens and as many tags under those names.\n"
            "Give each row a list of each, or a word and its tag with blank rows between sentences."
        )
    if task and not flat[-1].chosen and not flat[-1].numbered:
        labelled = TEXT_PAIRS if task == "pair" else PLAIN_EXAMPLES
        unlabelled = labelled.without_labels()
        # To find a label, a lone text of two words would be split at its space.
        sought = labelled if task == "pair" else unlabelled
        width = usual_width(find_dialect(table.sample, table.path, sought)[1])
        roles = labelled if width == len(labelled) else unlabelled
        return replace(roles, has_ids=flat[-1].has_ids, id_column=flat[-1].id_column)
    fitting = (roles for roles in flat if _has_header(table, roles.without_labels()))
    return next(fitting, flat[-1])


def _has_header(table: Table, roles: Roles) -> bool:
    """A label such as "review" names the text's column too, but in rows that differ otherwise."""
    opening = find_dialect(table.sample, table.path, roles)[1][:MOST_TITLE_ROWS]
    headers = [cells for _, cells in opening if len(roles.positions(cells)) == len(roles)]
    if len(roles) > 1 or roles.numbered or not headers:
        return bool(headers)
    [(role, at)] = roles.positions(first := headers[0]).items()
    is_a_value = any(cells != first and cells[at : at + 1] == [first[at]] for cells in headers)
    return roles.is_sure(role, first[at]) or not is_a_value


def _check_is_text_then_label(rows: Fields, path: Path, roles: Roles) -> None:
    """A header in the user's own words shows by a label that, unlike all others, never recurs."""
    if list(roles.headers) != list(PLAIN_EXAMPLES.headers):
        return
    (number, first), counts = rows[0], Counter(row["label"] for _, row in rows[1:])
    texts, labels = ([len(row[role].split()) for _, row in rows] for role in roles.headers)

    def refusal(question: str, advice: str) -> InputError:
        first_rows = shown(row.values() for _, row in rows)
        return InputError.at(path, number, f"cannot tell whether {question}.{first_rows}\n{advice}")

    is_short = max(texts[0], labels[0]) <= _MOST_WORDS_IN_A_HEADING
    stands_out = min(counts.values(), default=0) > 1 or texts[0] == 1 < min(texts[1:], default=0)
    if is_short and stands_out and first["label"] not in counts and not roles.is_headless:
        advice = f"If it is, name the columns, as in {flags(first)}."
        raise refusal("the first row is a header", f"{advice} If not, add --columns header=none.")
    are_swapped = _recur(rows, "text") or (max(texts) == 1 and min(labels) > 2)
    if are_swapped and not _recur(rows, "label") and not roles.numbered:
        advice = f"If it is first, add {flags({'label': 1, 'text': 2})}."
        raise refusal("the label comes first or last", f"{advice} If not, add --columns label=2.")


def _without_total(rows: Fields) -> Fields:
    """A spreadsheet may end in the sum of its numeric labels."""
    labels = [row.get("label", "") for _, row in rows]
    if len(rows) < 2 or rows[-1][1]["text"].lower().rstrip(":") not in _TOTALS:
        return rows
    if labels[-1] in labels[:-1] or not labels[-1].lstrip("-").replace(".", "").isdecimal():
        return rows
    findings().skipped["rows of totals"] += 1
    return rows[:-1]


def _check_labels_are_last(rows: Fields, path: Path) -> None:
    """In a file to predict, a further column may be the rest of a text, or the text after an id."""
    texts, labels = ([row[role] for _, row in rows] for role in ("text", "label"))
    are_short = sum(map(len, labels)) < sum(map(len, texts))
    are_words = not any(" " in label for label in labels)
    are_labels = all(labels) and (_recur(rows, "label") or (are_short and are_words))
    if not are_labels or _ID_HEADER.fullmatch(texts[0]):
        number, cells = next((row for row in rows if row[1]["label"]), rows[0])
        found = ", ".join(excerpt(cell, 30) for cell in cells.values())
        raise InputError.at(
            path,
            number,
            f"cannot tell which column holds the text. Found: {found}."
            f"{shown(row.values() for _, row in rows)}\n"
            "Say which with --columns text=NAME, where NAME is a header or a column's number "
            "from 1, or wrap a text that holds the separator in quotes.",
        )


def _recur(rows: Fields, role: str) -> bool:
    """Each value comes twice on average, but for a header's."""
    return len(rows) > 3 and 2 * len({row[role] for _, row in rows[1:]}) <= len(rows)
